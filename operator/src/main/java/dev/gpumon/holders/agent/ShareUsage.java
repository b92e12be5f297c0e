package dev.gpumon.holders.agent;

/**
 * A {@link GpuShare}, and how much its holder's own processes used it in one poll.
 *
 * @param utilization of the GPU or MIG instance, from 0 to 1; NaN where it cannot be measured
 * @param usedMemoryBytes NaN where it cannot be measured
 */
public record ShareUsage(GpuShare stake, double utilization, double usedMemoryBytes) {

  /** The part of the card that the holder used. It is never more than the holder has. */
  public double used() {
    if (stake.gpu().instances().isEmpty()) {
      return Math.min(stake.share(), utilization);
    }
    double size =
        stake.device().gpuInstance() == null ? Double.NaN : stake.gpu().fractionOf(stake.device());
    return Math.min(stake.share(), utilization * (Double.isNaN(size) ? stake.share() : size));
  }
}
