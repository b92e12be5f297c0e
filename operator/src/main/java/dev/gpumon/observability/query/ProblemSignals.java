package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.COUNT;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.health.Xid;
import java.util.stream.Stream;

/**
 * The dashboards' queries for what is wrong. A count is zero only where an agent is scraped, and is
 * else empty.
 */
public record ProblemSignals(Scope scope) {

  private static final String FAULT = "node,UUID,pci_address,kind,xid";

  /** Agents poll every 5 minutes at the least. */
  private static final String SILENT_SECONDS = "360";

  public Signal faultCount() {
    return count(scope.now(Metric.GPU_FAULT).group(FAULT));
  }

  public Signal repeatOffenderCount() {
    return count(repeatOffenders().group("node,UUID"));
  }

  public Signal repeatOffenderRows() {
    return rows(repeatOffenders().group("node,UUID,meaning"));
  }

  private Query repeatOffenders() {
    return scope.select(Metric.GPU_FAULT).is("action", Xid.Action.INSPECT.id()).now();
  }

  public Signal degradedNodeCount() {
    return count(
        checks("fail")
            .like(
                "check", Stream.of(HealthSpec.Link.values()).map(Enum::name).collect(joining("|")))
            .now()
            .group("node"));
  }

  public Signal failedCheckCount() {
    return count(checks("fail").now().group("node,check,target"));
  }

  public Signal failingNodeCount() {
    return count(checks("fail").now().group("node"));
  }

  /** The label remedy repeats the check, for a column that shows other words in its place. */
  public Signal failedCheckRows() {
    return rows(
        checks("fail")
            .now()
            .group("node,check,target,reason")
            .relabel("remedy", "$1", "check", "(.+)"));
  }

  private Selector checks(String result) {
    return scope.select(Metric.HEALTH_CHECK).is("result", result);
  }

  /** The operator also counts the nodes that have never had an agent. */
  public Signal unseenNodeCount() {
    return new Signal(
        "",
        COUNT,
        scope.select(Metric.NODES).not("coverage", "full").now().max("cluster,coverage").sum(""));
  }

  /**
   * The rows of one table, with the labels node, problem and detail, and gpu where there is one.
   */
  public Signal[] all() {
    Query heard = scope.select(Metric.LAST_POLL).last("$__range").over("last").max("node");
    // A node that was scaled away is silent too. The operator knows whether any is missing.
    Query noneMissing =
        scope.select(Metric.NODES).is("coverage", "none").now().call("max").op("==", "0");
    Query age =
        Query.of("time()").op("-", heard).op(">", SILENT_SECONDS).on("").unless(noneMissing);
    return new Signal[] {
      problem("Broken GPU", scope.now(Metric.GPU_FAULT), ",gpu", "action", "meaning"),
      problem(
          "Failed check",
          checks("fail").not("check", "Xid").now(),
          "",
          "check",
          "target",
          "reason"),
      problem(
          "Illegal process",
          scope.select(Metric.PROCESS_INFO).is("verdict", "illegal").now(),
          ",gpu",
          "reason",
          "owner"),
      problem("Not fully seen", scope.now(Metric.SOURCE_UP).op("==", "0"), "", "source"),
      problem(
          "Unhealthy exporter",
          scope.select(Metric.EXPORTER_STATE).like("state", "failing|down").now(),
          "",
          "state"),
      new Signal(
          "Last heard",
          "s",
          age.labelled("problem", "Not seen").labelled("detail", "Its agent is silent"))
    };
  }

  /** One more row for that table, since a node that never had an agent has no series. */
  public Signal unseenNodes() {
    return rows(
        unseenNodeCount()
            .query()
            .op(">", "0")
            .labelled("problem", "Not seen")
            .labelled(
                "detail", "gpumon nodes --problems lists all nodes that are not fully seen."));
  }

  private static Signal problem(String name, Query series, String moreLabels, String... detail) {
    String[] join =
        Stream.concat(Stream.of("detail", " · "), Stream.of(detail))
            .map(Selector::quoted)
            .toArray(String[]::new);
    Query joined = series.call("label_join", join);
    // A check of the whole node has no target.
    Query tidy =
        detail.length > 2
            ? joined.relabel("detail", "$1 · $2", "detail", "(.*) ·  · (.*)")
            : joined;
    return rows(tidy.group("node,detail" + moreLabels).labelled("problem", name));
  }

  /** How open each node is, the state of its exporter, and whether it is under maintenance. */
  public Signal[] nodeStates() {
    return new Signal[] {
      rows(scope.now(Metric.VISIBLE_DEVICES_EXPOSURE).group("node,to")),
      rows(scope.now(Metric.EXPORTER_STATE).group("node,state")),
      new Signal("In maintenance", "bool_yes_no", scope.now(Metric.MAINTENANCE).max("node"))
    };
  }

  private Signal count(Query series) {
    return new Signal(
        "", COUNT, series.call("count").or(scope.now(Metric.LAST_POLL).group("").zero()));
  }

  private static Signal rows(Query series) {
    return new Signal("", COUNT, series);
  }
}
