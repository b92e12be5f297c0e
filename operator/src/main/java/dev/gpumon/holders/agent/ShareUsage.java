package dev.gpumon.holders.agent;

/**
 * A {@link GpuShare}, and how much its holder's own processes used it in one poll.
 *
 * @param utilization of the GPU or MIG instance, from 0 to 1; NaN where it cannot be measured
 * @param usedMemoryBytes NaN where it cannot be measured
 */
public record ShareUsage(GpuShare gpuShare, double utilization, double usedMemoryBytes) {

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
