package dev.gpumon.observability.query;

import dev.gpumon.base.metrics.Metric;

/** Queries over the Slurm collector's metrics, for the scheduler dashboard and the Slurm alerts. */
public record SlurmSignals(Scope scope) {
  /**
   * Gives one series for each combination of the metric's labels, even while an old and a new
   * collector are both scraped.
   */
  public Signal of(String name, String unit, Metric metric) {
    return new Signal(name, unit, scope.now(metric).max(String.join(",", metric.labels())));
  }

  public Signal count(String name, Metric metric) {
    return of(name, Signal.COUNT, metric);
  }

  /** Selects one value of the metric's only label. */
  public Signal count(String name, Metric metric, String value) {
    String label = metric.labels().get(0);
    return new Signal(name, Signal.COUNT, scope.select(metric).is(label, value).now().max(label));
  }

  /** A running job's own utilization on each of its nodes, from the agents there. */
  public Signal jobUtilization() {
    return new Signal(
        "Utilization", Signal.RATIO, byJob(scope.select(Metric.HOLDER_UTILIZATION), "avg"));
  }

  /** The GPUs of a running job that have been idle for half an hour, from the recording rules. */
  public Signal idleGpus() {
    return new Signal("Idle GPUs", Signal.AMOUNT, byJob(UsageSeries.IDLE_SHARES.series(), "sum"));
  }

  public Signal idleJobCount() {
    return new Signal(
        "",
        Signal.COUNT,
        HolderSignals.orZero(idleGpus().query().group("slurm_job").call("count"))
            .on("")
            .and(scope.now(Metric.SLURM_RUNNING)));
  }

  private Query byJob(Selector holders, String aggregation) {
    Query byDevice =
        holders.like("workload", "Slurm job .+").now().max("node,workload," + Scope.DEVICE);
    return byDevice
        .relabel("slurm_job", "$1", "workload", "Slurm job (.+)")
        .by(aggregation, "slurm_job,node")
        .on("slurm_job,node")
        .and(scope.now(Metric.SLURM_JOB_NODE));
  }

  /** Counts the jobs that ended in this state within the time range. */
  public Signal ended(String name, String state) {
    Query jobs =
        scope.select(Metric.SLURM_ENDED).is("state", state).last("$__range").call("increase");
    return new Signal(name, Signal.COUNT, jobs.sum("").call("round"));
  }

  /** Gives a line for each group and pool. Its name says so if the figures are stale. */
  public Signal quota(String suffix, String unit, Metric metric) {
    Query note = count("", Metric.QUOTA_STALE).query().op("==", "1").labelled("note", " (stale)");
    return of("{{group}} {{pool}}" + suffix + "{{note}}", unit, metric)
        .with(quota -> quota.on("").groupLeft("*", note, "note").on("group,pool").or(quota));
  }
}
