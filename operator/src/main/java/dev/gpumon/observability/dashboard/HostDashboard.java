package dev.gpumon.observability.dashboard;

import static java.util.stream.Collectors.joining;

import dev.gpumon.observability.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.Column;
import dev.gpumon.observability.dashboard.Panel.State;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.HostFigure;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The health checks, and the nodes' own figures. */
final class HostDashboard {
  private static final Scope SCOPE = Variable.FLEET;
  private static final Column CHECK = new Column("check", "Check");
  private static final State[] RESULTS = {
    new State("fail", "red"), new State("unknown", "text"), new State("pass", "green")
  };

  private HostDashboard() {}

  static Dashboard build() {
    String xids = "node,UUID,kind,xid,meaning,action,pod_namespace,pod_name";
    return new Dashboard(
        "gpumon-hosts",
        "GPUs - Host Health",
        "1h",
        List.of(
            Variable.CLUSTER,
            Variable.POOL,
            Variable.NODE,
            Variable.passes(),
            Variable.uuids(SCOPE.raw(Metric.GPU_INFO, ""), "5m")),
        Dashboard.marks(SCOPE),
        List.of(
            new Section(
                "Checks",
                Panel.table(
                        "Node Checks",
                        "Each check of each node, worst first, up to 2,000 rows. Those that pass"
                            + " are left out when over 32 nodes are selected.",
                        List.of(
                            Column.NODE,
                            CHECK,
                            new Column("target", "Target"),
                            new Column("reason", "Reason")),
                        results(
                                result ->
                                    SCOPE.present(
                                        Metric.HEALTH_CHECK,
                                        "node,check,target,reason",
                                        result.replace("\"pass", "\"$passes")))
                            .within("bottomk(2000, %s)"))
                    .showing(RESULTS)
                    .orSays("No agent, or over 32 nodes on which every check passes")
                    .wide(16),
                Panel.table(
                        "Cluster Checks",
                        "gpumon status gives the reasons.",
                        List.of(CHECK),
                        results(
                                result ->
                                    "group by(check)("
                                        + Scope.select(
                                            Metric.CLUSTER_CHECK.id(), Variable.IN_CLUSTER, result)
                                        + ")")
                            .within("min by(check)(%s)"))
                    .showing(RESULTS)
                    .orSays("No operator data")
                    .wide(8),
                Panel.table(
                        "XID Events",
                        "XIDs and SXids in the kernel log, with the pods that were on the GPU at"
                            + " the last one.",
                        List.of(
                            Column.NODE,
                            Column.UUID,
                            new Column("kind", "Kind"),
                            new Column("xid", "Code"),
                            Column.MEANING,
                            new Column("action", "Action"),
                            Column.NAMESPACE,
                            Column.POD),
                        new Signal("Age", "s", "time() - " + SCOPE.agent(Metric.LAST_XID, xids)),
                        new Signal(
                            "Count",
                            Signal.COUNT,
                            SCOPE.agent(Metric.XIDS, "node,UUID,kind,xid,action")))
                    .orSays("None where the check Xid can be made")
                    .wide(16),
                Panel.lines(
                        "Kernel Errors",
                        "Errors in the kernel log within its window, on the nodes that have any.",
                        new Signal(
                            "{{node}}",
                            Signal.COUNT,
                            "max by(node)("
                                + SCOPE.raw(Metric.KERNEL_ERRORS, "")
                                + " > 0) and on(node) "
                                + new GpuSignals(SCOPE).inPool()))
                    .orSays("None where the check KernelErrors can be made")
                    .wide(8)),
            new Section(
                "Host",
                host(
                    "CPU Usage",
                    "As a share of all cores.",
                    HostFigure.CPU_BUSY_RATIO,
                    HostFigure.CPU_SYSTEM_RATIO,
                    HostFigure.CPU_IOWAIT_RATIO),
                host(
                    "Blocked Processes",
                    "Processes that wait for I/O.",
                    HostFigure.BLOCKED_PROCESSES),
                host(
                    "Memory",
                    "Used is what is neither free, buffers nor cache.",
                    Stream.of(HostFigure.values())
                        .filter(figure -> figure.name().matches("MEMORY_(?!CORRUPTED).*_BYTES"))
                        .toArray(HostFigure[]::new)),
                host(
                    "Memory Percent",
                    "The share that is not available to new work.",
                    HostFigure.MEMORY_USED_RATIO),
                host(
                        "Hardware Corrupted Memory",
                        "Host memory that the kernel has given up as faulty.",
                        HostFigure.MEMORY_CORRUPTED_BYTES)
                    .orSays("Not reported by this kernel, or no node_exporter"),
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
                            SCOPE.agent(Metric.DISK_TEMPERATURE, "node,disk")))
                    .orSays("No smartctl on the node, or no disk with a sensor"),
                Panel.lines(
                        "Logged-in Users",
                        "Distinct users with a session.",
                        new Signal(
                            "{{node}}", Signal.COUNT, SCOPE.agent(Metric.LOGGED_IN_USERS, "node")))
                    .orSays("The node keeps no record of logins"))));
  }

  /** Each result as its position in {@link #RESULTS}. */
  private static Signal results(UnaryOperator<String> having) {
    return new Signal(
        "Result",
        Signal.COUNT,
        IntStream.range(0, RESULTS.length)
            .mapToObj(i -> i + " * " + having.apply("result=\"" + RESULTS[i].text() + "\""))
            .collect(joining(" or ")));
  }

  private static Panel host(String title, String description, HostFigure... figures) {
    return Panel.lines(
            title,
            description,
            Stream.of(figures)
                .map(figure -> figure.of(SCOPE, "$__rate_interval"))
                .toArray(Signal[]::new))
        .orSays("No node_exporter data under this node's name");
  }
}
