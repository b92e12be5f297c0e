package dev.gpumon.fleet.cli;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import java.util.List;
import java.util.Map;

/**
 * A fleet of three nodes for the tests of listings: one is busy, one broken, and one has no agent.
 */
public final class SampleFleet {
  private static final NodeStatus BUSY =
      Reports.of(
          List.of(
              Reports.holder(0, "research", "train", 0, 0),
              Reports.holder(1, "vision", "notebook", 50, 1)),
          List.of(
              Reports.finding(1, "research", "vision/notebook-0"),
              Reports.finding(2, "research", null)),
          List.of());
  private static final NodeStatus BROKEN =
      Reports.of(
          List.of(),
          List.of(),
          List.of(
              new GpuFault(
                  "id",
                  "Xid",
                  79,
                  "Reboot",
                  "GPU-1",
                  1,
                  "",
                  "GPU 1 fell off the bus (XID 79). Reboot the node.",
                  Reports.NOW.minusSeconds(840).toString(),
                  "",
                  List.of())));
  private static final String NO_AGENT =
      "no Ready agent: it is Pending: " + "insufficient memory ".repeat(8).strip();

  public static final ClusterView VIEW =
      new ClusterView(
          new StoredGpuMonitoring(
              Scene.yaml(
                  """
                  spec:
                    illegalProcesses:
                      exemptions:
                      - {name: tools, pod: {namespace: tools, selector: {matchLabels: {app: profiler}}}, nodeSelector: {pool: debug}, reason: Agreed}
                      - {name: old, pod: {namespace: research}, expires: "2026-12-01T00:00:00Z"}
                  """)),
          new Fleet(
              List.of(
                  new Fleet.Member("gpu-07", true, BUSY, null),
                  new Fleet.Member("gpu-12", true, BROKEN, null),
                  new Fleet.Member("gpu-31", true, null, NO_AGENT)),
              0),
          Map.of("gpu-07", BUSY, "gpu-12", BROKEN, "gpu-31", BUSY),
          Map.of());

  private SampleFleet() {}
}
