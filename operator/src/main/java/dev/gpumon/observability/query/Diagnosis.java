package dev.gpumon.observability.query;

import java.util.Locale;

/**
 * A pattern in the last half hour. Each is a recording rule, which its alert and the panel read. A
 * holder is judged by its own processes, against its own share.
 */
public enum Diagnosis {
  HEALTHY("High and steady", "Nothing: this is healthy."),
  STARVED(
      "Swinging between high and near zero",
      "The GPU is starved of data. Check the data loader's workers, the pod's CPU limit and the"
          + " storage."),
  NOT_ON_GPU(
      "Near zero while allocated",
      "The work is not on the GPU. Check that the job finds CUDA, and that it is not a forgotten"
          + " notebook."),
  IDLE(
      "Zero with nothing allocated",
      "This is idle capacity. Check for pending pods that do not fit, or scale the pool down."),
  STRAGGLER(
      "Far below its job's other nodes",
      "This node is a straggler. Check its throttling, its network and its share of the data."),
  COOLING("Heating while load is flat", "Check the node's fans, airflow and inlet temperature."),
  NOT_REAL_LOAD(
      "Busy but far below its power limit",
      "This is not real load. Check for a hung collective, a busy wait or very small batches.");

  public static final Selector RECORDED = Selector.of("workload:gpumon_diagnosed_gpus");
  public static final String WORKLOAD = "node,pod_namespace,workload";

  /** Services spread their load unevenly, so only jobs are compared. */
  private static final String JOBS = "(.*Job|Slurm job|StatefulSet|RayCluster) .*";

  private final String pattern;
  private final String advice;

  Diagnosis(String pattern, String advice) {
    this.pattern = pattern;
    this.advice = advice;
  }

  public String id() {
    return name().toLowerCase(Locale.ROOT);
  }

  public String pattern() {
    return pattern;
  }

  public String advice() {
    return advice;
  }

  /** How many GPUs show it, by node and, where it is about one, workload. */
  public Query definition() {
    return switch (this) {
      case HEALTHY -> held(quantile("0.25").op(">", "0.7").unless(notRealLoad()));
      case STARVED ->
          held(
              quantile("0.25")
                  .op("<", "0.15")
                  .and(quantile("0.75").op(">", "0.6"))
                  .and(
                      UsageSeries.OWN_USE
                          .now()
                          .op("> bool", "0.4")
                          .sampled("30m", "30s")
                          .call("changes")
                          .op(">=", "4")));
      case NOT_ON_GPU -> UsageSeries.IDLE_SHARES.now().sum(WORKLOAD);
      case IDLE ->
          onNode(
              most(UsageSeries.UTILIZATION)
                  .op("<", "0.01")
                  .and(most(UsageSeries.HELD).op("==", "0"))
                  .and(UsageSeries.HELD.knownFor("30m")));
      case STRAGGLER -> straggler();
      case COOLING ->
          onNode(
              change(UsageSeries.TEMPERATURE, "40m")
                  .op(">", "8")
                  .and(change(UsageSeries.UTILIZATION, "40m").call("abs").op("<", "0.1"))
                  .and(change(UsageSeries.UTILIZATION, "55m").call("abs").op("<", "0.1"))
                  .unless(change(UsageSeries.POWER, "40m").op(">", "0.1")));
      case NOT_REAL_LOAD -> held(notRealLoad());
    };
  }

  /** Not one of the patterns, but the costliest state: an hour at under 30%. */
  public static Query lowUtilization() {
    return held(
        UsageSeries.OWN_USE
            .series()
            .last("1h")
            .over("avg")
            .op("<", "0.3")
            .and(UsageSeries.OWN_USE.knownFor("1h")));
  }

  /** Adds a row that says in this column, where it is so, that no rules are loaded. */
  public static Query orNoRules(Query recorded, String label) {
    return recorded.or(
        Query.of("vector(NaN)")
            .labelled(label, "The rules are not loaded, or no agent is scraped")
            .on("")
            .unless(UsageSeries.GPUS.now()));
  }

  private static Query straggler() {
    String job = "pod_namespace,workload";
    Query nodes =
        UsageSeries.OWN_USE
            .series()
            .like("workload", JOBS)
            .last("30m")
            .over("avg")
            .and(UsageSeries.OWN_USE.knownFor("30m"))
            .by("avg", WORKLOAD);
    Query pace = nodes.ranked("quantile by(" + job + ")", "0.75").op(">", "0.6");
    return UsageSeries.SHARES
        .now()
        .sum(WORKLOAD)
        .and(nodes.on(job).many("<", pace.op("/", "2"), ""));
  }

  /** Power is the whole card's, so it says nothing of one who has only a part. */
  private static Query notRealLoad() {
    return quantile("0.25")
        .op(">", "0.8")
        .and(UsageSeries.SHARES.now().op("==", "1"))
        .on("UUID")
        .and(most(UsageSeries.POWER).op("<", "0.35"));
  }

  private static Query held(Query holders) {
    return UsageSeries.SHARES.now().and(holders).sum(WORKLOAD);
  }

  private static Query onNode(Query gpus) {
    return UsageSeries.GPUS.now().on("UUID").and(gpus).by("count", "node");
  }

  private static Query change(UsageSeries figure, String ago) {
    Window lately = figure.series().last("10m");
    return lately.over("avg").op("-", lately.before(ago).over("avg"));
  }

  private static Query most(UsageSeries figure) {
    return figure.series().last("30m").over("max");
  }

  private static Query quantile(String rank) {
    return UsageSeries.OWN_USE.series().last("30m").quantile(rank);
  }
}
