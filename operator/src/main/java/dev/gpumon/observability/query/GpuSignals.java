package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

import dev.gpumon.observability.Metric;
import java.util.List;
import java.util.stream.IntStream;

/** Signals about GPUs and nodes that are more than one {@link Reading}. */
public record GpuSignals(Scope scope) {
  private static final List<String> THROTTLE_BITS =
      List.of(
          "idle",
          "clock setting",
          "power cap",
          "hardware slowdown",
          "sync boost",
          "software thermal",
          "hardware thermal",
          "power brake",
          "display clock");

  public Signal nodeCount() {
    return new Signal("Nodes", COUNT, "count(" + scope.nodeSet() + ")");
  }

  public Signal gpuCount() {
    return new Signal("Total", COUNT, "count(" + scope.present(Metric.GPU_INFO, "UUID", "") + ")");
  }

  public Signal allocatedGpus() {
    return new Signal("Allocated", COUNT, "sum(" + scope.agent(Metric.GPU_ALLOCATED, "UUID") + ")");
  }

  /** GPUs of which nothing was asked count as zero, once one has a request. */
  public Signal allocatedCompute() {
    return new Signal(
        "Compute",
        RATIO,
        "sum(" + scope.agent(Metric.GPU_COMPUTE_ALLOCATED, "UUID") + ") / " + gpuCount().query());
  }

  public Signal gpusByMode() {
    return new Signal(
        "{{mode}}",
        COUNT,
        "count by(mode)(" + scope.present(Metric.GPU_MODE, "UUID,mode", "") + ")");
  }

  public Signal gpusByDriver() {
    return new Signal(
        "{{driver_version}}",
        COUNT,
        "count by(driver_version)("
            + scope.present(Metric.GPU_INFO, "UUID,driver_version", "vendor=\"nvidia\"")
            + ")");
  }

  public Signal average(Reading reading) {
    return reading.byGpu(scope).within("avg(%s)");
  }

  /** Only GPUs that have the part count towards the whole. */
  public Signal shareOfMemory(Reading part) {
    String parts = part.byGpu(scope).query();
    return new Signal(
        part.title(),
        RATIO,
        "sum("
            + parts
            + ") / sum("
            + Reading.MEMORY_TOTAL.byGpu(scope).query()
            + " and "
            + parts
            + ")");
  }

  /** A line for each GPU, or for each MIG instance where those have their own. */
  public Signal lines(Reading reading) {
    Signal whole = reading.byUuid(scope);
    String all =
        reading
            .byInstance(scope)
            .map(
                parts ->
                    "label_replace("
                        + parts
                        + ", \"mig\", \" MIG $1\", \"GPU_I_ID\", \"(.+)\") or on(UUID) "
                        + whole.query())
            .orElse(whole.query());
    return new Signal("{{node}} GPU {{gpu}}{{mig}}", whole.unit(), scope.located(all));
  }

  /** One for each reason, present while it holds. PromQL has no bitwise operators. */
  public static List<Signal> throttleReasons(Signal mask) {
    return IntStream.range(0, THROTTLE_BITS.size())
        .mapToObj(
            bit ->
                mask.within("floor((%s) / " + (1 << bit) + ") % 2 > 0")
                    .named(mask.name() + ": " + THROTTLE_BITS.get(bit)))
        .toList();
  }

  public Signal illegalCount() {
    return new Signal(
        "Total",
        COUNT,
        "sum("
            + scope.ofNewestAgent(Metric.ILLEGAL_PROCESSES, "")
            + " and on(node) "
            + scope.present(Metric.ILLEGAL_PROCESSES, "node", "reason=\"HostProcess\"")
            + ")");
  }

  public Signal illegalByNode() {
    return new Signal(
        "{{node}}",
        COUNT,
        "topk(6, count by(node)("
            + scope.present(Metric.PROCESS_INFO, "node,UUID,pid", "verdict=\"illegal\"")
            + "))");
  }

  /** It looks back over each step, so that a short finding is not missed. */
  public Signal illegalHistory() {
    return new Signal(
        "{{node}}: {{owner}} ({{reason}})",
        COUNT,
        "count by(node,owner,reason)(group by(node,owner,reason,UUID,pid)(max_over_time("
            + scope.raw(Metric.PROCESS_INFO, "verdict=\"illegal\"")
            + "[$__rate_interval]))) and on(node) "
            + inPool());
  }

  /**
   * 2 for fully seen, 1 for a blind spot or a failed check, 0 for an agent that was scraped within
   * the range and no longer is.
   */
  public Signal nodeStatus() {
    return new Signal(
        "{{node}}",
        COUNT,
        "min by(node)("
            + scope.current(Metric.SOURCE_UP)
            + " or 0 * "
            + scope.present(Metric.HEALTH_CHECK, "node", "result=\"fail\"")
            + ") + 1 or 0 * group by(node)(last_over_time("
            + scope.raw(Metric.LAST_POLL, "")
            + "[$__range]))");
  }

  /**
   * The age of each GPU's last XID, from the kernel log or else the exporter. It says "none" only
   * where one of them is there to say so.
   */
  public Signal lastXid() {
    String codes = xidCodes(scope, "");
    String age =
        "time() - min_over_time(timestamp("
            + xidCodes(scope.ifFew(), "")
            + ")[12h:5m]) and "
            + xidCodes(scope.ifFew(), "")
            + " or NaN * "
            + codes;
    String logged =
        "time() - max by(UUID,xid)(topk by(UUID)(1, "
            + scope.current(Metric.LAST_XID, "kind=\"Xid\"")
            + "))";
    return new Signal(
        "Age",
        "s",
        "label_replace("
            + scope.with(Scope.Care.ROUGH).located(logged + " or on(UUID) (" + age + ")")
            + ", \"meaning\", \"$1\", \"xid\", \"(.+)\")"
            + " or on() label_replace(vector(NaN), \"meaning\", \"none\", \"\", \"\") and on() ("
            + scope.present(Metric.HEALTH_CHECK, "node", "check=\"Xid\",result=\"pass\"")
            + " or "
            + scope.ifFew().located(scope.ifFew().field("DEV_FB_USED", ""))
            + ")");
  }

  /** Present for a short while after a GPU's XID changes. */
  public Signal newXids() {
    Scope few = scope.ifFew();
    return new Signal(
        "XID {{xid}} on {{node}}",
        COUNT,
        "group by(node,xid)(time() - "
            + scope.raw(Metric.LAST_XID, "")
            + " < 120 and on(node) "
            + scope.nodeSet()
            + " or "
            + few.located(
                xidCodes(few, "") + " unless " + xidCodes(few, " offset $__rate_interval"))
            + ")");
  }

  /** A line for each node: exact for a few, and cheap enough for a whole fleet. */
  public Signal overlay(Reading reading, boolean sum) {
    Signal few = reading.byGpu(scope.ifFew());
    String all = reading.unjoined(scope);
    return few.within(
            (sum
                    ? "sum by(node)(%s) or max by(node)(sum by(node,instance,job)(" + all + "))"
                    : "avg by(node)(%s) or avg by(node)(" + all + ")")
                + " and on(node) "
                + scope.nodeSet())
        .named("{{node}}");
  }

  public static Signal nodesSeen(String name, String coverage, String cluster) {
    return new Signal(
        name,
        COUNT,
        "sum("
            + Scope.newest(
                Scope.select(Metric.NODES.id(), cluster, "coverage=\"" + coverage + "\""),
                "cluster")
            + ")");
  }

  private static String xidCodes(Scope scope, String offset) {
    return "count_values by(UUID)(\"xid\", max by(UUID)("
        + scope.field("DEV_XID_ERRORS", "")
        + offset
        + " > 0))";
  }

  /** Worked out once, and not at each step of a chart. */
  public String inPool() {
    return "group by(node)(last_over_time("
        + scope.raw(Metric.LAST_POLL, "")
        + "[$__range] @ end()))";
  }
}
