package dev.gpumon.illegal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.terminal.Format;
import dev.gpumon.fleet.cli.SampleFleet;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reports;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What gpumon exemptions prints. */
class ExemptionListingTest {
  @Test
  void rulesAreInWordsAndACountOfAPartlySeenFleetSaysSo() {
    ExemptionListing listing = ExemptionListing.of(SampleFleet.VIEW, Reports.NOW);
    assertThat(CommandRun.printed(Format.TABLE, output -> listing.print(output, List.of())).out())
        .isEqualTo(
            """
            NAME    MATCHES   EXPIRES           COVERS
            tools   4+        never             Pods in namespace tools with app=profiler, on nodes with pool=debug. Reason: Agreed
            old     0+        expired 31d ago   Every pod in namespace research.
            """);
  }
}
