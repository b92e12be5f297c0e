package dev.gpumon.holders.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.SampleFleet;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reports;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What gpumon top prints. */
class TopListingTest {
  private static final ReadScope FLEET = new ReadScope.WholeFleet(SampleFleet.VIEW);
  private static final TopView VIEW =
      TopView.of(FLEET, null)
          .withFigures(
              new LiveReader.Answers<>(
                  Map.of(
                      "gpu-07",
                      List.of(new LiveFigures.HolderUse("uid-train/GPU-0", 0.97, 71L << 30))),
                  List.of()));

  @Test
  void everyHolderAndIntruderIsListedAndTheTotalsAddUp() {
    assertThat(byHolder(VIEW, Format.TABLE))
        .isEqualTo(
            """
            NODE     GPU   MODEL   HOLDER                HELD   UTIL   MEMORY    IDLE   INTRUDERS
            gpu-07   0     H100    research/Job/train    3d     97%    71/80Gi   -      -
            gpu-07   1     H100    vision/Job/notebook   3d     -      -/80Gi    2d     1
            gpu-07   2     H100    -                     -      -      -         -      1
            12 GPUs: 2 held (1 idle), 4 free, 1 misused, 1 unhealthy, 4 unseen
            """);
  }

  @Test
  void idleKeepsOnlyHoldersThatWereIdleForThatLong() {
    assertThat(VIEW.idleFor(Duration.ofHours(50), Reports.NOW).rows())
        .extracting(TopRow::gpuIndex)
        .containsExactly(1);
    assertThat(VIEW.idleFor(Duration.ofHours(51), Reports.NOW).rows()).isEmpty();
  }

  @Test
  void aNamespaceShowsOnlyItsOwnHoldersAndSum() {
    assertThat(byHolder(TopView.of(FLEET, "vision"), Format.TABLE))
        .doesNotContain("research")
        .endsWith("GPUs listed: 1 (1 idle)\n");
  }

  @Test
  void aSumLacksTheFiguresThatOneOfItsHoldersLacks() {
    var listing = new TopListing(VIEW, TopGrouping.NAMESPACE, null, Map.of(), Reports.NOW);
    assertThat(CommandRun.printed(Format.CSV, listing::print).out().lines())
        .containsExactly(
            "namespace,heldGpus,idleGpus,utilization,usedMemoryBytes,memoryBytes,intruders",
            "research,1.0,0.0,0.97,76235669504,85899345920,0",
            "vision,1.0,1.0,,,85899345920,1");
  }

  @Test
  void longNamesFitTheWidthAndWideCutsNothing() {
    String name = "x".repeat(200);
    var view =
        new TopView(
            List.of(TopRow.ofHolder(name, Reports.holder(0, "ml", name, 0, 0))), null, List.of());
    assertThat(byHolder(view, Format.TABLE).lines()).allMatch(line -> line.length() <= Table.WIDTH);
    assertThat(byHolder(view, Format.WIDE)).contains("ml/Job/" + name);
  }

  private static String byHolder(TopView view, Format format) {
    var listing = new TopListing(view, TopGrouping.HOLDER, null, Map.of(), Reports.NOW);
    return CommandRun.printed(format, listing::print).out();
  }

  @Test
  void holdersAreGroupedByWorkloadTeamOrNodeAndSorted() {
    assertThat(grouped(TopGrouping.WORKLOAD, TopOrder.IDLE))
        .startsWith(
            """
            NAMESPACE   WORKLOAD       GPUS   UTIL   MEMORY    IDLE   INTRUDERS
            vision      Job/notebook   1      -      -/80Gi    1      1
            research    Job/train      1      97%    71/80Gi   -      -
            """);
    assertThat(grouped(TopGrouping.TEAM, null)).containsPattern("\nlab +2 ").hasLineCount(3);
    // The second intruder is on a free GPU.
    assertThat(grouped(TopGrouping.NODE, null)).containsPattern("\ngpu-07 +2 .* 1 +2\n");
    assertThat(grouped(TopGrouping.HOLDER, TopOrder.IDLE)).containsSubsequence("notebook", "train");
    assertThat(grouped(TopGrouping.HOLDER, TopOrder.MEMORY))
        .containsSubsequence("train", "notebook");
  }

  private static String grouped(TopGrouping by, TopOrder order) {
    var listing =
        new TopListing(VIEW, by, order, Map.of("research", "lab", "vision", "lab"), Reports.NOW);
    return CommandRun.printed(Format.TABLE, listing::print).out();
  }
}
