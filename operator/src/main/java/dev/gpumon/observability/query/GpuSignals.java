package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

import dev.gpumon.base.metrics.Metric;

/**
 * The dashboards' queries about GPUs and nodes that combine or count series. For one plain figure
 * of a GPU, see {@link GpuReading}.
 */
public record GpuSignals(Scope scope) {
  private static final Query NOW = Query.of("time()");

  public Signal nodeCount() {
    return count("Nodes", scope.select(Metric.LAST_POLL).last("1h").over("last").group("node"), "");
  }

  public Signal gpuCount() {
    return count("Total", scope.now(Metric.GPU_INFO).group("UUID"), "");
  }

  public Signal allocatedGpus() {
    return new Signal("Allocated", Signal.AMOUNT, total(Metric.GPU_ALLOCATED));
  }

  /** This is empty until some GPU has a request for compute. Then the others count as zero. */
  public Signal allocatedCompute() {
    return new Signal(
        "Compute", RATIO, total(Metric.GPU_COMPUTE_ALLOCATED).op("/", gpuCount().query()));
  }

  public Signal gpusByMode() {
    return count("{{mode}}", scope.now(Metric.GPU_MODE).group("UUID,mode"), "mode");
  }

  public Signal gpusByDriver() {
    return count(
        "{{driver_version}}",
        scope.select(Metric.GPU_INFO).is("vendor", "nvidia").now().group("UUID,driver_version"),
        "driver_version");
  }

  public Signal average(GpuReading reading) {
    return reading.byCard(scope).with(cards -> cards.call("avg"));
  }

  /** A GPU counts towards the total memory only if it has a series for {@code part}. */
  public Signal shareOfMemory(String name, Metric part) {
    Query whole = scope.now(Metric.GPU_MEMORY_TOTAL).and(scope.onAllNodes().now(part));
    return new Signal(name, RATIO, total(part).op("/", whole.max("UUID").sum("")));
  }

  public Signal illegalCount() {
    return new Signal("Total", COUNT, illegal().sum(""));
  }

  public Signal illegalHistory() {
    return count(
        "{{node}}: {{owner}} ({{reason}})",
        illegalWithin("$__rate_interval").group("node,owner,reason,UUID,pid"),
        "node,owner,reason");
  }

  /** Gives a series in the step in which an owner's first illegal process on a node appeared. */
  public Signal newIllegalOwners() {
    Window step = scope.select(Metric.PROCESS_INFO).is("verdict", "illegal").last("$__interval");
    Query before = step.offset("$__interval").over("max");
    return new Signal(
        "Illegal process of {{owner}} on {{node}}",
        COUNT,
        step.over("max").on("node,owner").unless(before).group("node,owner"));
  }

  /**
   * Gives 2 for a node that is fully seen, and 1 for a blind spot, a failed check or an illegal
   * process. It gives 0 if the agent was scraped within the time range, and is not any more.
   */
  public Signal nodeStatus() {
    Scope all = scope.onAllNodes();
    Query failed =
        all.select(Metric.HEALTH_CHECK)
            .is("result", "fail")
            .now()
            .or(all.now(Metric.ILLEGAL_PROCESSES).op(">", "0"))
            .zero();
    Query earlier = scope.select(Metric.LAST_POLL).last("$__range").over("last").group("node");
    return new Signal(
        "{{node}}",
        COUNT,
        scope
            .onNodes(all.now(Metric.SOURCE_UP).or(failed).by("min", "node").op("+", "1"))
            .or(earlier.zero()));
  }

  /**
   * Gives the age of each GPU's last XID. Without any XID, it gives a row that says whether every
   * kernel log is read.
   */
  public Signal lastXid() {
    Query last =
        scope
            .select(Metric.LAST_XID)
            .is("kind", "Xid")
            .now()
            .max("node,gpu,pci_address,xid,meaning")
            .topOne("node,pci_address");
    Query logs =
        scope
            .select(Metric.HEALTH_CHECK)
            .is("check", "Xid")
            .not("result", "fail")
            .now()
            .group("result");
    return new Signal(
        "Age",
        "s",
        NOW.op("-", last)
            .on("")
            .or(
                logs.op("*", "NaN")
                    .labelled("meaning", "None where the kernel log is read")
                    .relabel("meaning", "Not known on some nodes", "result", "unknown")));
  }

  /**
   * Gives a series in the step in which an XID happened. The extra minute allows for the delay of
   * the poll and the scrape.
   */
  public Signal newXids() {
    Query age = NOW.op("-", scope.select(Metric.LAST_XID).last("$__interval").over("max"));
    return new Signal(
        "XID {{xid}} on {{node}}",
        COUNT,
        age.op("<", Query.of("$__interval_ms").op("/", "1000").op("+", "60")).group("node,xid"));
  }

  /** Gives a line for each node. */
  public Signal overlay(GpuReading reading, String aggregation) {
    return reading.byNode(scope, aggregation).named("{{node}}");
  }

  public Signal nodesSeen(String name, String coverage) {
    return new Signal(
        name,
        COUNT,
        scope.select(Metric.NODES).is("coverage", coverage).now().max("cluster").sum(""));
  }

  /**
   * Gives each namespace's GPU hours in this state, in the time range. Two scrape jobs that read
   * the same agents count once.
   */
  public Signal hours(String name, String state) {
    return byNamespace(
        name, scope.select(Metric.GPU_SECONDS).is("state", state), "3600", "Slurm jobs");
  }

  public Signal kilowattHours() {
    return byNamespace("kWh", scope.select(Metric.ENERGY), "3.6e6", "No pod");
  }

  private static Signal byNamespace(String name, Selector counter, String divisor, String unnamed) {
    Query total =
        counter
            .last("$__range")
            .call("increase")
            .relabel("pod_namespace", unnamed, "pod_namespace", "")
            .sum("pod_namespace,job")
            .max("pod_namespace");
    return new Signal(name, Signal.AMOUNT, total.op("/", divisor).op(">", "0"));
  }

  /** Gives the kWh of each card in the time range. */
  public Query energyByCard() {
    return scope
        .select(Metric.GPU_ENERGY)
        .last("$__range")
        .call("increase")
        .sum("UUID,job")
        .max("UUID")
        .op("/", "3.6e6");
  }

  /** Sums over the GPUs that give their free memory, so that the parts add up. */
  public Signal memory(String name, Metric part) {
    return new Signal(
        name,
        Signal.BYTES,
        scope.now(part).and(scope.onAllNodes().now(Metric.GPU_MEMORY_FREE)).max("UUID").sum(""));
  }

  /** Looks back over the whole step, so that a short-lived illegal process is not missed. */
  private Query illegalWithin(String step) {
    return scope.select(Metric.PROCESS_INFO).is("verdict", "illegal").last(step).over("max");
  }

  private Query illegal() {
    return scope.now(Metric.ILLEGAL_PROCESSES).max("node,reason");
  }

  private Query total(Metric metric) {
    return scope.now(metric).max("UUID").sum("");
  }

  private static Signal count(String name, Query series, String labels) {
    return new Signal(name, COUNT, series.by("count", labels));
  }
}
