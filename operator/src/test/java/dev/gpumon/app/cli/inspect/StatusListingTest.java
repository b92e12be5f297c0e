package dev.gpumon.app.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.SampleFleet;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reports;
import java.io.IOException;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;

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
