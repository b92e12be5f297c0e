package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;
import static java.util.stream.Collectors.joining;

import dev.gpumon.observability.Metric;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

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
    return new Signal("Total", COUNT, "count(" + scope.gpus("node") + ")");
  }

  public Signal allocatedGpus() {
    return new Signal(
        "Allocated", COUNT, "sum(" + selected(scope.agent(Metric.GPU_ALLOCATED, "UUID")) + ")");
  }

  /** GPUs of which nothing was asked count as zero, once one has a request. */
  public Signal allocatedCompute() {
    return new Signal(
        "Compute",
        RATIO,
        "sum("
            + selected(scope.agent(Metric.GPU_COMPUTE_ALLOCATED, "UUID"))
            + ") / "
            + gpuCount().query());
  }

  public Signal gpusByMode() {
    return new Signal(
        "{{mode}}",
        COUNT,
        "count by(mode)(" + selected(scope.present(Metric.GPU_MODE, "UUID,mode", "")) + ")");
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
    return reading.byUuid(scope).within("avg(" + selected("%s") + ")");
  }

  /** Only GPUs that have the part count towards the whole. */
  public Signal shareOfMemory(Reading part) {
    String parts = part.byUuid(scope).query();
    return new Signal(
        part.title(),
        RATIO,
        "sum("
            + selected(parts)
            + ") / sum("
            + selected(Reading.MEMORY_TOTAL.byUuid(scope).query())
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
        "Total", COUNT, "sum(" + scope.agent(Metric.ILLEGAL_PROCESSES, "node,reason") + ")");
  }

  public Signal illegalByNode() {
    return new Signal(
        "{{node}}",
        COUNT,
        "topk(6, sum by(node)(" + scope.agent(Metric.ILLEGAL_PROCESSES, "node,reason") + ") > 0)");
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
   * 2 for fully seen, 1 for a blind spot, 0 for an agent that was scraped within the range and no
   * longer is.
   */
  public Signal nodeStatus() {
    return new Signal(
        "{{node}}",
        COUNT,
        "min by(node)("
            + scope.current(Metric.SOURCE_UP)
            + ") + 1 or 0 * group by(node)(last_over_time("
            + scope.raw(Metric.LAST_POLL, "")
            + "[$__range]))");
  }

  /** The age of each GPU's last XID. It says "none" only where an exporter is there to say so. */
  public Signal lastXid() {
    String latest = "(" + Scope.newest(scope.field("DEV_XID_ERRORS", ""), "UUID") + " > 0)";
    String codes = "count_values by(UUID)(\"xid\", " + latest + ")";
    String earlier =
        "count_values by(UUID)(\"xid\", max by(UUID)("
            + scope.field("DEV_XID_ERRORS", "")
            + " > 0))";
    String age =
        "time() - min_over_time(timestamp("
            + earlier
            + ")[12h:5m]) and "
            + codes
            + " or 0 * "
            + codes;
    return new Signal(
        "Age",
        "s",
        "label_replace("
            + scope.located(age)
            + ", \"meaning\", \"$1\", \"xid\", \"(.+)\")"
            + " or on() label_replace(vector(NaN), \"meaning\", \"none\", \"\", \"\") and on() ("
            + selected(scope.field("DEV_FB_USED", ""))
            + ")");
  }

  /** Present for a short while after a GPU's XID changes. */
  public Signal newXids() {
    String codes =
        "count_values by(UUID)(\"xid\", max by(UUID)("
            + scope.field("DEV_XID_ERRORS", "")
            + "%s > 0))";
    return new Signal(
        "XID {{xid}} on {{node}} GPU {{gpu}}",
        COUNT,
        "("
            + codes.replace("%s", "")
            + " unless "
            + codes.replace("%s", " offset $__rate_interval")
            + ") * on(UUID) group_left(node,gpu) topk by(UUID)(1, group by(UUID,node,gpu)("
            + scope.raw(Metric.GPU_INFO, "")
            + "))");
  }

  /** A line for each node: exact for a few, and cheap enough for a whole fleet. */
  public Signal overlay(Reading reading, boolean sum) {
    return new Signal(
        "{{node}}",
        reading.byUuid(scope).unit(),
        Stream.of(Scope.Care.EXACT_FOR_FEW, Scope.Care.ROUGH)
            .map(scope::with)
            .map(
                each ->
                    (sum ? "sum by(node)(group by(UUID,node)(" : "avg by(node)((")
                        + each.gpus("")
                        + ") * on(UUID) group_left() "
                        + reading.byUuid(each).query()
                        + ")")
            .collect(joining(" or ")));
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

  private String selected(String byUuid) {
    return "(" + byUuid + ") and on(UUID) " + scope.present(Metric.GPU_INFO, "UUID", "");
  }

  private String inPool() {
    return "last_over_time(" + scope.raw(Metric.LAST_POLL, "") + "[$__rate_interval])";
  }
}
