package dev.gpumon.observability.dashboard;

import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.State;
import dev.gpumon.observability.query.GpuReading;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.HolderSignals;
import dev.gpumon.observability.query.Scope;
import java.util.List;

/** Defines the dashboard that says who wastes the most, why, and what to do. */
final class EfficiencyDashboard {

  static final String IDLE = "Idle Allocated GPUs";

  private static final Scope SCOPE = Variable.GPU_SCOPE;
  private static final GpuSignals SIGNALS = new GpuSignals(SCOPE);
  private static final HolderSignals HOLDERS = new HolderSignals(SCOPE);
  private static final Column PATTERN = Column.growing("pattern", "Pattern", 250);
  private static final Column ADVICE = Column.growing("advice", "What to check next", 600);

  private EfficiencyDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-efficiency",
        "GPUs - Efficiency",
        "1h",
        List.of(Variable.CLUSTER, Variable.POOL, Variable.NODE, Variable.GPU),
        Dashboard.gpuAnnotations(SCOPE),
        List.of(waste(), diagnoses(), nodesOverlay()));
  }

  private static Section waste() {
    return new Section(
        "Waste",
        Panel.table(
                "Who Wastes the Most",
                "The GPUs that each workload left unused in the last half hour, of those that it"
                    + " kept under 70% busy. From gpumon's recording rules.",
                List.of(Column.NAMESPACE, Column.WORKLOAD, PATTERN, ADVICE),
                HOLDERS.waste())
            .largestFirst("Unused GPUs")
            .ifEmpty("Nobody whose work is measured"),
        Panel.table(
                "Allocated and Used GPU Hours",
                "Over the selected range and all of the nodes' GPUs, from the agents' counters."
                    + " Idle is no work for five minutes or more, and underused is the rest of a"
                    + " working holder's share. Unmeasured time has no utilization figure. gpumon"
                    + " usage has the exact bill.",
                List.of(Column.NAMESPACE),
                SIGNALS.hours("Used", "used"),
                SIGNALS.hours("Underused", "underused"),
                SIGNALS.hours("Idle", "idle"),
                SIGNALS.hours("Not measured", "unmeasured"))
            .withTotal("Allocated")
            .largestFirst("Idle")
            .ifEmpty("No hours are counted in this range")
            .withWidth(12)
            .withHeight(8),
        Panel.table(
                IDLE,
                "GPUs that a pod or Slurm job holds, and on which its own processes have been near"
                    + " zero for half an hour. From gpumon's recording rules.",
                List.of(
                    Column.NAMESPACE,
                    Column.WORKLOAD,
                    Column.growing("pod_name", "Pod", 130),
                    Column.NODE),
                HOLDERS.idleRows())
            .largestFirst("Idle GPUs")
            .ifEmpty("None")
            .withWidth(12)
            .withHeight(8));
  }

  private static Section diagnoses() {
    return new Section(
        "Diagnoses and Energy",
        Panel.table(
                "Current Diagnoses",
                "Patterns in the last half hour, by node and workload, from gpumon's recording"
                    + " rules. Healthy work is left out.",
                List.of(
                    Column.NODE,
                    Column.NAMESPACE,
                    Column.WORKLOAD,
                    PATTERN,
                    Column.growing("advice", ADVICE.heading(), 450)),
                HOLDERS.diagnoses())
            .largestFirst("GPUs")
            .ifEmpty("No clear pattern of waste, or under half an hour of data")
            .withHeight(12),
        Panel.table(
                "Energy by Namespace",
                "The cards' energy in the selected range, split by the shares held.",
                List.of(Column.NAMESPACE),
                SIGNALS.kilowattHours())
            .largestFirst("kWh"));
  }

  private static Section nodesOverlay() {
    return new Section(
        "Nodes Overlay",
        Panel.stat(
                "Node Status",
                "Green is fully seen. Orange has a blind spot, a failed check or an illegal"
                    + " process. Red was scraped within this range, and is not now.",
                SIGNALS.nodeStatus())
            .withStates(new State("●", "red"), new State("●", "orange"), new State("●", "green"))
            .withWidth(24)
            .withHeight(5),
        overlay(
            "GPU Utilization", "Averaged over each node's GPUs.", GpuReading.UTILIZATION, "avg"),
        overlay("GPU Memory Used", "Summed over each node's GPUs.", GpuReading.MEMORY_USED, "sum"),
        overlay(
            "GPU Temperature", "The hottest of each node's GPUs.", GpuReading.TEMPERATURE, "max"),
        overlay("Power Draw", "Averaged over each node's GPUs.", GpuReading.POWER, "avg"));
  }

  private static Panel overlay(
      String title, String description, GpuReading reading, String aggregation) {
    return Panel.lines(title, description, SIGNALS.overlay(reading, aggregation)).withFewPoints();
  }
}
