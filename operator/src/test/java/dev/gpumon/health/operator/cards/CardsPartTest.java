package dev.gpumon.health.operator.cards;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.health.cards.CardDigest;
import dev.gpumon.health.cards.Incidents;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.testing.ReportBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the operator makes of many nodes' incidents. */
class CardsPartTest {

  private final ManualClock clock = new ManualClock();
  private final MemoryCardStore store = new MemoryCardStore();
  private final SnapshotBuilder cluster = new SnapshotBuilder();
  private CardsPart part = new CardsPart(store, 1 << 20, clock);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {}                   | Xid    | 29 10 0  | true
          {}                   | Xid    | 31 10 0  | false
          {}                   | Xid    | 50 45 40 | false
          {repeatLimit: 2}     | Xid    | 10 0     | true
          {repeatLimit: 0}     | Xid    | 2 1 0    | false
          {}                   | NvLink | 2 1 0    | false
          {cordonOn: [NvLink]} | NvLink | 2 1 0    | true
          """)
  void repeatsAreCountedInThirtyDays(String health, String cause, String daysAgo, boolean held) {
    cluster.spec("{health: " + health + "}");
    report(
        "a",
        "GPU-a",
        Stream.of(daysAgo.split(" "))
            .map(days -> ended("a", "GPU-a", cause, Integer.parseInt(days)))
            .toList());
    PartReport report = run();
    assertThat(store.records.get("gpu-a").heldFor() != null).isEqualTo(held);
    assertThat(report.samples())
        .filteredOn(sample -> sample.metric() == Metric.REPEAT_OFFENDER)
        .hasSize(held ? 1 : 0);
  }

  @Test
  void theFirstCardOfABadRolloutIsLetGoOnceOthersFailLikeIt() {
    report(
        "a",
        "GPU-a",
        IntStream.range(0, 3).mapToObj(days -> ended("a", "GPU-a", "Xid", days)).toList());
    for (int other = 0; other < 4; other++) {
      run();
      assertThat(store.records.get("gpu-a").heldFor()).isNotNull();
      clock.advance(Duration.ofMinutes(10));
      report("n" + other, "GPU-" + other, List.of(ended("n" + other, "GPU-" + other, "Xid", 0)));
    }
    run();
    assertThat(store.records.get("gpu-a").heldFor()).isNull();
    assertThat(store.records.values()).allMatch(record -> record.shared().size() == 1);
  }

  @Test
  void oneNodesCardsThatKeepFailingTogetherAreHeld() {
    report(
        "a",
        "GPU-0",
        IntStream.range(0, 24)
            .mapToObj(each -> ended("a", "GPU-" + each % 8, "Xid", each / 8))
            .toList());
    run();
    assertThat(store.records.values()).hasSize(8).allMatch(record -> record.heldFor() != null);
  }

  @Test
  void aCardTakesItsHistoryFromASilentNodeAndOneThatIsOutIsNoOtherNodesToAccuse() {
    report(
        "old",
        "GPU-a",
        List.of(ended("old", "GPU-a", "Xid", 5), ended("old", "GPU-out", "Xid", 5)));
    run();
    cluster.agentNotReady("old");
    report(
        "new",
        "GPU-a",
        List.of(ended("new", "GPU-a", "Xid", 0), ended("new", "GPU-out", "Xid", 0)));
    run();
    assertThat(store.records.get("gpu-a").incidents()).hasSize(2);
    assertThat(store.records.get("gpu-out").incidents()).hasSize(1);
  }

  @Test
  void aNodeCanNeitherAccuseNorClearAnotherNodesCard() {
    report(
        "owner",
        "GPU-a",
        IntStream.range(0, 3).mapToObj(days -> ended("owner", "GPU-a", "Xid", days)).toList());
    run();
    CardRecord before = store.records.get("gpu-a");
    var repair =
        new HardwareHistory.Repair(
            "id",
            clock.instant().toString(),
            "",
            List.of(CardRecord.HOLD_PREFIX + before.heldFor()),
            "forger");
    List<Incident> forged =
        List.of(
            ended("forger", "GPU-A", "Lie", 0),
            ended("owner", "GPU-a", "Lie", 0),
            ended("owner", null, "Lie", 0));
    cluster.reporting(
        "forger",
        new ReportBuilder()
            .set("gpus", List.of(Map.of("index", 0, "uuid", "GPU-a")))
            .set(
                "past",
                new HardwareHistory(List.of(), List.of(), List.of(repair), forged, List.of()))
            .build());
    run();
    assertThat(store.records)
        .containsOnlyKeys("gpu-a", "node.forger")
        .containsEntry("gpu-a", before);
  }

  @Test
  void anIncidentEndsWithItsNodeAndGoesAfterFourHundredDays() {
    store.update(
        "gpu-a",
        "GPU-a",
        record -> record.with(Incidents.of("deleted", "GPU-a", "Xid", clock.instant(), null)));
    run();
    assertThat(store.records.get("gpu-a").latest().end().how()).isEqualTo("Gone");
    clock.advance(Duration.ofDays(399));
    run();
    assertThat(store.records).hasSize(1);
    clock.advance(Duration.ofDays(2));
    run();
    assertThat(store.records).isEmpty();
  }

  @Test
  void neitherAFlappingLinkNorAFloodingNodePushesOutAnotherHistory() {
    part = new CardsPart(store, 60_000, clock);
    report("a", "GPU-a", List.of(ended("a", "GPU-a", "Xid", 300)));
    for (int round = 0; round < 60; round++) {
      run();
      report("a", "GPU-a", List.of(ended("a", "GPU-a", "NvLink", 0)));
      report("flood", "GPU-f", List.of(ended("flood", "GPU-made-up-" + round, "Xid", 0)));
    }
    run();
    assertThat(store.records.get("gpu-a").incidents())
        .hasSize(CardRecord.MAX_INCIDENTS)
        .last()
        .matches(each -> each.link().isEmpty());
    assertThat(store.digests().orElseThrow().stream().mapToInt(CardDigest::characters).sum())
        .isBetween(50_000, 60_000);
  }

  @Test
  void anOlderBackupAddsWhatIsMissingAndUndoesNoRepair() {
    Incident open = Incidents.of("a", "GPU-a", "Xid", clock.instant(), null);
    CardRecord saved =
        CardRecord.empty("GPU-a")
            .with(ended("a", "GPU-a", "Xid", 9))
            .with(open)
            .withHold(open.id());
    CardRecord present =
        CardRecord.empty("GPU-a")
            .with(ended("a", "GPU-a", "Xid", 0))
            .with(new CardRecord.Inspection(open.id(), "", "admin", ""));
    CardRecord sum = present.plus(saved);
    assertThat(sum.incidents()).hasSize(2).allMatch(Incident::settled);
    assertThat(sum.heldFor()).isNull();
    assertThat(CardRecord.empty("GPU-a").plus(saved)).isEqualTo(saved);
  }

  private Incident ended(String node, String uuid, String cause, int daysAgo) {
    Instant start = clock.instant().minus(Duration.ofDays(daysAgo));
    return Incidents.of(node, uuid, cause, start, start);
  }

  private void report(String node, String uuid, List<Incident> incidents) {
    cluster.reporting(
        node,
        new ReportBuilder()
            .set("gpus", List.of(Map.of("index", 0, "uuid", uuid)))
            .set("past", new HardwareHistory(List.of(), List.of(), List.of(), incidents, List.of()))
            .build());
  }

  private PartReport run() {
    PartReport last = null;
    for (int pass = 0; pass < 3; pass++) {
      clock.advanceSeconds(1);
      last = part.run(cluster.build());
    }
    return last;
  }
}
