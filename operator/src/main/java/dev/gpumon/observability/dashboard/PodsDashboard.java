package dev.gpumon.observability.dashboard;

import static dev.gpumon.observability.query.GpuReading.BAR1_TOTAL;
import static dev.gpumon.observability.query.GpuReading.BAR1_USED;
import static dev.gpumon.observability.query.GpuReading.MEMORY_TOTAL;
import static dev.gpumon.observability.query.GpuReading.MEMORY_USED;
import static dev.gpumon.observability.query.GpuReading.THROTTLE_MASK;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.query.CadvisorSignals;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.HolderSignals;
import dev.gpumon.observability.query.PodSignals;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;

/**
 * Defines the dashboard of the pods that have or use a GPU. It shows each pod's own figures first,
 * and then those of its GPUs.
 */
final class PodsDashboard {
  private static final Scope SCOPE = Variable.POD_SCOPE;
  private static final PodSignals PODS = new PodSignals(SCOPE);
  private static final Signal SM = PODS.utilization("Compute", Metric.CONTAINER_SM);
  private static final Signal COPYING = PODS.utilization("Memory traffic", Metric.CONTAINER_COPY);
  private static final Signal ENCODING = PODS.utilization("Encode", Metric.CONTAINER_ENCODER);
  private static final Signal DECODING = PODS.utilization("Decode", Metric.CONTAINER_DECODER);
  private static final Column SOURCE = Column.fixed("workload_kind", "Kind", 105);
  private static final HolderSignals HOLDERS = new HolderSignals(SCOPE);
  private static final String NO_POD = "No pod has or uses a GPU";
  private static final String ASSOCIATED = " (Associated with Pod)";

  private PodsDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-pods",
        "GPUs - Pods",
        "1h",
        List.of(
            Variable.CLUSTER,
            Variable.POOL,
            Variable.NODE,
            Variable.NAMESPACE,
            Variable.WORKLOAD,
            Variable.POD,
            Variable.GPU),
        Dashboard.gpuAnnotations(SCOPE),
        List.of(
            overview(),
            details(),
            ownGpuUse(),
            hostResources(),
            new Section(
                "GPU Utilization" + ASSOCIATED,
                GpuPanels.charts(PODS::ofDevice, GpuPanels.ENGINES)),
            new Section(
                "GPU Memory & BAR1" + ASSOCIATED,
                memoryDetails(),
                GpuPanels.chart(PODS::ofDevice, MEMORY_USED),
                Panel.lines(
                        "GPU Memory Used Percentage",
                        "Of the GPU or MIG instance, whoever uses it.",
                        PODS.deviceMemoryShare())
                    .withAxisLabel("of the whole GPU")
                    .ifEmpty(NO_POD),
                GpuPanels.chart(PODS::ofDevice, BAR1_USED),
                GpuPanels.constant(PODS::ofDevice, BAR1_TOTAL)),
            new Section(
                "GPU Profiling" + ASSOCIATED,
                GpuPanels.charts(PODS::ofDevice, GpuPanels.PROFILING)),
            new Section(
                "GPU Temperature & Energy" + ASSOCIATED,
                GpuPanels.heat(
                    PODS::ofDevice, PODS.onTheirCards(new GpuSignals(SCOPE).energyByCard()))),
            new Section(
                "GPU Clock" + ASSOCIATED,
                GpuPanels.charts(PODS::ofDevice, GpuPanels.CLOCKS, THROTTLE_MASK))));
  }

  private static Section overview() {
    Query illegal =
        SCOPE
            .select(Metric.PROCESS_INFO)
            .is("verdict", "illegal")
            .not("pod_name", "")
            .now()
            .group("pod_namespace,pod_name")
            .call("count");
    return new Section(
        "Overview",
        Panel.stat("GPUs Held", "A shared GPU counts by the part that is held.", HOLDERS.held())
            .ifEmpty("None, or no agent data")
            .withWidth(6),
        Panel.stat(
                "Utilization",
                "By the holders' own processes, averaged over their GPUs.",
                HOLDERS.meanUtilization())
            .ifEmpty("Not measured")
            .withWidth(6),
        Panel.count(
                "Idle GPUs",
                "Those on which their holder has been near zero for half an hour. From gpumon's"
                    + " recording rules.",
                "orange",
                Link.toTable("efficiency", EfficiencyDashboard.IDLE),
                HOLDERS.idleCount())
            .ifEmpty("The rules are not loaded")
            .withWidth(6),
        Panel.count(
                "Pods with No Grant",
                "Pods of these namespaces that use a GPU which they were not given.",
                "red",
                Link.toTable("nodes", NodesDashboard.ILLEGAL),
                new Signal(
                    "", Signal.COUNT, illegal.or(SCOPE.now(Metric.LAST_POLL).group("").zero())))
            .withWidth(6),
        Panel.table(
                "Ranks",
                "Each pod on each of its GPUs. The last column is how far its utilization is under"
                    + " the median of its workload, so a rank that lags comes first.",
                List.of(
                    Column.NAMESPACE,
                    Column.WORKLOAD,
                    Column.growing("pod_name", "Pod", 250),
                    Column.NODE,
                    Column.GPU),
                HOLDERS.ranks())
            .largestFirst("Behind by")
            .ifEmpty("No pod holds a GPU")
            .withHeight(8),
        Panel.lines(
                "Load of Each Rank",
                "Of the 16 that are least busy now.",
                HOLDERS.leastBusyHolders())
            .ifEmpty("No such pod, or not supported by this GPU (MIG, AMD)")
            .withFewPoints()
            .withHeight(6));
  }

  private static Section details() {
    return new Section(
        "Pods",
        Panel.table(
                "GPU Pod Details",
                "One row for each pod, from its own processes. A pod with no grant has the"
                    + " mode None.",
                List.of(
                    Column.NAMESPACE,
                    Column.POD,
                    Column.NODE,
                    SOURCE,
                    Column.growing("workload_name", "Workload", 110),
                    Column.MODE),
                PODS.rows(Scope.POD),
                PODS.gpus(),
                PODS.memoryUsed(),
                PODS.memoryAllocated(),
                PODS.computeAllocated(),
                SM,
                COPYING,
                ENCODING,
                DECODING)
            .ifEmpty(NO_POD)
            .withHeight(14));
  }

  private static Section ownGpuUse() {
    return new Section(
        "Pod Metrics (GPU Device)",
        Panel.lines(
                "Pods Used GPU Memory",
                "What the pod's own processes use, on all of its GPUs.",
                PodSignals.asLines(PODS.memoryUsed()))
            .ifEmpty(NO_POD),
        Panel.lines(
                "Pods GPU Memory Used Percentage",
                "Of the pod's grant. A time-sliced pod can pass 100%.",
                PodSignals.asLines(Signal.share("", PODS.memoryUsed(), PODS.memoryAllocated())))
            .withAxisLabel("of the pod's grant")
            .ifEmpty("No pod has a grant"),
        own("Pods GPU Memory Copy Utilization", COPYING),
        own("Pods Average SM Utilization", SM),
        own("Pods GPU Decode Utilization", DECODING),
        own("Pods GPU Encode Utilization", ENCODING));
  }

  private static Panel own(String title, Signal signal) {
    return Panel.lines(
            title,
            "By the pod's own processes, averaged over its GPUs.",
            PodSignals.asLines(signal))
        .ifEmpty("No such pod, or not supported by this GPU (MIG, AMD)");
  }

  private static Section hostResources() {
    var host =
        new CadvisorSignals(PODS, Variable.IN_CLUSTER + ",namespace=~\"$namespace\",pod=~\"$pod\"");
    String none = "No such pod, or cAdvisor is not scraped";
    return new Section(
        "Pod Metrics (Host Resource)",
        Panel.lines(
                "Memory Percent",
                "The working set against the sum of the containers' memory limits.",
                host.memoryShare())
            .withAxisLabel("of the host memory limit")
            .ifEmpty("No memory limit, or cAdvisor is not scraped"),
        Panel.lines(
                "Memory Usage",
                "The working set: memory that cannot be reclaimed at once.",
                host.memory())
            .ifEmpty(none),
        Panel.lines("CPU Usage By Cores", "CPU time per second.", host.cores()).ifEmpty(none),
        Panel.lines(
                "CPU Usage Percent",
                "Against the sum of the containers' CPU limits.",
                host.coresShare())
            .ifEmpty("No CPU limit, or cAdvisor is not scraped"),
        Panel.lines(
                "Network Bandwidth Usage",
                "Over the pod's interfaces. RDMA traffic is not counted.",
                host.network("receive"),
                host.network("transmit"))
            .ifEmpty(none),
        Panel.lines("Network Socket", "Open sockets.", host.sockets()).ifEmpty(none),
        Panel.lines(
                "File System", "Space used by the containers' writable layers.", host.fileSystem())
            .ifEmpty("cAdvisor does not report this under containerd"),
        Panel.lines("Process Number", "Processes in the pod's containers.", host.processes())
            .ifEmpty(none));
  }

  private static Panel memoryDetails() {
    Signal used =
        new Signal(
            MEMORY_USED.title(), Signal.BYTES, SCOPE.now(Metric.GPU_MEMORY_USED).max("UUID"));
    Signal total = MEMORY_TOTAL.byDevice(SCOPE.onAllNodes());
    return Panel.table(
            "GPU Memory Details",
            "One row for each GPU of each pod. The allocated share is the pod's; the rest is of the"
                + " whole GPU.",
            List.of(
                Column.NAMESPACE,
                Column.POD,
                Column.UUID,
                SOURCE,
                Column.MODEL,
                Column.fixed("driver_version", "Driver version", 100),
                Column.MODE),
            PODS.gpuRows(),
            PODS.allocatedShare(),
            PODS.ofWholeGpu(used),
            PODS.ofWholeGpu(Signal.share("Used share", used, total)),
            PODS.ofWholeGpu(total))
        .ifEmpty(NO_POD);
  }
}
