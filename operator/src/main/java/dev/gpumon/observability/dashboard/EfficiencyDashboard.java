package dev.gpumon.observability.dashboard;

import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.Column;
import dev.gpumon.observability.dashboard.Panel.State;
import dev.gpumon.observability.query.Diagnosis;
import dev.gpumon.observability.query.GpuReading;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import dev.gpumon.observability.query.UsageSeries;
import java.util.List;

/** Defines the dashboard that compares nodes with each other, and shows where GPUs are wasted. */
final class EfficiencyDashboard {
  private static final Scope SCOPE = Variable.GPU_SCOPE;
  private static final GpuSignals SIGNALS = new GpuSignals(SCOPE);

  private EfficiencyDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-efficiency",
        "GPUs - Efficiency",
        "1h",
        List.of(Variable.CLUSTER, Variable.POOL, Variable.NODE, Variable.GPU),
        Dashboard.gpuAnnotations(SCOPE),
        List.of(nodesOverlay(), diagnoses()));
  }

  private static Section nodesOverlay() {
    return new Section(
        "Nodes Overlay",
        Panel.stat(
                "Node Status",
                "Green is fully seen, and orange has a blind spot or a failed check. Red"
                    + " was scraped within this range, and is not now.",
                SIGNALS.nodeStatus())
            .withStates(new State("●", "red"), new State("●", "orange"), new State("●", "green"))
            .withWidth(24),
        Panel.lines(
                "GPU Utilization",
                "Averaged over each node's GPUs.",
                SIGNALS.overlay(GpuReading.UTILIZATION, "avg"))
            .withFewPoints(),
        Panel.lines(
                "GPU Memory Used",
                "Summed over each node's GPUs.",
                SIGNALS.overlay(GpuReading.MEMORY_USED, "sum"))
            .withFewPoints(),
        Panel.lines(
                "GPU Temperature",
                "Averaged over each node's GPUs.",
                SIGNALS.overlay(GpuReading.TEMPERATURE, "avg"))
            .withFewPoints(),
        Panel.lines(
                "Power Draw",
                "Averaged over each node's GPUs.",
                SIGNALS.overlay(GpuReading.POWER, "avg"))
            .withFewPoints());
  }

  private static Section diagnoses() {
    Query diagnosed = Diagnosis.RECORDED.now().max(Diagnosis.WORKLOAD + ",pattern,advice");
    Query idle =
        UsageSeries.IDLE_SHARES
            .series()
            .where(SCOPE.gpu())
            .now()
            .max(Scope.POD + ",workload," + Scope.DEVICE)
            .sum(Scope.POD + ",workload");
    var workload = new Column("workload", "Workload");
    return new Section(
        "Diagnoses",
        Panel.table(
                "Current Diagnoses",
                "Patterns in the last half hour, by node and workload, from gpumon's recording"
                    + " rules.",
                List.of(
                    Column.NODE,
                    Column.NAMESPACE,
                    workload,
                    new Column("pattern", "Pattern"),
                    new Column("advice", "What to check next")),
                new Signal(
                    "GPUs", Signal.COUNT, Diagnosis.orNoRules(SCOPE.onNodes(diagnosed), "pattern")))
            .ifEmpty("No clear pattern, or under half an hour of data"),
        Panel.table(
                "Idle Allocated GPUs",
                "GPUs that a pod or Slurm job holds, and on which its own processes have been near"
                    + " zero for half an hour. From gpumon's recording rules.",
                List.of(Column.NAMESPACE, workload, Column.POD, Column.NODE),
                new Signal(
                    "Idle GPUs",
                    Signal.COUNT,
                    Diagnosis.orNoRules(SCOPE.onNodes(idle), "workload")))
            .ifEmpty("None")
            .withWidth(12),
        Panel.table(
                "Allocated and Used GPU Hours",
                "Over the selected range and all of the nodes' GPUs, from the agents' counters."
                    + " Idle is no work for five minutes or more, and underused is the rest of a"
                    + " working holder's share. Unmeasured time has no utilization figure. gpumon"
                    + " usage has the exact bill.",
                List.of(Column.NAMESPACE),
                SIGNALS.hours("Allocated", ""),
                SIGNALS.hours("Used", "used"),
                SIGNALS.hours("Underused", "underused"),
                SIGNALS.hours("Idle", "idle"),
                SIGNALS.hours("Unmeasured", "unmeasured"))
            .ifEmpty("No pod had a GPU")
            .withWidth(12));
  }
}
