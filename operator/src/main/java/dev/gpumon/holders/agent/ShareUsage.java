package dev.gpumon.holders.agent;

import org.jspecify.annotations.Nullable;

/**
 * A {@link GpuShare}, and how much its holder's own processes used it in one poll.
 *
 * @param utilization of the GPU or MIG instance, from 0 to 1; NaN where it cannot be measured
 * @param usedMemoryBytes NaN where it cannot be measured
 * @param pause null unless the holder did no work when it was last measured
 */
public record ShareUsage(
    GpuShare gpuShare, double utilization, double usedMemoryBytes, @Nullable Pause pause) {

  ShareUsage(GpuShare gpuShare, double utilization, double usedMemoryBytes) {
    this(gpuShare, utilization, usedMemoryBytes, /* pause= */ null);
  }

  ShareUsage during(@Nullable Pause current) {
    return new ShareUsage(gpuShare, utilization, usedMemoryBytes, current);
  }

  /** The part of the card that the holder used. It is never more than the holder has. */
  public double used() {
    if (gpuShare.gpu().instances().isEmpty()) {
      return Math.min(gpuShare.share(), utilization);
    }
    double size =
        gpuShare.device().gpuInstance() == null
            ? Double.NaN
            : gpuShare.gpu().fractionOf(gpuShare.device());
    return Math.min(gpuShare.share(), utilization * (Double.isNaN(size) ? gpuShare.share() : size));
  }
}
