package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.AMOUNT;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

import dev.gpumon.base.metrics.Metric;

/** The dashboards' queries about who holds the GPUs, and what they leave unused. */
public record HolderSignals(Scope scope) {

  private static final String WORKLOAD = "pod_namespace,workload";
  private static final String HOLDER = "node,UUID,gpu,GPU_I_ID,pod_namespace,pod_name,workload";

  /** Under this own utilization over half an hour, a holder's unused part counts as waste. */
  private static final String WASTEFUL = "0.7";

  private static final int MAX_LINES = 16;

  /** One row for each GPU and each workload on it. */
  public Signal onCards() {
    return new Signal(
        "", COUNT, named(scope.now(Metric.HOLDER_ALLOCATED).group(Scope.CARD + "," + WORKLOAD)));
  }

  /** A pod that has ended may still have series, so no card counts for more than one. */
  public Signal held() {
    return new Signal("GPUs", AMOUNT, shares().sum("UUID").call("clamp_max", "1").sum(""));
  }

  private Query shares() {
    return scope.now(Metric.HOLDER_ALLOCATED).max(HOLDER);
  }

  private Query use() {
    return scope.now(Metric.HOLDER_UTILIZATION).max(HOLDER);
  }

  /** A MIG instance has no figure for each process, so its own activity stands for its holder's. */
  private Query useWithMig() {
    Query instances = scope.select(Metric.HOLDER_ALLOCATED).not("GPU_I_ID", "").now().group(HOLDER);
    return use().or(instances.on(Scope.DEVICE).times(GpuReading.UTILIZATION.ofInstances(scope)));
  }

  public Signal meanUtilization() {
    return new Signal("", RATIO, useWithMig().call("avg"));
  }

  /** The columns of a table with one row for each holder. */
  public Signal[] ranks() {
    Query usual =
        scope
            .onAllNodes()
            .withPods("")
            .withGpu("")
            .now(Metric.HOLDER_UTILIZATION)
            .callWithParameter("quantile by(" + WORKLOAD + ")", "0.5");
    return new Signal[] {
      new Signal("Held", AMOUNT, named(shares())),
      new Signal("Utilization", RATIO, useWithMig()),
      new Signal(
          "Behind by", RATIO, Query.of("0").op("-", use().on(WORKLOAD).groupLeft("-", usual, "")))
    };
  }

  public Signal leastBusyHolders() {
    return leastBusy(Metric.HOLDER_UTILIZATION, "pod_namespace,pod_name,node,gpu")
        .named("{{pod_name}} {{node}}/{{gpu}}");
  }

  public Signal leastBusyCards() {
    return leastBusy(Metric.GPU_UTILIZATION, "node,gpu").named("{{node}} GPU {{gpu}}");
  }

  /** Keeps a chart to a few lines, however many GPUs are chosen. */
  private Signal leastBusy(Metric utilization, String by) {
    Selector series = scope.select(utilization);
    Query chosen = series.atEnd().max(by).callWithParameter("bottomk", String.valueOf(MAX_LINES));
    return new Signal("", RATIO, series.now().on(by).and(chosen).max(by));
  }

  /** The recording rules' series lack our other labels, so the present holders narrow them. */
  public Signal idleCount() {
    Query idle = UsageSeries.IDLE_SHARES.now().max(HOLDER).and(shares());
    return new Signal("", AMOUNT, orZero(idle.sum("")));
  }

  /** Zero only if the recording rules are loaded. */
  static Query orZero(Query count) {
    return count.or(UsageSeries.GPUS.now().group("").zero());
  }

  public Signal idleRows() {
    Query idle =
        UsageSeries.IDLE_SHARES
            .series()
            .where(scope.gpu())
            .now()
            .max(HOLDER)
            .sum(Scope.POD + ",workload");
    return new Signal(
        "Idle GPUs", AMOUNT, Diagnosis.orNoRules(named(scope.onNodes(idle)), "workload_name"));
  }

  /**
   * The columns of a table with a row for each workload that leaves GPUs unused, or has a
   * diagnosis.
   */
  public Signal[] waste() {
    Query low =
        UsageSeries.OWN_USE.series().where(scope.gpu()).last("30m").over("avg").op("<", WASTEFUL);
    String onCard = WORKLOAD + ",node,UUID";
    Query shares = UsageSeries.SHARES.now();
    Query unused =
        shares
            .op("*", Query.of("1").op("-", low))
            .sum(onCard)
            .op("/", shares.sum(onCard).call("clamp_min", "1"));
    Query diagnosed = diagnosed().not("workload", "").now();
    return new Signal[] {
      new Signal("", COUNT, named(scope.onNodes(diagnosed).group(WORKLOAD + ",pattern,advice"))),
      new Signal(
          "Unused GPUs",
          AMOUNT,
          Diagnosis.orNoRules(named(scope.onNodes(unused).sum(WORKLOAD)), "workload_name"))
    };
  }

  public Signal diagnoses() {
    Query diagnosed =
        scope.onNodes(
            named(diagnosed().now()).max(Diagnosis.WORKLOAD + ",workload_name,pattern,advice"));
    return new Signal("GPUs", AMOUNT, Diagnosis.orNoRules(diagnosed, "pattern"));
  }

  private static Selector diagnosed() {
    return Diagnosis.RECORDED.not("pattern", Diagnosis.HEALTHY.pattern());
  }

  /** Adds the workload's name without its kind, as the pods dashboard's variable has it. */
  private static Query named(Query byWorkload) {
    return byWorkload.relabel("workload_name", "$1$2", "workload", "[^ ]+ ([^ ]+)|(.+)");
  }
}
