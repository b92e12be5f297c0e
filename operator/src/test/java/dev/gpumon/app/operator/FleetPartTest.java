package dev.gpumon.app.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.testing.Reports;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FleetPartTest {
  private final SnapshotBuilder cluster = new SnapshotBuilder();

  @Test
  void aFullySeenFleetWithNoFindingIsClean() {
    cluster.reporting("a", SnapshotBuilder.cleanReport());

    assertThat(conditions())
        .containsExactly(
            "GpuNodesFound true Found",
            "FullCoverage true AllSeen",
            "IllegalProcesses false NoneFound",
            "NodesHealthy true NoneFailed");
  }

  @Test
  void aNodeWithNoAgentIsMissingCoverageAndNotClean() {
    cluster.reporting("a", SnapshotBuilder.cleanReport()).gpuNode("b", NodeMarks.NONE);

    assertThat(conditions())
        .contains(
            "FullCoverage false BlindSpots",
            "IllegalProcesses null CoverageIncomplete",
            "NodesHealthy null CoverageIncomplete");
    assertThat(run().samples())
        .contains(
            new PartReport.Sample(Metric.NODES, List.of("none"), 1),
            new PartReport.Sample(Metric.SILENT_NODES, List.of(), 1));
  }

  @Test
  void aFindingCountsOnlyWhileItsAgentIsReady() {
    cluster.reporting(
        "a", Reports.of(List.of(), List.of(Reports.finding(0, "ml", null)), List.of()));
    assertThat(conditions()).contains("IllegalProcesses true Found");

    cluster.agentNotReady("a");
    assertThat(conditions()).contains("IllegalProcesses null CoverageIncomplete");
  }

  @Test
  void aNodeWhoseDriverIsInMaintenanceIsNotCountedAsSilent() {
    var labels =
        Map.of(
            "nvidia.com/gpu.present",
            "true",
            "nvidia.com/gpu.deploy.dcgm",
            "paused-for-driver-upgrade");
    cluster.node("a", labels, /* ready= */ true, NodeMarks.NONE);

    assertThat(run().samples()).contains(new PartReport.Sample(Metric.SILENT_NODES, List.of(), 0));
  }

  @Test
  void aClusterWithNoGpuNodeIsNotCalledClean() {
    assertThat(conditions())
        .contains("GpuNodesFound false NoGpuNodes", "IllegalProcesses null CoverageIncomplete");
  }

  @Test
  void reportsThatCannotBeReadFailThePartForTheSameCause() {
    Snapshot snapshot = cluster.buildWithFailedReports("no watch");

    assertThat(Result.of(() -> new FleetPart().run(snapshot)))
        .isEqualTo(new Result.Failed<>("no watch"));
  }

  private PartReport run() {
    return new FleetPart().run(cluster.build());
  }

  private List<String> conditions() {
    return run().conditions().stream()
        .map(each -> each.type() + " " + each.status() + " " + each.reason())
        .toList();
  }
}
