package dev.gpumon.app.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.SampleFleet;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.ReportBuilder;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What gpumon status prints for a fleet with a busy, a broken and an unseen node. */
class StatusListingTest {
  private static final Instant NOW = Reports.NOW;
  private static final ClusterView VIEW = SampleFleet.VIEW;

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

  @ParameterizedTest
  @CsvSource({"true, 1", "false, 9"})
  void anInstallWithNoExporterAndNoPrometheusOperatorIsANormalOne(boolean gpm, int panels) {
    var card = new NodeStatus.GpuSummary(0, "GPU-0", "", "", 1, null, null, null, null, null, gpm);
    NodeStatus report = new ReportBuilder().set("gpus", List.of(card)).build();
    var resource =
        new StoredGpuMonitoring(
            Scene.yaml(
                """
                metadata: {generation: 1}
                status:
                  observedGeneration: 1
                  conditions:
                  - {type: ExporterConfigured, status: "False", reason: NoClusterPolicy}
                  - {type: MonitorsSelected, status: "False", reason: CrdMissing}
                  - {type: RulesSelected, status: Unknown, reason: CrdMissing}
                """));
    var fleet = new Fleet(List.of(new Fleet.Member("n", true, report, null)), 0);
    var listing =
        new StatusListing(
            new Diagnosis(
                new ClusterView(resource, fleet, Map.of("n", report), Map.of()),
                Optional.empty(),
                NOW));

    assertThat(CommandRun.printed(Format.TABLE, listing::print).out())
        .startsWith("Nothing is wrong.")
        .contains("Every alert works without one");
    assertThat(listing.document().offWithoutExporter().panels())
        .hasSize(panels)
        .contains("vGPU License Status");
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
