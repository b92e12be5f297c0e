package dev.gpumon.observability.query;

import dev.gpumon.base.metrics.Metric;

/** What Slurm is doing. */
public record SlurmSignals(Scope scope) {
  /** One series for each set of its labels, even while an old and a new collector overlap. */
  public Signal of(String name, String unit, Metric metric) {
    return new Signal(name, unit, scope.now(metric).max(String.join(",", metric.labels())));
  }

  public Signal count(String name, Metric metric) {
    return of(name, Signal.COUNT, metric);
  }

  /** For one value of the metric's only label. */
  public Signal count(String name, Metric metric, String value) {
    String label = metric.labels().get(0);
    return new Signal(name, Signal.COUNT, scope.select(metric).is(label, value).now().max(label));
  }

  /** Jobs that ended so within the range. */
  public Signal ended(String name, String state) {
    Query jobs =
        scope.select(Metric.SLURM_ENDED).is("state", state).last("$__range").call("increase");
    return new Signal(name, Signal.COUNT, jobs.sum("").call("round"));
  }

  /** A line for each group and pool, whose name says so if the figures are stale. */
  public Signal quota(String suffix, String unit, Metric metric) {
    Query note = count("", Metric.QUOTA_STALE).query().op("==", "1").labelled("note", " (stale)");
    return of("{{group}} {{pool}}" + suffix + "{{note}}", unit, metric)
        .with(quota -> quota.on("").many("*", note, "note").on("group,pool").or(quota));
  }
}
