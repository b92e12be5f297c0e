package dev.gpumon.observability;

import static dev.gpumon.observability.Panel.stat;
import static dev.gpumon.observability.Panel.table;
import static dev.gpumon.observability.Panel.timeline;
import static dev.gpumon.observability.Signals.average;
import static dev.gpumon.observability.Signals.nodesSeen;
import static dev.gpumon.observability.Signals.shareOfMemory;

import dev.gpumon.observability.Panel.Column;
import java.util.List;

/** The dashboards that we ship. */
public final class Dashboards {
  /** A dashboard, ready for Grafana. Links and bookmarks rely on its uid. */
  public record Dashboard(String uid, String json) {}

  private static final Column NODE = new Column("node", "Node");
  private static final Column GPU = new Column("gpu", "GPU");

  public static final List<Dashboard> ALL = List.of(cluster());

  private Dashboards() {}

  private static Dashboard cluster() {
    return GrafanaJson.dashboard(
        "gpumon-cluster",
        "GPUs - Cluster Dimension",
        "Overview",
        List.of(
            stat(
                "Total GPU Nodes",
                "Nodes whose agent is scraped. Monitoring Coverage also counts those without one.",
                Signals.NODE_COUNT),
            stat(
                "Allocated GPUs",
                "GPUs granted to containers, and all GPUs. A shared GPU counts by the part that is"
                    + " granted.",
                Signals.GPUS_ALLOCATED,
                Signals.GPU_COUNT),
            stat(
                "Allocated GPU Memory",
                "Granted memory as a share of all GPU memory.",
                shareOfMemory(Signals.MEMORY_ALLOCATED)),
            stat(
                "Used GPU Memory",
                "Memory in use as a share of all GPU memory.",
                shareOfMemory(Signals.MEMORY_USED)),
            stat(
                "Average GPU Utilization",
                "Share of time with a kernel running, averaged over GPUs.",
                average(Signals.UTILIZATION)),
            stat(
                "GPU Memory Copy Utilization",
                "Share of time spent reading or writing memory, averaged over GPUs.",
                average(Signals.COPY_UTILIZATION)),
            stat(
                    "Illegal GPU Processes",
                    "Processes on a GPU that they have no grant for. It counts only the nodes that"
                        + " are seen.",
                    Signals.ILLEGAL_COUNT)
                .redAboveZero()
                .orSays("Not monitored")
                .wide(8),
            stat(
                    "Monitoring Coverage",
                    "All GPU nodes by how much of them is seen. kubectl get gpunodereports says"
                        + " what is missing.",
                    nodesSeen("Fully seen", "full"),
                    nodesSeen("Partly seen", "partial"),
                    nodesSeen("Not seen", "none"))
                .orSays("No operator data")
                .wide(16),
            table(
                "GPU Node Details",
                "One row for each GPU.",
                List.of(NODE, GPU),
                Signals.UTILIZATION,
                Signals.COPY_UTILIZATION,
                Signals.MEMORY_USED,
                Signals.MEMORY_ALLOCATED,
                Signals.MEMORY_TOTAL,
                Signals.POWER,
                Signals.TEMPERATURE,
                Signals.MEMORY_TEMPERATURE),
            table(
                    "Last XID Error",
                    "The last XID of each GPU, and how long ago that code first showed within a"
                        + " day. An exporter restart clears it.",
                    List.of(
                        new Column("err_code", "Code"),
                        new Column("err_msg", "Meaning"),
                        NODE,
                        GPU),
                    Signals.XID_AGE)
                .orSays("No exporter data")
                .wide(12),
            timeline(
                    "Illegal GPU Process History",
                    "When each owner had illegal processes, by node and reason.",
                    Signals.ILLEGAL_HISTORY)
                .orSays("None on the nodes that were seen")
                .wide(12)));
  }
}
