package dev.gpumon.node.nvml;

import com.sun.jna.Pointer;
import dev.gpumon.node.gpu.Recovery;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Asks one card or MIG instance for figures that it may not have. A call that fails gives NaN, and
 * one that the card refuses is not made again for some minutes. Not thread-safe.
 */
final class NvmlDevice {
  /** A refusal can end, as when a link has come up. */
  private static final Duration RETRY_AFTER = Duration.ofMinutes(5);

  record MemoryUse(long total, double used, double reserved) {
    /** Where the reserved memory is not known, it is a part of what is used. */
    double free() {
      return (double) total - used - (Double.isNaN(reserved) ? 0 : reserved);
    }
  }

  private record Refusal(int code, long atNanos) {}

  final Nvml nvml;
  final Pointer handle;

  /** Where calls put their results. */
  final Pointer out;

  private final Map<List<Object>, Refusal> refusals = new HashMap<>();

  NvmlDevice(Nvml nvml, Pointer handle) {
    this.nvml = nvml;
    this.handle = handle;
    this.out = nvml.out;
  }

  static NvmlDevice byIndex(Nvml nvml, int index) throws NvmlException {
    nvml.require("nvmlDeviceGetHandleByIndex_v2", index, nvml.out);
    return new NvmlDevice(nvml, nvml.out.getPointer(0));
  }

  /** The MIG devices of this card, in as many slots as it can have. */
  List<NvmlDevice> instances(int slots) {
    List<NvmlDevice> instances = new ArrayList<>();
    for (int slot = 0; slot < slots; slot++) {
      if (nvml.call("nvmlDeviceGetMigDeviceHandleByIndex", handle, slot, out) == 0) {
        instances.add(new NvmlDevice(nvml, out.getPointer(0)));
      }
    }
    return instances;
  }

  /** A card answers other calls once MIG is turned on or off. */
  void forgetRefusals() {
    refusals.clear();
  }

  /** Calls a function with the handle and then these arguments, and returns NVML's code. */
  int call(String function, Object... arguments) {
    Object[] all = new Object[arguments.length + 1];
    all[0] = handle;
    List<Object> question = new ArrayList<>(List.of(function));
    for (int i = 0; i < arguments.length; i++) {
      all[i + 1] = arguments[i];
      // An int selects a clock, a link or the like, and a card may refuse only some of those.
      if (arguments[i] instanceof Integer selector) {
        question.add(selector);
      }
    }
    return unlessRefused(question, () -> nvml.call(function, all));
  }

  /** Calls a function that fills a struct whose first field is its version. */
  boolean fill(String function, int version) {
    nvml.out.clear();
    out.setInt(0, version);
    return unlessRefused(List.of(function, version), () -> nvml.call(function, handle, out)) == 0;
  }

  /** The unsigned number that the call leaves in {@link #out}. */
  double figure(String function, Object... arguments) {
    return call(function, arguments) == 0 ? Integer.toUnsignedLong(out.getInt(0)) : Double.NaN;
  }

  /** Like {@link #figure}, for a 64-bit counter. */
  double counter(String function, Object... arguments) {
    return call(function, arguments) == 0 ? (double) out.getLong(0) : Double.NaN;
  }

  @Nullable String text(String function) {
    nvml.out.clear();
    String text = call(function, out, Nvml.TEXT_SIZE) == 0 ? nvml.textResult().strip() : "";
    return text.isEmpty() ? null : text;
  }

  double field(int id) {
    return field(id, 0);
  }

  /** One of NVML's numbered fields. {@code scope} chooses a link, for a field that links have. */
  double field(int id, int scope) {
    if (askForField(id, scope) != 0) {
      return Double.NaN;
    }
    int at = NvmlLayout.FIELD_VALUE;
    return switch (out.getInt(NvmlLayout.FIELD_TYPE)) {
      case NvmlLayout.TYPE_DOUBLE -> out.getDouble(at);
      case NvmlLayout.TYPE_UNSIGNED_INT -> (double) Integer.toUnsignedLong(out.getInt(at));
      case NvmlLayout.TYPE_INT -> out.getInt(at);
      case NvmlLayout.TYPE_UNSIGNED_SHORT -> Short.toUnsignedInt(out.getShort(at));
      default -> (double) out.getLong(at);
    };
  }

  /** The repair that the driver asks for. */
  Recovery recoveryAction() {
    int code = askForField(NvmlLayout.RECOVERY_ACTION, 0);
    if (code != 0) {
      return NvmlException.isRefusal(code) && code != NvmlException.NO_PERMISSION
          ? Recovery.NOT_SAID
          : NvmlException.recoveryFor(code);
    }
    return switch (out.getInt(NvmlLayout.FIELD_VALUE)) {
      case 0 -> Recovery.NONE;
      case 1, 4 -> Recovery.RESET;
      case 2 -> Recovery.REBOOT;
      case 3 -> Recovery.DRAIN_P2P;
      case 5 -> Recovery.RECOVER_IMEX;
      default -> Recovery.OTHER;
    };
  }

  /** Prefers the second version of the call, which does not count reserved memory as used. */
  MemoryUse memory() {
    if (fill("nvmlDeviceGetMemoryInfo_v2", NvmlLayout.MEMORY_VERSION)) {
      return new MemoryUse(
          out.getLong(NvmlLayout.MEMORY_TOTAL),
          (double) out.getLong(NvmlLayout.MEMORY_USED),
          (double) out.getLong(NvmlLayout.MEMORY_RESERVED));
    }
    if (call("nvmlDeviceGetMemoryInfo", out) != 0) {
      return new MemoryUse(0, Double.NaN, Double.NaN);
    }
    return new MemoryUse(
        out.getLong(NvmlLayout.MEMORY_V1_TOTAL),
        (double) out.getLong(NvmlLayout.MEMORY_V1_USED),
        Double.NaN);
  }

  /** The call succeeds even where its field does not, so the field has a code of its own. */
  private int askForField(int id, int scope) {
    return unlessRefused(
        List.of(id, scope),
        () -> {
          out.clear(NvmlLayout.FIELD_SIZE);
          out.setInt(0, id);
          out.setInt(NvmlLayout.FIELD_SCOPE, scope);
          int code = nvml.call("nvmlDeviceGetFieldValues", handle, 1, out);
          return code != 0 ? code : out.getInt(NvmlLayout.FIELD_RETURN);
        });
  }

  private int unlessRefused(List<Object> question, IntSupplier call) {
    Refusal last = refusals.get(question);
    if (last != null && System.nanoTime() - last.atNanos() < RETRY_AFTER.toNanos()) {
      return last.code();
    }
    int code = call.getAsInt();
    if (NvmlException.isRefusal(code)) {
      refusals.put(question, new Refusal(code, System.nanoTime()));
    }
    return code;
  }
}
