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
 * missing. Not thread-safe.
 */
final class Nvml implements AutoCloseable {
  private static final int RTLD_LAZY = 1;
  private static final int TEXT_SIZE = 96;

  private final NativeLibrary library;
  private final Map<String, Optional<Function>> functions = new HashMap<>();

  private Recovery recovery = Recovery.UNKNOWN;

  /** Where calls put their results; the next call overwrites it. */
  final Memory out = new Memory(128);

  /** The second result of a call that has two. */
  final Pointer out2 = out.share(TEXT_SIZE);

  /** Throws {@link UnsatisfiedLinkError} if the file cannot be loaded. */
  Nvml(String file) throws NvmlException {
    library = NativeLibrary.getInstance(file, Map.of(Library.OPTION_OPEN_FLAGS, RTLD_LAZY));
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

  /** The unsigned number that the call leaves in {@link #out}, or NaN if it fails. */
  double figure(String name, Object... arguments) {
    return call(name, arguments) == 0 ? Integer.toUnsignedLong(out.getInt(0)) : Double.NaN;
  }

  /** Calls a function whose last two arguments are a text buffer and its size. */
  String text(String name, Pointer... device) throws NvmlException {
    out.clear();
    require(name, Stream.concat(Arrays.stream(device), Stream.of(out, TEXT_SIZE)).toArray());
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

  /** Like {@link #figure}, for a 64-bit counter. */
  double counter(String name, Object... arguments) {
    return call(name, arguments) == 0 ? (double) out.getLong(0) : Double.NaN;
  }
}
