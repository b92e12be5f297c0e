package dev.gpumon.observability.dashboard;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.base.Resources;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.State;
import dev.gpumon.observability.query.CapacitySignals;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.HostFigure;
import dev.gpumon.observability.query.ProblemSignals;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Selector;
import dev.gpumon.observability.query.Signal;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Defines the dashboard of the health checks, the XIDs, and each node's CPU, memory and network.
 */
final class HostDashboard {
  static final String FAILED = "Failed Checks";

  private static final String OFFENDERS = "Repeat Offenders";
  private static final Scope SCOPE = Variable.NODE_SCOPE;
  private static final String RATE = "$__rate_interval";
  private static final String NO_HOST = "No node_exporter data under this node's name";
  private static final ProblemSignals PROBLEMS = new ProblemSignals(SCOPE);
  private static final Column TARGET = Column.fixed("target", "Target", 100);
  private static final Column REASON = Column.growing("reason", "Reason", 380);
  private static final Column REMEDY =
      Column.growing("remedy", "What to do first", 380)
          .saying(
              Resources.table(HostDashboard.class, "remedies.tsv").stream()
                  .collect(toMap(row -> row.get(0), row -> row.get(1))));
  private static final Map<Integer, State> RESULTS =
      Map.of(
          -1,
          new State("fail", "red"),
          0,
          new State("unknown", "text"),
          1,
          new State("pass", "green"));

  private HostDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-hosts",
        "GPUs - Host Health",
        "1h",
        List.of(Variable.CLUSTER, Variable.POOL, Variable.NODE),
        Dashboard.gpuAnnotations(SCOPE),
        List.of(failures(), checks(), hostFigures()));
  }

  private static Section failures() {
    Link failed = Link.toTable("hosts", FAILED);
    return new Section(
        "Failures",
        Panel.count(
                FAILED,
                "Each GPU, port and disk counts by itself.",
                "red",
                failed,
                PROBLEMS.failedCheckCount())
            .withWidth(5),
        Panel.count(
                "Nodes That Fail One",
                "Nodes with at least one failed check.",
                "red",
                failed,
                PROBLEMS.failingNodeCount())
            .withWidth(5),
        new GpuPanels(new GpuSignals(SCOPE)).unseenNodes(),
        Panel.count(
                OFFENDERS,
                "Cards and nodes that keep failing, and stay out until they are inspected.",
                "red",
                Link.toTable("hosts", OFFENDERS),
                PROBLEMS.repeatOffenderCount())
            .withWidth(5),
        Panel.stat(
                "Incidents in 30 Days",
                "In the whole cluster. gpumon cards ranks the cards that had them.",
                new CapacitySignals(SCOPE).recentIncidents())
            .ifEmpty(GpuPanels.NO_OPERATOR)
            .withWidth(5),
        Panel.table(
                FAILED,
                "The checks that fail now, on the nodes that are seen.",
                List.of(Column.NODE, Column.CHECK, TARGET, REASON, REMEDY),
                PROBLEMS.failedCheckRows())
            .ifEmpty("None on the nodes that are seen")
            .withHeight(8),
        Panel.table(
                OFFENDERS,
                "gpumon card UUID -o html writes a page for the vendor.",
                List.of(Column.NODE, Column.UUID, Column.growing("meaning", "Why", 300)),
                PROBLEMS.repeatOffenderRows())
            .ifEmpty("None on the nodes that are seen")
            .withWidth(16)
            .withHeight(6),
        Panel.table(
                "Cluster Checks",
                "gpumon status gives the reasons.",
                List.of(Column.growing("check", "Check", 150)),
                results(Variable.CLUSTER_SCOPE, Metric.CLUSTER_CHECK, "check"))
            .withStates(RESULTS)
            .smallestFirst("Result")
            .ifEmpty(GpuPanels.NO_OPERATOR)
            .withWidth(8)
            .withHeight(6));
  }

  private static Section checks() {
    String xids = "node,UUID,gpu,kind,xid,meaning,action,pod_namespace,pod_name";
    return new Section(
        "XIDs and All Checks",
        Panel.table(
                "XID Events",
                "XIDs and SXids in the kernel log, with the pods that were on the GPU at the last"
                    + " one.",
                List.of(
                    Column.NODE,
                    Column.GPU,
                    Column.fixed("kind", "Kind", 60),
                    Column.fixed("xid", "Code", 70),
                    Column.MEANING,
                    Column.fixed("action", "Action", 100),
                    Column.NAMESPACE,
                    Column.POD),
                new Signal(
                    "Age", "s", Query.of("time()").op("-", SCOPE.now(Metric.LAST_XID).max(xids))),
                new Signal(
                    "Count", Signal.COUNT, SCOPE.now(Metric.XIDS).max("node,UUID,kind,xid,action")))
            .smallestFirst("Age")
            .ifEmpty("None where the check Xid can be made"),
        Panel.table(
                "Node Checks",
                "Each check of each node, worst first.",
                List.of(Column.NODE, Column.CHECK, TARGET, REASON),
                results(SCOPE, Metric.HEALTH_CHECK, "node,check,target,reason"))
            .withStates(RESULTS)
            .smallestFirst("Result")
            .withHeight(14),
        Panel.lines(
                "Kernel Errors",
                "Errors in the kernel log within its window, on the nodes that have any.",
                new Signal(
                    "{{node}}",
                    Signal.COUNT,
                    SCOPE.now(Metric.KERNEL_ERRORS).max("node").op(">", "0")))
            .ifEmpty("None where the check KernelErrors can be made"));
  }

  private static Section hostFigures() {
    return new Section(
        "Host",
        host(
            "CPU Usage",
            "As a share of all cores.",
            HostFigure.CPU_BUSY_RATIO,
            HostFigure.CPU_SYSTEM_RATIO,
            HostFigure.CPU_IOWAIT_RATIO),
        host("Blocked Processes", "Processes that wait for I/O.", HostFigure.BLOCKED_PROCESSES),
        Panel.lines(
                "Memory",
                "Summed over the chosen nodes. Used is what is neither free, buffers nor cache. The"
                    + " others are as /proc/meminfo names them.",
                HostFigure.MEMORY_USED_BYTES
                    .of(SCOPE, RATE)
                    .with(each -> each.sum(""))
                    .named("Used"),
                HostFigure.MEMORY_CACHED_BYTES
                    .of(SCOPE, RATE)
                    .with(each -> each.sum(""))
                    .named("Cached"),
                HostFigure.meminfo(
                    SCOPE, "MemTotal", "MemFree", "MemAvailable", "Shmem", "Active", "Inactive"))
            .ifEmpty(NO_HOST),
        host(
            "Memory Percent",
            "The share that is not available to new work.",
            HostFigure.MEMORY_USED_RATIO),
        host(
                "Hardware Corrupted Memory",
                "Host memory that the kernel has given up as faulty.",
                HostFigure.MEMORY_CORRUPTED_BYTES)
            .ifEmpty("Not reported by this kernel, or no node_exporter"),
        host(
            "Network Traffic",
            "Ethernet and InfiniBand.",
            HostFigure.NETWORK_RECEIVE_BYTES_RATE,
            HostFigure.NETWORK_TRANSMIT_BYTES_RATE),
        host(
            "Network Errors",
            "Per second. For InfiniBand, those sent are discards.",
            HostFigure.NETWORK_RECEIVE_ERRORS_RATE,
            HostFigure.NETWORK_TRANSMIT_ERRORS_RATE),
        Panel.lines(
                "Disk Temperature",
                "From SMART, every ten minutes.",
                new Signal(
                    "{{node}} {{disk}}",
                    "celsius",
                    SCOPE.now(Metric.DISK_TEMPERATURE).max("node,disk")))
            .ifEmpty("No smartctl on the node, or no disk with a sensor"),
        Panel.lines(
                "Logged-in Users",
                "Distinct users with a session.",
                new Signal("{{node}}", Signal.COUNT, SCOPE.now(Metric.LOGGED_IN_USERS).max("node")))
            .ifEmpty("The node keeps no record of logins"));
  }

  /**
   * Gives each result as its key in {@link #RESULTS}. Most checks pass, so the query does no
   * arithmetic on those.
   */
  private static Signal results(Scope scope, Metric checks, String labels) {
    Selector all = scope.onAllNodes().select(checks);
    // Only the bad results keep the label result. Then the union can match on that one label.
    Query bad =
        all.is("result", "fail")
            .now()
            .group(labels + ",result")
            .op("*", "-1")
            .or(all.is("result", "unknown").now().group(labels + ",result").zero());
    Query passed = scope.select(checks).is("result", "pass").now().group(labels);
    return new Signal(
        "Result",
        Signal.COUNT,
        (scope.nodes().isEmpty() ? bad : scope.onNodes(bad)).on("result").or(passed));
  }

  private static Panel host(String title, String description, HostFigure... figures) {
    return Panel.lines(
            title,
            description,
            Stream.of(figures).map(figure -> figure.of(SCOPE, RATE)).toArray(Signal[]::new))
        .ifEmpty(NO_HOST);
  }
}
