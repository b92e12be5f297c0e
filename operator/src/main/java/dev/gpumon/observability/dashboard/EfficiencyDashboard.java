package dev.gpumon.observability.dashboard;

import dev.gpumon.observability.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.State;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.Reading;
import dev.gpumon.observability.query.Scope;
import java.util.List;

/** Nodes side by side, and where GPUs are wasted. */
final class EfficiencyDashboard {
  private static final Scope SCOPE = Variable.NODES;
  private static final GpuSignals SIGNALS = new GpuSignals(SCOPE);

  private EfficiencyDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-efficiency",
        "GPUs - Efficiency",
        "1h",
        List.of(
            Variable.CLUSTER,
            Variable.POOL,
            Variable.NODE,
            Variable.GPU,
            Variable.uuids(SCOPE.raw(Metric.GPU_INFO, "")),
            Variable.step()),
        Dashboard.marks(SCOPE),
        List.of(
            new Section(
                "Nodes Overlay",
                Panel.stat(
                        "Node Status",
                        "Green is fully seen, and orange has a blind spot. Red was scraped within"
                            + " this range, and is not now.",
                        SIGNALS.nodeStatus())
                    .showing(
                        new State("●", "red"), new State("●", "orange"), new State("●", "green"))
                    .wide(24),
                Panel.lines(
                    "GPU Utilization",
                    "Averaged over each node's GPUs.",
                    SIGNALS.overlay(Reading.UTILIZATION, false)),
                Panel.lines(
                    "GPU Memory Used",
                    "Summed over each node's GPUs.",
                    SIGNALS.overlay(Reading.MEMORY_USED, true)),
                Panel.lines(
                    "GPU Temperature",
                    "Averaged over each node's GPUs.",
                    SIGNALS.overlay(Reading.TEMPERATURE, false)),
                Panel.lines(
                    "Power Draw",
                    "Averaged over each node's GPUs.",
                    SIGNALS.overlay(Reading.POWER, false)))));
  }
}
