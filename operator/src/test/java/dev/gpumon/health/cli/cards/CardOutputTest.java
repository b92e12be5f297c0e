package dev.gpumon.health.cli.cards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.card.MemoryCounters;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.health.cards.Incidents;
import dev.gpumon.health.cards.ReturnCriterion;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.ReportBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What the commands make of the cards' records. */
class CardOutputTest {

  private static final Instant NOW = Instant.parse("2026-12-01T00:00:00Z");

  @Test
  void eachDriverGetsItsOwnDaysAndIncidents() {
    var drivers =
        List.of(
            new HardwareHistory.Driver("590", "H100", ago(10).toString()),
            new HardwareHistory.Driver("580", "H100", ago(100).toString()));
    NodeStatus report =
        new ReportBuilder()
            .set("past", new HardwareHistory(List.of(), List.of(), List.of(), List.of(), drivers))
            .build();
    CardRanking ranking =
        CardRanking.of(
            List.of(
                card("a", "GPU-1", 2),
                card("a", "GPU-2", 2, 5, 20, 40),
                card("deleted", "GPU-3", 1)),
            Map.of("a", report),
            ago(30),
            NOW);
    assertThat(ranking.cards().get(0).latest().hardware().uuid()).isEqualTo("GPU-2");
    assertThat(ranking.nodes())
        .extracting(
            row -> row.latest().node() + " " + row.incidents().size() + " " + row.hoursLost())
        .containsExactly("a 4 96.0", "deleted 1 24.0");
    assertThat(ranking.rates())
        .extracting(
            rate ->
                rate.name()
                    + " "
                    + rate.figures().incidents()
                    + " "
                    + rate.figures().perThousandNodeDays())
        .containsExactly("all 3 100.0", "H100 3 100.0", "580 1 50.0", "590 2 200.0");
  }

  @Test
  void aCardIsFoundByUuidSerialOrSlotAndTheSlotsPresentCardComesFirst() {
    List<CardRecord> records = List.of(card("a", "GPU-old", 5), card("b", "GPU-gone", 5));
    Map<String, NodeStatus> reports =
        Map.of(
            "a",
            new ReportBuilder()
                .set(
                    "gpus",
                    List.of(
                        Map.of("index", 0, "uuid", "GPU-new", "serial", "twin"),
                        Map.of("index", 1, "uuid", "GPU-other", "serial", "twin")))
                .build());
    assertThat(
            Stream.of("gpu-OLD", "S-GPU-old", "a/0", "b/0")
                .map(id -> CardView.find(id, records, reports).hardware().uuid()))
        .containsExactly("GPU-old", "GPU-old", "GPU-new", "GPU-gone");
    assertThatThrownBy(() -> CardView.find("twin", records, reports))
        .hasMessageContaining("Give a UUID: GPU-new, GPU-other");
    assertThatThrownBy(() -> CardView.find("a/9", records, reports))
        .hasMessageContaining("no card is known as 'a/9'");
  }

  @Test
  void theVendorsPageNamesNoPersonAndSaysWhatIsNotKnown() {
    Incident plain = card("a", "GPU-a", 1).latest();
    var cleared =
        new Incident(
            plain.id(),
            "<a>",
            plain.start(),
            "boot",
            plain.hardware(),
            plain.symptoms(),
            1,
            plain.loss(),
            new MemoryCounters(2L, 0L, 9L, null, 1L, 0L),
            new Incident.End(
                NOW.toString(), Incident.End.CLEARED, "admin", "killed vision's job", -1));
    CardView card =
        CardView.find("GPU-a", List.of(CardRecord.empty("GPU-a").with(cleared)), Map.of());
    assertThat(card.criteria())
        .extracting(ReturnCriterion::answer)
        .containsExactly("yes", "no", "not reported");
    assertThat(CommandRun.printed(Format.HTML, new CardPage(card, NOW)::print).out())
        .contains("This card has had 1 incident since", "It meets NVIDIA", "692-2G520", "&lt;a&gt;")
        .doesNotContain("admin", "vision", "<a>");
  }

  private static CardRecord card(String node, String uuid, int... daysAgo) {
    CardRecord record = CardRecord.empty(uuid);
    for (int days : daysAgo) {
      record = record.with(Incidents.of(node, uuid, "Xid", ago(days), ago(days - 1)));
    }
    return record;
  }

  private static Instant ago(int days) {
    return NOW.minus(Duration.ofDays(days));
  }
}
