package dev.gpumon.observability.query;

import java.util.Locale;

/**
 * The patterns of GPU use that we recognize in the last half hour. Each is a recording rule, which
 * an alert and the efficiency dashboard read. A holder of a GPU is judged by its own processes,
 * relative to its own share.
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

  /**
   * Services spread their load unevenly, so only jobs are compared. A LeaderWorkerSet is a service
   * whose groups have loads of their own.
   */
  private static final String JOBS = "(.*Job|JobSet|PodGroup|Slurm job|StatefulSet|RayCluster) .*";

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

  /** Says {@link #definition} in words, for the runbook. */
  public String thresholds() {
    return switch (this) {
      case HEALTHY -> "For three quarters of 30 minutes, a holder was over 70% busy.";
      case STARVED ->
          "In 30 minutes, a holder was under 15% busy for a quarter of the time and over 60% for"
              + " another, and crossed 40% at least four times.";
      case NOT_ON_GPU -> "For nine tenths of 30 minutes, a holder was under 5% busy.";
      case IDLE -> "For 30 minutes, a GPU has had no holder and has been under 1% busy.";
      case STRAGGLER ->
          "Over 30 minutes, a job was under half as busy on one node as on its faster nodes, which"
              + " were over 60% busy.";
      case COOLING ->
          "A GPU is over 8 C hotter than 40 minutes ago, while its utilization and power have"
              + " changed by under 10 points.";
      case NOT_REAL_LOAD ->
          "For 30 minutes, a GPU has been mostly over 80% busy at under 35% of its power limit.";
    };
  }

  public String advice() {
    return advice;
  }

  /** Counts the GPUs that show the pattern, by node, and also by workload if it is about one. */
  public Query definition() {
    return switch (this) {
      case HEALTHY -> gpusOfHolders(useQuantile("0.25").op(">", "0.7").unless(notRealLoad()));
      case STARVED -> gpusOfHolders(starved());
      case NOT_ON_GPU -> UsageSeries.IDLE_SHARES.now().sum(WORKLOAD);
      case IDLE -> gpusByNode(idle());
      case STRAGGLER -> straggler();
      case COOLING -> gpusByNode(heatingUnderSameLoad());
      case NOT_REAL_LOAD -> gpusOfHolders(notRealLoad());
    };
  }

  /**
   * Counts the GPUs of workloads that used under 30% for an hour. This is the most costly state,
   * but it has only an alert, and no recording rule.
   */
  public static Query lowUtilization() {
    return gpusOfHolders(
        UsageSeries.OWN_USE
            .series()
            .last("1h")
            .over("avg")
            .op("<", "0.3")
            .and(UsageSeries.OWN_USE.knownFor("1h")));
  }

  /**
   * If the rules are not loaded, adds a row to a table that says so in the column {@code label}.
   */
  public static Query orNoRules(Query recorded, String label) {
    return recorded.or(
        Query.of("vector(NaN)")
            .labelled(label, "The rules are not loaded, or no agent is scraped")
            .on("")
            .unless(UsageSeries.GPUS.now()));
  }

  private static Query starved() {
    Query swings =
        UsageSeries.OWN_USE.now().op("> bool", "0.4").subquery("30m", "30s").call("changes");
    return useQuantile("0.25")
        .op("<", "0.15")
        .and(useQuantile("0.75").op(">", "0.6"))
        .and(swings.op(">=", "4"));
  }

  private static Query idle() {
    return maxInHalfHour(UsageSeries.UTILIZATION)
        .op("<", "0.01")
        .and(maxInHalfHour(UsageSeries.HELD).op("==", "0"))
        .and(UsageSeries.HELD.knownFor("30m"));
  }

  private static Query heatingUnderSameLoad() {
    return change(UsageSeries.TEMPERATURE, "40m")
        .op(">", "8")
        .and(change(UsageSeries.UTILIZATION, "40m").call("abs").op("<", "0.1"))
        .and(change(UsageSeries.UTILIZATION, "55m").call("abs").op("<", "0.1"))
        .unless(change(UsageSeries.POWER, "40m").op(">", "0.1"));
  }

  /** Finds the nodes on which a busy job runs at under half the pace of its faster nodes. */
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
    Query pace = nodes.callWithParameter("quantile by(" + job + ")", "0.75").op(">", "0.6");
    return UsageSeries.SHARES
        .now()
        .sum(WORKLOAD)
        .and(nodes.on(job).groupLeft("<", pace.op("/", "2"), ""));
  }

  /** Power is measured for the whole card, so this applies only to a holder of a whole card. */
  private static Query notRealLoad() {
    return useQuantile("0.25")
        .op(">", "0.8")
        .and(UsageSeries.SHARES.now().op("==", "1"))
        .on("UUID")
        .and(maxInHalfHour(UsageSeries.POWER).op("<", "0.35"));
  }

  private static Query gpusOfHolders(Query holders) {
    return UsageSeries.SHARES.now().and(holders).sum(WORKLOAD);
  }

  private static Query gpusByNode(Query gpus) {
    return UsageSeries.GPUS.now().on("UUID").and(gpus).by("count", "node");
  }

  /** Compares the average of the last ten minutes with the same average some time ago. */
  private static Query change(UsageSeries figure, String ago) {
    Window lately = figure.series().last("10m");
    return lately.over("avg").op("-", lately.offset(ago).over("avg"));
  }

  private static Query maxInHalfHour(UsageSeries figure) {
    return figure.series().last("30m").over("max");
  }

  /** Gives a quantile of each holder's own utilization in the last half hour. */
  private static Query useQuantile(String rank) {
    return UsageSeries.OWN_USE.series().last("30m").quantile(rank);
  }
}
