package dev.gpumon.node.gpu;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One look at a vendor's GPUs.
 *
 * @param problem what could not be seen, if anything
 * @param driversFault whether that lies with a GPU or its driver, and not with our way of looking
 * @param demand what the driver asks for, of a GPU that it will not even name
 */
public record GpuSample(
    List<GpuState> gpus, @Nullable String problem, boolean driversFault, Recovery demand) {
  public GpuSample(List<GpuState> gpus, @Nullable String problem, boolean driversFault) {
    this(gpus, problem, driversFault, Recovery.UNKNOWN);
  }

  public GpuSample(List<GpuState> gpus, @Nullable String problem) {
    this(gpus, problem, false);
  }

  /** The same GPUs, now out of sight. */
  public GpuSample blinded(String why, boolean byDriver) {
    return new GpuSample(
        gpus.stream().map(state -> GpuState.unseen(state.gpu())).toList(), why, byDriver);
  }
}
