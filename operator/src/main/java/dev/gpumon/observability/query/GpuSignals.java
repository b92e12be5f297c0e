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
    return count("Nodes", scope.now(Metric.LAST_POLL).group("node"), "");
  }

  public Signal gpuCount() {
    return count("Total", scope.now(Metric.GPU_INFO).group("UUID"), "");
  }

  public Signal allocatedGpus() {
    return new Signal("Allocated", COUNT, total(Metric.GPU_ALLOCATED));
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

  public Signal illegalByNode() {
    return new Signal(
        "{{node}}", COUNT, illegal().sum("node").op(">", "0").callWithParameter("topk", "6"));
  }

  public Signal illegalHistory() {
    return count(
        "{{node}}: {{owner}} ({{reason}})",
        illegalWithin("$__rate_interval").group("node,owner,reason,UUID,pid"),
        "node,owner,reason");
  }

  public Signal illegalOwners() {
    return new Signal(
        "Illegal process of {{owner}} on {{node}}",
        COUNT,
        illegalWithin("$__interval").group("node,owner"));
  }

  /**
   * Gives 2 for a node that is fully seen, and 1 for a blind spot or a failed check. It gives 0 if
   * the agent was scraped within the time range, and is not any more.
   */
  public Signal nodeStatus() {
    Scope all = scope.onAllNodes();
    Query failed = all.select(Metric.HEALTH_CHECK).is("result", "fail").now().zero();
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
   * Gives the GPU hours of each namespace in the time range. An empty state means all states. Two
   * scrape jobs that read the same agents count once.
   */
  public Signal hours(String name, String state) {
    Query seconds =
        scope
            .select(Metric.GPU_SECONDS)
            .where(state.isEmpty() ? "" : "state=" + Selector.quoted(state))
            .not("pod_namespace", "")
            .last("$__range")
            .call("increase");
    return new Signal(
        name, COUNT, seconds.sum("pod_namespace,job").max("pod_namespace").op("/", "3600"));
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
