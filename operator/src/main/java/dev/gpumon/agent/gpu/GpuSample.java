package dev.gpumon.agent.gpu;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One look at a vendor's GPUs.
 *
 * @param problem what could not be seen, if anything
 */
public record GpuSample(List<GpuState> gpus, @Nullable String problem) {

  /** The same GPUs, now out of sight. */
  public GpuSample blinded(String why) {
    return new GpuSample(gpus.stream().map(state -> GpuState.unseen(state.gpu())).toList(), why);
  }
}
