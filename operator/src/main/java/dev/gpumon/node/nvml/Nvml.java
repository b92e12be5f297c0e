package dev.gpumon.node.nvml;

import com.sun.jna.Function;
import com.sun.jna.Library;
import com.sun.jna.Memory;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import dev.gpumon.base.Text;
import dev.gpumon.node.gpu.Recovery;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Calls the functions of an open and initialised libnvidia-ml through JNA. Any function may be
 * missing. It is not thread-safe, so each thread opens its own: NVML and the loader count their
 * users, and the driver is released when the last one closes.
 */
final class Nvml implements AutoCloseable {
  private static final int RTLD_LAZY = 1;
  static final int TEXT_SIZE = 96;

  private final NativeLibrary library;
  private final Map<String, Optional<Function>> functions = new HashMap<>();

  private Recovery recovery = Recovery.UNKNOWN;

  /** Where calls put their results; the next call overwrites it. */
  final Memory out = new Memory(128);

  /** The second result of a call that has two. */
  final Pointer out2 = out.share(TEXT_SIZE);

  /** Throws {@link UnsatisfiedLinkError} if the file cannot be loaded. */
  Nvml(String file) throws NvmlException {
    // JNA shares a library among callers with equal options, and the first to close would unload
    // it.
    library =
        NativeLibrary.getInstance(
            file,
            Map.of(
                Library.OPTION_OPEN_FLAGS, RTLD_LAZY, "thread", Thread.currentThread().getName()));
    int code = call("nvmlInit_v2");
    if (code != 0) {
      library.close();
      throw new NvmlException(code);
    }
  }

  boolean has(String name) {
    return function(name).isPresent();
  }

  /** Returns NVML's code, which is 0 for success. */
  int call(String name, Object... arguments) {
    Optional<Function> function = function(name);
    int code =
        function.isPresent()
            ? function.get().invokeInt(arguments)
            : NvmlException.FUNCTION_NOT_FOUND;
    recovery = recovery.worse(NvmlException.recoveryFor(code));
    return code;
  }

  /** The most severe repair that any call has asked for since {@link #resetRecovery}. */
  Recovery recovery() {
    return recovery;
  }

  void resetRecovery() {
    recovery = Recovery.UNKNOWN;
  }

  void require(String name, Object... arguments) throws NvmlException {
    NvmlException.check(call(name, arguments));
  }

  int integer(String name, Pointer device) throws NvmlException {
    require(name, device, out);
    return out.getInt(0);
  }

  /** Calls a function whose last two arguments are a text buffer and its size. */
  String text(String name, Pointer... device) throws NvmlException {
    out.clear();
    require(name, Stream.concat(Arrays.stream(device), Stream.of(out, TEXT_SIZE)).toArray());
    return textResult();
  }

  /** The text that the last call left in {@link #out}. */
  String textResult() {
    return Text.printable(out.getString(0, "UTF-8"));
  }

  private Optional<Function> function(String name) {
    return functions.computeIfAbsent(
        name,
        symbol -> {
          try {
            return Optional.of(library.getFunction(symbol));
          } catch (UnsatisfiedLinkError e) {
            return Optional.empty();
          }
        });
  }

  /**
   * Also unloads the file: a driver upgrade replaces it, and cannot unmount it while it is mapped.
   */
  @Override
  public void close() {
    call("nvmlShutdown");
    library.close();
  }
}
