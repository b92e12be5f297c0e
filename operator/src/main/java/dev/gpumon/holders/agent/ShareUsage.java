package dev.gpumon.holders.agent;

/**
 * A stake, and what its holder's own processes did with it in one poll.
 *
 * @param utilization of the GPU or instance, from 0 to 1; NaN where it cannot be measured
 * @param usedMemoryBytes NaN likewise
 */
public record ShareUsage(GpuShare stake, double utilization, double usedMemoryBytes) {

  /** The part of the card that it used, which is never more than it holds. */
  public double used() {
    if (stake.gpu().instances().isEmpty()) {
      return Math.min(stake.share(), utilization);
    }
    double size =
        stake.device().gpuInstance() == null ? Double.NaN : stake.gpu().fractionOf(stake.device());
    return Math.min(stake.share(), utilization * (Double.isNaN(size) ? stake.share() : size));
  }
}
