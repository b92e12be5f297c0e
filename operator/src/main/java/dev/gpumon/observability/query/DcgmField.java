package dev.gpumon.observability.query;

/**
 * A field of dcgm-exporter, for a {@link ReadingSource} where the agent cannot have the figure. The
 * exporter publishes spikes and DCGM's placeholder values as if they were measurements. So each
 * query first drops the samples outside the possible range.
 *
 * @param name without DCGM_FI_
 * @param limit the smallest value that is too large to be true
 */
record DcgmField(String name, String limit) {
  /** A busy MIG instance can read a little over 1. */
  static DcgmField activity(String name) {
    return new DcgmField(name, "2");
  }

  /** The exporter gives traffic as a rate, not as a counter. */
  static DcgmField traffic(String name) {
    return new DcgmField(name, "1e13");
  }

  /**
   * Gives one series for each combination of these labels. A shared GPU may also have a series for
   * each pod, and the largest is then the GPU's total.
   */
  Query by(String labels, Scope scope, String matchers) {
    Query possible =
        Selector.of("DCGM_FI_" + name)
            .where(matchers)
            .now()
            .op(">=", "0")
            .op("<", limit)
            .max(labels);
    return scope.forRule() ? possible.subquery("2m", "30s").over("last") : possible;
  }
}
