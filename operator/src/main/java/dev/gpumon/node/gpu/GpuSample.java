package dev.gpumon.node.gpu;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one {@link GpuSource} read in one poll.
 *
 * @param problem what could not be read, if anything
 * @param driverAtFault whether the problem lies with a GPU or its driver, and not with the agent's
 *     setup or permissions
 * @param recovery the repair that the driver asks for, for a GPU that it cannot even identify
 */
public record GpuSample(
    List<GpuState> gpus, @Nullable String problem, boolean driverAtFault, Recovery recovery) {
  static final GpuSample EMPTY = of(List.of(), null);

  /** A sample whose problem, if it has one, is not the driver's fault. */
  public static GpuSample of(List<GpuState> gpus, @Nullable String problem) {
    return new GpuSample(gpus, problem, false, Recovery.UNKNOWN);
  }

  public static GpuSample driverFailed(List<GpuState> gpus, String problem) {
    return new GpuSample(gpus, problem, true, Recovery.UNKNOWN);
  }

  /** The GPUs of this sample without their figures, for a poll that cannot read them. */
  List<GpuState> unreadableGpus() {
    return gpus.stream().map(state -> GpuState.unseen(state.gpu())).toList();
  }
}
