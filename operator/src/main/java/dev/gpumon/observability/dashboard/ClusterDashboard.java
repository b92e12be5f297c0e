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
import dev.gpumon.observability.query.CapacitySignals;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.ProblemSignals;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Selector;
import dev.gpumon.observability.query.Signal;
import java.util.List;

/** Defines the dashboard that says whether anything is wrong and where, and what is free. */
final class ClusterDashboard {

  private static final Scope SCOPE = Variable.NODE_SCOPE;
  private static final GpuSignals SIGNALS = new GpuSignals(SCOPE);
  private static final GpuPanels SHARED = new GpuPanels(SIGNALS);
  private static final ProblemSignals PROBLEMS = new ProblemSignals(SCOPE);
  private static final CapacitySignals CAPACITY = new CapacitySignals(SCOPE);
  private static final String BY_MODEL = "GPUs by Model";

  private ClusterDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-cluster",
        "GPUs - Cluster Dimension",
        "12h",
        List.of(Variable.CLUSTER, Variable.POOL, Variable.NODE),
        List.of(),
        List.of(overview(), totals(), details()));
  }

  private static Section overview() {
    Link problems = Link.toTable("cluster", GpuPanels.PROBLEMS);
    return new Section(
        "Overview",
        Panel.count(
            "Faults",
            "GPUs and nodes that need a reset, a reboot, an inspection or a new card.",
            "red",
            problems,
            PROBLEMS.faultCount()),
        Panel.count(
            "Degraded Nodes",
            "Nodes with a bad NVLink, PCIe link, fabric or InfiniBand port.",
            "orange",
            Link.toTable("hosts", HostDashboard.FAILED),
            PROBLEMS.degradedNodeCount()),
        SHARED.unseenNodes(),
        Panel.count(
                "Illegal GPU Processes",
                "Processes on a GPU that they have no grant for, on the nodes that are seen.",
                "red",
                Link.toTable("nodes", NodesDashboard.ILLEGAL),
                SIGNALS.illegalCount())
            .ifEmpty("Not monitored"),
        Panel.count(
                "Idle GPUs",
                "GPUs of the whole cluster that are held, and have done no work for five minutes."
                    + " The link lists those that have been idle for half an hour.",
                "orange",
                Link.toTable("efficiency", EfficiencyDashboard.IDLE),
                CAPACITY.gpus("", "idle", ""))
            .ifEmpty(GpuPanels.NO_OPERATOR),
        Panel.count(
                "Waiting Pods",
                "Pods of the whole cluster that wait for GPUs. gpumon why gives the reasons.",
                "orange",
                Link.toTable("cluster", BY_MODEL),
                CAPACITY.waitingPods(""))
            .ifEmpty(GpuPanels.NO_OPERATOR),
        SHARED.problems(PROBLEMS.unseenNodes()).withHeight(8),
        Panel.table(
                BY_MODEL,
                "For the whole cluster. Held GPUs are working or idle. A stranded GPU is free, but"
                    + " its node lacks the cores or memory for a pod.",
                List.of(Column.growing("model", "Model", 90)),
                CAPACITY.gpus("Working", "working", "model"),
                CAPACITY.gpus("Idle", "idle", "model"),
                CAPACITY.gpus("Free", "free", "model"),
                CAPACITY.gpus("Stranded", "stranded", "model"),
                CAPACITY.gpus("Out of service", "unavailable", "model"),
                CAPACITY.waitingPods("model"),
                CAPACITY.longestWait())
            .largestFirst("Working")
            .ifEmpty(GpuPanels.NO_OPERATOR)
            .withWidth(15)
            .withHeight(6),
        Panel.lines(
                "GPUs over Time",
                "The same states for all models together.",
                CAPACITY.gpus("Working", "working", ""),
                CAPACITY.gpus("Idle", "idle", ""),
                CAPACITY.gpus("Free", "free", ""),
                CAPACITY.gpus("Stranded", "stranded", ""),
                CAPACITY.gpus("Out of service", "unavailable", ""))
            .stacked()
            .ifEmpty(GpuPanels.NO_OPERATOR)
            .withWidth(9)
            .withHeight(6));
  }

  private static Section totals() {
    return new Section(
        "Totals",
        Panel.stat(
                "Total GPU Nodes",
                "Nodes whose agent was scraped in the last hour. Monitoring Coverage also counts"
                    + " those without one.",
                SIGNALS.nodeCount())
            .withWidth(6),
        SHARED.allocatedGpus().withWidth(6),
        SHARED.allocatedMemory().withWidth(6),
        SHARED.usedMemory().withWidth(6),
        SHARED.average("Average GPU Utilization", UTILIZATION).withWidth(6),
        SHARED.average(COPY.title(), COPY).withWidth(6),
        Panel.stat(
                "Monitoring Coverage",
                "All GPU nodes by how much of them is seen. gpumon status says what is missing.",
                SIGNALS.nodesSeen("Fully seen", "full"),
                SIGNALS.nodesSeen("Partly seen", "partial"),
                SIGNALS.nodesSeen("Not seen", "none"))
            .ifEmpty(GpuPanels.NO_OPERATOR)
            .withWidth(6),
        Panel.count(
                "Cordons",
                "Nodes that gpumon has cordoned, and broken ones that spec.health.maxCordoned has"
                    + " kept open.",
                "red",
                Link.toTable("cluster", GpuPanels.PROBLEMS),
                CAPACITY.cordons("Cordoned", "cordoned"),
                CAPACITY.cordons("Kept open", "held_back"))
            .ifEmpty("Cordons are off")
            .withWidth(6),
        Panel.lines(
                "Demand",
                "The GPUs that pods wait for, in the whole cluster.",
                CAPACITY.waitingGpus("model").named("{{model}}"))
            .ifEmpty(GpuPanels.NO_OPERATOR),
        Panel.table(
                "Firing Alerts",
                "Alerts of gpumon's that this Prometheus evaluates.",
                List.of(
                    Column.growing("alertname", "Alert", 200),
                    Column.fixed("severity", "Severity", 90)),
                new Signal(
                    "Firing",
                    Signal.COUNT,
                    Selector.of("ALERTS")
                        .like("alertname", "(Gpu|Slurm|BeeGfs).+")
                        .is("alertstate", "firing")
                        .now()
                        .by("count", "alertname,severity")))
            .smallestFirst("Severity")
            .ifEmpty("None, or the rules are not loaded")
            .withWidth(12)
            .withHeight(8));
  }

  private static Section details() {
    return new Section(
        "Details",
        SHARED
            .cards(
                "GPU Node Details",
                UTILIZATION,
                COPY,
                MEMORY_USED,
                MEMORY_ALLOCATED,
                MEMORY_TOTAL,
                POWER,
                TEMPERATURE,
                MEMORY_TEMPERATURE)
            .withHeight(14),
        SHARED.lastXid().withWidth(12).withHeight(8),
        Panel.timeline(
                "Illegal GPU Process History",
                "When each owner had illegal processes, by node and reason.",
                SIGNALS.illegalHistory())
            .ifEmpty("None on the nodes that were seen")
            .withWidth(12),
        Panel.table(
            "Node Settings",
            "Who gets a GPU on each node from NVIDIA_VISIBLE_DEVICES alone, what its dcgm-exporter"
                + " does, and whether its driver is being changed.",
            List.of(
                Column.NODE,
                Column.growing("to", "The variable grants GPUs to", 150),
                Column.growing("state", "Exporter", 120)),
            PROBLEMS.nodeStates()));
  }
}
