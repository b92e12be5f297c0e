package dev.gpumon.node.gpu;

import java.util.List;

/**
 * A GPU with the figures and processes that one poll read. A figure that the driver does not give
 * is NaN.
 *
 * @param listed whether {@code processes} has all of the GPU's processes
 * @param perProcessUtilization whether the driver says how busy each process keeps the GPU
 * @param joules the GPU's energy since the driver was loaded
 */
public record GpuState(
    Gpu gpu,
    double usedMemoryBytes,
    Utilization utilization,
    double celsius,
    double watts,
    List<GpuProcess> processes,
    boolean listed,
    boolean perProcessUtilization,
    Vitals vitals,
    Recovery recovery,
    double joules,
    Telemetry telemetry) {

  /** A GPU that is known from an earlier poll, and cannot be read now. */
  public static GpuState unseen(Gpu gpu) {
    return unseen(gpu, Recovery.UNKNOWN);
  }

  public static GpuState unseen(Gpu gpu, Recovery recovery) {
    return new GpuState(
        gpu,
        Double.NaN,
        Utilization.UNKNOWN,
        Double.NaN,
        Double.NaN,
        List.of(),
        false,
        false,
        Vitals.UNKNOWN,
        recovery,
        Double.NaN,
        Telemetry.NONE);
  }

  public GpuState withoutProcesses() {
    return new GpuState(
        gpu,
        usedMemoryBytes,
        utilization,
        celsius,
        watts,
        List.of(),
        false,
        false,
        vitals,
        recovery,
        joules,
        telemetry);
  }

  public GpuState withGpu(Gpu identity) {
    return new GpuState(
        identity,
        usedMemoryBytes,
        utilization,
        celsius,
        watts,
        processes,
        listed,
        perProcessUtilization,
        vitals,
        recovery,
        joules,
        telemetry);
  }

  /** Adds what is read beside the poll. The more severe of the two recoveries stands. */
  public GpuState with(Vitals newVitals, Telemetry figures, Recovery alsoAsked) {
    return new GpuState(
        gpu,
        usedMemoryBytes,
        utilization,
        celsius,
        watts,
        processes,
        listed,
        perProcessUtilization,
        newVitals,
        recovery.worse(alsoAsked),
        joules,
        figures);
  }

  /** Whether the driver gave anything about this GPU in this poll. */
  public boolean answered() {
    return listed || !Double.isNaN(usedMemoryBytes);
  }

  /** Memory in use that no listed process accounts for. */
  public double unexplainedBytes() {
    double left = listed ? usedMemoryBytes : Double.NaN;
    for (GpuProcess process : processes) {
      left -= process.usedMemoryBytes() == null ? Double.NaN : process.usedMemoryBytes();
    }
    return Math.max(0, left);
  }
}
