package dev.gpumon.capacity;

import dev.gpumon.api.namespacereport.GpuWait;
import org.jspecify.annotations.Nullable;

/**
 * Why some pods wait.
 *
 * @param remedy idle pods that stand in its way; null if there are none
 */
public record Explanation(
    WaitingPods pods, WaitReason reason, GpuWait text, @Nullable IdleRemedy remedy) {
  /** Whether it still needs GPUs. A pod that is starting has them. */
  public boolean needsGpus() {
    return reason != WaitReason.Starting;
  }
}
