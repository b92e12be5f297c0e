package dev.gpumon.observability.query;

import java.util.function.Function;

/** A pattern in the last half hour of a GPU's use. */
public enum Diagnosis {
  HEALTHY(
      "High and steady",
      "Nothing: this is healthy.",
      usage -> owned(usage, quantile(0.25, usage) + " > 0.7 unless " + notRealLoad(usage))),
  STARVED(
      "Swinging between high and near zero",
      "The GPU is starved of data. Check the data loader's workers, the pod's CPU limit and the"
          + " storage.",
      usage ->
          owned(
              usage,
              quantile(0.25, usage)
                  + " < 0.15 and "
                  + quantile(0.75, usage)
                  + " > 0.6 and changes(("
                  + usage.utilization()
                  + " > bool 0.4)[30m:30s]) >= 4")),
  NOT_ON_GPU(
      "Near zero while allocated",
      "The work is not on the GPU. Check that the job finds CUDA, and that it is not a forgotten"
          + " notebook.",
      usage -> owned(usage, idleThoughHeld(usage))),
  IDLE(
      "Zero with nothing allocated",
      "This is idle capacity. Check for pending pods that do not fit, or scale the pool down.",
      usage ->
          onNode(
              usage,
              over("max", usage.utilization(), "30m", "")
                  + " < 0.01 and "
                  + over("max", usage.held(), "30m", "")
                  + " == 0 and "
                  + old(usage.held(), "30m"))),
  STRAGGLER(
      "Far below its job's other nodes",
      "This node is a straggler. Check its throttling, its network and its share of the data.",
      Diagnosis::straggler),
  COOLING(
      "Heating while load is flat",
      "Check the node's fans, airflow and inlet temperature.",
      usage ->
          onNode(
              usage,
              change(usage.temperature(), "40m")
                  + " > 8 and abs("
                  + change(usage.utilization(), "40m")
                  + ") < 0.1 and abs("
                  + change(usage.utilization(), "55m")
                  + ") < 0.1 unless "
                  + change(usage.powerShare(), "40m")
                  + " > 0.1")),
  NOT_REAL_LOAD(
      "Busy but far below its power limit",
      "This is not real load. Check for a hung collective, a busy wait or very small batches.",
      usage -> owned(usage, notRealLoad(usage)));

  private static final String WORKLOAD = "node,pod_namespace,workload";

  private final String pattern;
  private final String advice;

  @SuppressWarnings("Immutable") // It is pure.
  private final Function<Usage, String> query;

  Diagnosis(String pattern, String advice, Function<Usage, String> query) {
    this.pattern = pattern;
    this.advice = advice;
    this.query = query;
  }

  public String pattern() {
    return pattern;
  }

  public String advice() {
    return advice;
  }

  /** How many GPUs show it, by node and, where it is about one, workload. */
  public String query(Usage usage) {
    return query.apply(usage);
  }

  /** Not one of the patterns, but the costliest state: an hour at under 30%. */
  public static String lowUtilization(Usage usage) {
    return owned(
        usage,
        over("avg", usage.utilization(), "1h", "") + " < 0.3 and " + heldThroughout(usage, "1h"));
  }

  /** The GPUs behind {@link #NOT_ON_GPU}. */
  public static String idleThoughHeld(Usage usage) {
    return quantile(0.9, usage) + " < 0.05 and " + heldThroughout(usage, "30m");
  }

  /** Services spread their load unevenly, so only jobs are compared. */
  private static String straggler(Usage usage) {
    String jobs =
        "("
            + usage.owners()
            + " unless label_replace("
            + usage.owners()
            + ", \"workload\", \"\", \"workload\", \"(Job|.+Job|Slurm job|StatefulSet|RayCluster)"
            + " .*\"))";
    String nodes =
        "avg by("
            + WORKLOAD
            + ")("
            + jobs
            + " * on(UUID) group_left() ("
            + over("avg", usage.utilization(), "30m", "")
            + " and "
            + heldThroughout(usage, "30m")
            + "))";
    return "count by("
        + WORKLOAD
        + ")("
        + usage.owners()
        + ") and ("
        + nodes
        + " < on(pod_namespace,workload) group_left() 0.5 * (quantile"
        + " by(pod_namespace,workload)(0.75, "
        + nodes
        + ") > 0.6))";
  }

  private static String notRealLoad(Usage usage) {
    return "("
        + quantile(0.25, usage)
        + " > 0.8 and "
        + over("max", usage.powerShare(), "30m", "")
        + " < 0.35)";
  }

  private static String owned(Usage usage, String gpus) {
    return "count by("
        + WORKLOAD
        + ")("
        + usage.owners()
        + " and on(UUID) ("
        + gpus
        + ") and on(UUID) "
        + usage.gpus()
        + ")";
  }

  private static String onNode(Usage usage, String gpus) {
    return "count by(node)(" + usage.gpus() + " and on(UUID) (" + gpus + "))";
  }

  private static String heldThroughout(Usage usage, String window) {
    return over("min", usage.held(), window, "") + " > 0 and " + old(usage.held(), window);
  }

  /** That there is history as far back as the window. */
  private static String old(String series, String window) {
    return over("count", series, "5m", " offset " + window);
  }

  private static String change(String series, String ago) {
    return "("
        + over("avg", series, "10m", "")
        + " - "
        + over("avg", series, "10m", " offset " + ago)
        + ")";
  }

  private static String quantile(double rank, Usage usage) {
    return "quantile_over_time(" + rank + ", " + range(usage.utilization(), "30m") + ")";
  }

  private static String over(String function, String series, String window, String offset) {
    return function + "_over_time(" + range(series, window) + offset + ")";
  }

  private static String range(String series, String window) {
    return series + "[" + window + (series.startsWith("(") ? ":30s]" : "]");
  }
}
