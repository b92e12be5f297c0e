package dev.gpumon.node.nvml;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.verdict.Device;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Reads a GPU's three process lists (MPS, compute and graphics), and merges them with its {@link
 * ProcessUtilization} for {@link NvmlSession}.
 */
final class ProcessLists {
  static final int MAX_PROCESSES = 16_384;

  private static final String COMPUTE = "C";

  private record Listing(String type, String function, int stride) {}

  record Result(List<GpuProcess> processes, boolean withUtilization) {}

  private record Key(int pid, Device device) {}

  private final Nvml nvml;
  private final List<Listing> listings;
  private final ProcessUtilization utilization = new ProcessUtilization();
  private int capacity = 256;
  private Memory buffer = allocate(capacity);
  private ByteBuffer entries = view(buffer);

  ProcessLists(Nvml nvml) {
    this.nvml = nvml;
    this.listings =
        List.of(
            listing(nvml, "M", "MPSCompute"),
            listing(nvml, COMPUTE, "Compute"),
            listing(nvml, "G", "Graphics"));
  }

  private static Listing listing(Nvml nvml, String type, String kind) {
    String function = "nvmlDeviceGet" + kind + "RunningProcesses";
    if (nvml.has(function + "_v3")) {
      // Only early R535 exports the first of these without the second.
      boolean wide =
          nvml.has("nvmlDeviceGetConfComputeMemSizeInfo")
              && !nvml.has("nvmlDeviceGetRunningProcessDetailList");
      return new Listing(
          type, function + "_v3", wide ? NvmlLayout.PROCESS_DETAIL_SIZE : NvmlLayout.PROCESS_SIZE);
    }
    return nvml.has(function + "_v2")
        ? new Listing(type, function + "_v2", NvmlLayout.PROCESS_SIZE)
        : new Listing(type, function, NvmlLayout.PROCESS_V1_SIZE);
  }

  Result read(NvmlDevice card, String uuid) throws NvmlException {
    Optional<Map<Integer, Utilization>> samples = utilization.read(card, uuid);
    Map<Integer, Utilization> busy = samples.orElse(Map.of());
    boolean sampled = samples.isPresent();
    Utilization withoutSample = sampled ? Utilization.IDLE : Utilization.UNKNOWN;
    Device whole = Device.whole(uuid);
    Map<Key, GpuProcess> merged = new LinkedHashMap<>();
    for (Listing listing : listings) {
      int end = fill(listing, card.handle) * listing.stride();
      for (int at = 0; at < end; at += listing.stride()) {
        int pid = entries.getInt(at + NvmlLayout.PROCESS_PID);
        long memory = entries.getLong(at + NvmlLayout.PROCESS_MEMORY);
        Device device =
            listing.stride() == NvmlLayout.PROCESS_V1_SIZE ? whole : deviceAt(at, whole);
        merged.merge(
            new Key(pid, device),
            new GpuProcess(
                pid,
                device,
                listing.type(),
                memory < 0 ? null : memory,
                busy.getOrDefault(pid, withoutSample),
                null),
            ProcessLists::combine);
      }
    }
    return new Result(List.copyOf(merged.values()), sampled);
  }

  private Device deviceAt(int at, Device whole) {
    int gpuInstance = entries.getInt(at + NvmlLayout.PROCESS_GPU_INSTANCE);
    int computeInstance = entries.getInt(at + NvmlLayout.PROCESS_COMPUTE_INSTANCE);
    if (gpuInstance < 0) {
      return whole;
    }
    return new Device(whole.uuid(), gpuInstance, computeInstance < 0 ? null : computeInstance);
  }

  /** Each list gives the process's whole memory, so it is not added up. */
  private static GpuProcess combine(GpuProcess first, GpuProcess second) {
    Long one = first.usedMemoryBytes();
    Long other = second.usedMemoryBytes();
    return new GpuProcess(
        first.pid(),
        first.device(),
        first.type().contains(second.type()) ? first.type() : first.type() + "+" + second.type(),
        one == null || (other != null && other > one) ? other : one,
        first.utilization(),
        null);
  }

  /** Returns the number of entries now in the buffer. */
  private int fill(Listing listing, Pointer handle) throws NvmlException {
    int code;
    do {
      nvml.out.setInt(0, capacity);
      code = nvml.call(listing.function(), handle, nvml.out, buffer);
    } while (code == NvmlException.INSUFFICIENT_SIZE && grow());
    if ((code == NvmlException.NOT_SUPPORTED || code == NvmlException.FUNCTION_NOT_FOUND)
        && !listing.type().equals(COMPUTE)) {
      return 0;
    }
    NvmlException.check(code);
    return Math.min(capacity, nvml.out.getInt(0));
  }

  /**
   * Doubles the buffer. A list can grow between two calls, and the size that NVML asks for is not
   * reliable.
   */
  private boolean grow() {
    if (capacity >= MAX_PROCESSES) {
      return false;
    }
    capacity *= 2;
    buffer.close();
    buffer = allocate(capacity);
    entries = view(buffer);
    return true;
  }

  /**
   * Always uses the widest entry, so that a driver whose layout we guess wrong cannot write past
   * the end.
   */
  private static Memory allocate(int capacity) {
    return new Memory((long) capacity * NvmlLayout.PROCESS_DETAIL_SIZE);
  }

  private static ByteBuffer view(Memory memory) {
    return memory.getByteBuffer(0, memory.size()).order(ByteOrder.nativeOrder());
  }
}
