package dev.gpumon.observability.dashboard;

import static java.util.stream.Collectors.joining;

import dev.gpumon.observability.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.Column;
import dev.gpumon.observability.dashboard.Panel.State;
import dev.gpumon.observability.query.Diagnosis;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.PodSignals;
import dev.gpumon.observability.query.Reading;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import dev.gpumon.observability.query.Usage;
import java.util.List;
import java.util.stream.Stream;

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
            Variable.uuids(SCOPE.raw(Metric.GPU_INFO, ""), "$__range"),
            Variable.step()),
        Dashboard.marks(SCOPE),
        List.of(
            new Section(
                "Nodes Overlay",
                Panel.stat(
                        "Node Status",
                        "Green is fully seen, and orange has a blind spot or a failed check. Red"
                            + " was scraped within this range, and is not now.",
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
                    SIGNALS.overlay(Reading.POWER, false))),
            diagnoses()));
  }

  private static Section diagnoses() {
    Usage usage = Usage.of(SCOPE);
    String all =
        Stream.of(Diagnosis.values())
            .map(
                each ->
                    "label_replace(label_replace(%s, \"pattern\", \"%s\", \"\", \"\"), \"advice\", \"%s\", \"\", \"\")"
                        .formatted(each.query(usage), each.pattern(), each.advice()))
            .collect(joining(" or "));
    var pods = new PodSignals(SCOPE);
    return new Section(
        "Diagnoses",
        Panel.table(
                "Current Diagnoses",
                "Patterns in the last half hour, by node and workload.",
                List.of(
                    Column.NODE,
                    Column.NAMESPACE,
                    new Column("workload", "Workload"),
                    new Column("pattern", "Pattern"),
                    new Column("advice", "What to check next")),
                new Signal("GPUs", Signal.COUNT, all))
            .orSays("No clear pattern, or under half an hour of data"),
        Panel.table(
                "Idle Allocated GPUs",
                "GPUs that a pod holds and that have been near zero for half an hour.",
                List.of(Column.NAMESPACE, Column.POD, Column.NODE),
                pods.heldOf("Idle GPUs", Diagnosis.idleThoughHeld(usage)))
            .orSays("None")
            .wide(12),
        Panel.table(
                "Allocated and Used GPU Hours",
                "Over the selected range. A shared card counts once: its use is divided by its"
                    + " pods' shares.",
                List.of(Column.NAMESPACE),
                pods.allocatedHours(),
                pods.usedHours())
            .orSays("No pod had a GPU")
            .wide(12));
  }
}
