package dev.gpumon.health.cards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.base.input.Documents;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Replays StepFun's InfiniteHBD trace, of 400 nodes and 348 days, through the cards' history. */
class FaultTraceTest {

  private static final Instant START = Instant.parse("2025-01-01T00:00:00Z");

  @Test
  void theRatesAreThoseOfTheTrace() throws IOException {
    Map<String, List<Incident>> byNode = new HashMap<>();
    replay("").forEach((node, record) -> byNode.put(node, record.incidents()));
    List<String> nodes = new ArrayList<>(byNode.keySet());
    IntStream.range(nodes.size(), 400).forEach(spared -> nodes.add("never-hit-" + spared));
    // Its first fault is on day 3, and its last on day 348.
    List<Reliability.Spell> spells =
        nodes.stream().map(node -> new Reliability.Spell(node, "", "", day(1), day(349))).toList();
    Reliability fleet = Reliability.of(spells, byNode, day(349));
    assertThat(fleet.incidents()).isEqualTo(584);
    assertThat(fleet.nodeDaysDown()).isCloseTo(3231.32, within(0.005));
    assertThat(fleet.perThousandNodeDays()).isCloseTo(4.20, within(0.005));
  }

  @ParameterizedTest
  @CsvSource({
    "'', 2, 7, 81, 5",
    "'', 2, 30, 105, 6",
    "'', 3, 30, 50, 5",
    "'', 5, 7, 4, 2",
    "GPU, 2, 7, 10, 0",
    "GPU, 2, 30, 21, 0",
    "GPU, 3, 30, 5, 0",
    "GPU, 5, 7, 0, 0"
  })
  void theRuleFlagsTheNodesThatWereCountedElsewhere(
      String faultClass, int limit, int days, int flagged, int spared) throws IOException {
    var rule = new RepeatRule(limit, Duration.ofDays(days), Set.of());
    Map<String, CardRecord> records = replay(faultClass);
    assertThat(flagged(rule, records)).isEqualTo(flagged);
    RepeatRule.newlyShared(digests(records))
        .forEach((node, ids) -> records.put(node, records.get(node).withShared(ids)));
    assertThat(flagged - flagged(rule, records)).isEqualTo(spared);
  }

  /** Nobody inspects a node here, so asking at the start finds every hold that would ever begin. */
  private static long flagged(RepeatRule rule, Map<String, CardRecord> records) {
    return digests(records).stream().filter(card -> rule.holdOf(card, START).isPresent()).count();
  }

  private static List<CardDigest> digests(Map<String, CardRecord> records) {
    return records.entrySet().stream()
        .map(each -> CardDigest.of(each.getKey(), each.getValue()))
        .toList();
  }

  private static Map<String, CardRecord> replay(String faultClass) throws IOException {
    Map<String, CardRecord> records = new HashMap<>();
    Map<String, Incident> open = new HashMap<>();
    for (JsonNode event :
        Documents.JSON.readTree(
            Reference.file("data/traces/infinitehbd_fault_trace.json").toFile())) {
      String node = event.get("node_id").asText();
      String cause = event.at("/fault_type/Desc").asText();
      Instant time = day(event.get("event_time").asDouble());
      if (faultClass.isEmpty() || event.at("/fault_type/Class").asText().equals(faultClass)) {
        Incident incident =
            event.get("event_type").asText().equals("fault_start")
                ? open.compute(
                    node + cause, (key, none) -> Incidents.of(node, null, cause, time, null))
                : open.remove(node + cause).withEnd(Incident.End.of(time, "Recovered", -1));
        records.put(node, records.getOrDefault(node, CardRecord.empty(null)).with(incident));
      }
    }
    return records;
  }

  private static Instant day(double day) {
    return START.plusSeconds(Math.round(day * 86_400));
  }
}
