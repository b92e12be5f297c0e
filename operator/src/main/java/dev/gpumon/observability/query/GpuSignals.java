package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

import dev.gpumon.base.metrics.Metric;

/** Signals about GPUs and nodes that are more than one {@link GpuReading}. */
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

  /** GPUs of which nothing was asked count as zero, once one has a request. */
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

  /** Only GPUs that have the part count towards the whole. */
  public Signal shareOfMemory(String name, Metric part) {
    Query whole = scope.now(Metric.GPU_MEMORY_TOTAL).and(scope.anyNode().now(part));
    return new Signal(name, RATIO, total(part).op("/", whole.max("UUID").sum("")));
  }

  public Signal illegalCount() {
    return new Signal("Total", COUNT, illegal().sum(""));
  }

  public Signal illegalByNode() {
    return new Signal("{{node}}", COUNT, illegal().sum("node").op(">", "0").ranked("topk", "6"));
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
   * 2 for fully seen, 1 for a blind spot or a failed check, 0 for an agent that was scraped within
   * the range and no longer is.
   */
  public Signal nodeStatus() {
    Scope all = scope.anyNode();
    Query failed = all.select(Metric.HEALTH_CHECK).is("result", "fail").now().zero();
    Query earlier = scope.select(Metric.LAST_POLL).last("$__range").over("last").group("node");
    return new Signal(
        "{{node}}",
        COUNT,
        scope
            .onNodes(all.now(Metric.SOURCE_UP).or(failed).by("min", "node").op("+", "1"))
            .or(earlier.zero()));
  }

  /** The age of each GPU's last XID. It says "none" only where a kernel log is read. */
  public Signal lastXid() {
    Query last =
        scope
            .select(Metric.LAST_XID)
            .is("kind", "Xid")
            .now()
            .max("node,gpu,pci_address,xid,meaning")
            .largest("node,pci_address");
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

  /** Present in the step that an XID falls in. The minute allows for the poll and the scrape. */
  public Signal newXids() {
    Query age = NOW.op("-", scope.select(Metric.LAST_XID).last("$__interval").over("max"));
    return new Signal(
        "XID {{xid}} on {{node}}",
        COUNT,
        age.op("<", Query.of("$__interval_ms").op("/", "1000").op("+", "60")).group("node,xid"));
  }

  /** A line for each node. */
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
   * By namespace, over the range; in any state if none is given. Two scrape jobs that read the same
   * agents count once.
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

  /** It looks back over each step, so that a short finding is not missed. */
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
