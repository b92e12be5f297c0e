package dev.gpumon.observability.dashboard;

import static dev.gpumon.observability.query.GpuReading.COPY;
import static dev.gpumon.observability.query.GpuReading.MEMORY_ALLOCATED;
import static dev.gpumon.observability.query.GpuReading.MEMORY_TEMPERATURE;
import static dev.gpumon.observability.query.GpuReading.MEMORY_TOTAL;
import static dev.gpumon.observability.query.GpuReading.MEMORY_USED;
import static dev.gpumon.observability.query.GpuReading.POWER;
import static dev.gpumon.observability.query.GpuReading.TEMPERATURE;
import static dev.gpumon.observability.query.GpuReading.UTILIZATION;

import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.Column;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;
import java.util.stream.Stream;

/** Defines the dashboard that shows the GPUs of the whole cluster on one screen. */
final class ClusterDashboard {
  private static final Scope SCOPE = Variable.NODE_SCOPE;

  private ClusterDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-cluster",
        "GPUs - Cluster Dimension",
        "12h",
        List.of(Variable.CLUSTER, Variable.POOL, Variable.NODE),
        List.of(),
        List.of(overview()));
  }

  private static Section overview() {
    var signals = new GpuSignals(SCOPE);
    var shared = new GpuPanels(signals);
    return new Section(
        "Overview",
        Panel.stat(
            "Total GPU Nodes",
            "Nodes whose agent is scraped. Monitoring Coverage also counts those without" + " one.",
            signals.nodeCount()),
        shared.allocatedGpus(),
        shared.allocatedMemory(),
        shared.usedMemory(),
        shared.average("Average GPU Utilization", UTILIZATION),
        shared.average(COPY.title(), COPY),
        Panel.of(
                Panel.Type.ALARM,
                "Illegal GPU Processes",
                "Processes on a GPU that they have no grant for, on the nodes that are"
                    + " seen. The nodes with most are links.",
                List.of(signals.illegalCount(), signals.illegalByNode()))
            .ifEmpty("Not monitored")
            .withWidth(12),
        Panel.stat(
                "Monitoring Coverage",
                "All GPU nodes by how much of them is seen. gpumon status says what is"
                    + " missing.",
                signals.nodesSeen("Fully seen", "full"),
                signals.nodesSeen("Partly seen", "partial"),
                signals.nodesSeen("Not seen", "none"))
            .ifEmpty("No operator data")
            .withWidth(12),
        nodeDetails(),
        shared.lastXid().withWidth(12),
        Panel.of(
                Panel.Type.TIMELINE,
                "Illegal GPU Process History",
                "When each owner had illegal processes, by node and reason.",
                List.of(signals.illegalHistory()))
            .ifEmpty("None on the nodes that were seen")
            .withWidth(12));
  }

  private static Panel nodeDetails() {
    return Panel.table(
        "GPU Node Details",
        "One row for each GPU.",
        List.of(Column.NODE, Column.GPU),
        Stream.of(
                UTILIZATION,
                COPY,
                MEMORY_USED,
                MEMORY_ALLOCATED,
                MEMORY_TOTAL,
                POWER,
                TEMPERATURE,
                MEMORY_TEMPERATURE)
            .map(reading -> reading.byCard(SCOPE))
            .toArray(Signal[]::new));
  }
}
