package dev.gpumon.observability.query;

import dev.gpumon.observability.Metric;

/**
 * What Slurm is doing.
 *
 * @param cluster a matcher for the collector's series
 */
public record SlurmSignals(String cluster) {
  /** One series for each set of its labels, even while an old and a new collector overlap. */
  public Signal of(String name, String unit, Metric metric, String matchers) {
    return new Signal(
        name,
        unit,
        Scope.newest(
            Scope.select(metric.id(), cluster, matchers), String.join(",", metric.labels())));
  }

  public Signal count(String name, Metric metric) {
    return of(name, Signal.COUNT, metric, "");
  }

  /** Jobs that ended so within the range. */
  public Signal ended(String name, String state) {
    return new Signal(
        name,
        Signal.COUNT,
        "round(sum(increase("
            + Scope.select(Metric.SLURM_ENDED.id(), cluster, "state=\"" + state + "\"")
            + "[$__range])))");
  }

  /** A line for each group and pool, whose name says so if the figures are stale. */
  public Signal quota(String suffix, String unit, Metric metric) {
    String stale = count("", Metric.QUOTA_STALE).query();
    return of("{{group}} {{pool}}" + suffix + "{{note}}", unit, metric, "")
        .within(
            "label_replace(%s and on() "
                + stale
                + " == 1, \"note\", \" (stale)\", \"\", \"\") or on(group,pool) %s");
  }

  /**
   * The value 1 for each GPU and each job that has it or runs on it, with UUID, node and slurm_job.
   */
  static String jobsOnGpus(Scope scope) {
    return "("
        + scope.present(Metric.PROCESS_INFO, "UUID,node,slurm_job", "slurm_job!=\"\"")
        + " or group by(node,gpu,slurm_job)("
        + scope.raw(Metric.SLURM_JOB_GPU, "")
        + ") * on(node,gpu) group_left(UUID) topk by(node,gpu)(1, "
        + scope.raw(Metric.GPU_INFO, "")
        + "))";
  }

  /** Zero for each GPU of the nodes where we know which GPUs Slurm has given out. */
  static String otherGpus(Scope scope) {
    String given = "max by(node)(" + scope.raw(Metric.SLURM_NODE_GPUS, "") + ")";
    return "0 * group by(UUID)("
        + scope.raw(Metric.GPU_INFO, "")
        + " and on(node) ("
        + given
        + " == 0 or "
        + given
        + " == count by(node)(group by(node,gpu)("
        + scope.raw(Metric.SLURM_JOB_GPU, "")
        + "))))";
  }
}
