package dev.gpumon.app.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** What gpumon status prints for a fleet with a busy, a broken and an unseen node. */
class StatusListingTest {
  private static final Instant NOW = Reports.NOW;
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
                  NOW.minusSeconds(840).toString(),
                  "",
                  List.of())));
  private static final ClusterView VIEW =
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
                  new Fleet.Member(
                      "gpu-31",
                      true,
                      null,
                      "no Ready agent: it is Pending: "
                          + "insufficient memory ".repeat(8).strip())),
              0),
          Map.of("gpu-07", BUSY, "gpu-12", BROKEN, "gpu-31", BUSY),
          Map.of());

  private final Diagnosis diagnosis = new Diagnosis(VIEW, Optional.empty(), NOW);

  @Test
  void statusLeadsWithWhatIsWrongAndWhatToDo() {
    assertThat(diagnosis.problems())
        .extracting(Diagnosis.Problem::reason)
        .containsExactly("NodesUnhealthy", "BlindSpots", "IllegalProcesses", "ExemptionsExpired");
    assertThat(CommandRun.printed(Format.TABLE, new StatusListing(diagnosis)::print).out())
        .startsWith("Health checks fail on gpu-12. gpumon nodes --problems")
        .contains("Expired exemptions: old.");
  }

  @Test
  void jsonHasEveryFieldEvenBeforeTheOperatorWritesAStatus() throws IOException {
    String json = CommandRun.printed(Format.JSON, new StatusListing(diagnosis)::print).out();
    assertThat(Documents.JSON.readTree(json).fieldNames())
        .toIterable()
        .containsExactly(
            "problems",
            "operatorRunning",
            "nodes",
            "gpus",
            "illegalProcesses",
            "visibleDevices",
            "exporter",
            "version",
            "mode",
            "offWithoutExporter",
            "conditionsCurrent",
            "conditions");
  }
}
