package dev.gpumon.health.cli.cards;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.health.cards.Reliability;
import dev.gpumon.health.cards.Reliability.Spell;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The cards and nodes that had incidents since some time, the worst first, and the fleet's rates.
 */
record CardRanking(List<Row> cards, List<Row> nodes, List<Rate> rates) {

  /**
   * One card, or one node with all that is in it.
   *
   * @param incidents newest first
   * @param shared how many of them many cards had together
   */
  record Row(List<Incident> incidents, long shared, double hoursLost, boolean held) {

    Incident latest() {
      return incidents.get(0);
    }

    String state() {
      if (held) {
        return "repeat offender";
      }
      if (incidents.stream().anyMatch(each -> each.end() == null)) {
        return "failing";
      }
      return Stream.ofNullable(latest().end())
              .anyMatch(end -> Set.of("Replaced", Incident.End.GONE).contains(end.how()))
          ? "removed"
          : "repaired";
    }

    private static Row sum(List<Row> rows) {
      return new Row(
          rows.stream()
              .flatMap(row -> row.incidents.stream())
              .sorted(Comparator.comparing(Incident::start).reversed())
              .toList(),
          rows.stream().mapToLong(Row::shared).sum(),
          rows.stream().mapToDouble(Row::hoursLost).sum(),
          rows.stream().anyMatch(Row::held));
    }
  }

  /** {@code by} is fleet, model or driver. */
  record Rate(String by, String name, Reliability figures) {}

  private static final Comparator<Row> WORST_FIRST =
      Comparator.comparing(Row::held)
          .thenComparingLong(row -> row.incidents().size() - row.shared())
          .thenComparingDouble(Row::hoursLost)
          .thenComparing(row -> row.latest().id())
          .reversed();

  static CardRanking of(
      List<CardRecord> records, Map<String, NodeStatus> reports, Instant since, Instant now) {
    List<Row> cards = new ArrayList<>();
    Map<String, List<Row>> byNode = new HashMap<>();
    Set<String> installed =
        reports.values().stream().flatMap(NodeStatus::cardUuids).collect(toSet());
    for (CardRecord record : records) {
      String heldFor =
          record.uuid() == null || installed.contains(record.uuid()) ? record.heldFor() : null;
      List<Row> recent =
          record.incidents().stream()
              .filter(each -> each.until(now).isAfter(since) || each.id().equals(heldFor))
              .map(
                  each ->
                      new Row(
                          List.of(each),
                          record.shared().contains(each.id()) ? 1 : 0,
                          hoursLost(each, since, now),
                          each.id().equals(heldFor)))
              .toList();
      recent.forEach(
          row -> byNode.computeIfAbsent(row.latest().node(), node -> new ArrayList<>()).add(row));
      if (record.uuid() != null && !recent.isEmpty()) {
        cards.add(Row.sum(recent));
      }
    }
    List<Row> nodes = byNode.values().stream().map(Row::sum).sorted(WORST_FIRST).toList();
    cards.sort(WORST_FIRST);
    return new CardRanking(cards, nodes, rates(nodes, reports, since, now));
  }

  /** An incident that began earlier gives the part of its hours that its time since then is. */
  private static double hoursLost(Incident incident, Instant since, Instant now) {
    double length = (double) Duration.between(incident.started(), incident.until(now)).toSeconds();
    double inside = (double) Math.max(0, Duration.between(since, incident.until(now)).toSeconds());
    return incident.hoursLost(now) * (inside < length ? inside / length : 1);
  }

  private static List<Rate> rates(
      List<Row> nodes, Map<String, NodeStatus> reports, Instant since, Instant now) {
    Map<String, List<Incident>> incidents =
        nodes.stream().collect(toMap(row -> row.latest().node(), Row::incidents));
    List<Spell> spells = new ArrayList<>();
    reports.forEach(
        (node, report) ->
            spells.addAll(
                Spell.of(
                    node,
                    requireNonNullElse(
                        requireNonNullElse(report.past(), HardwareHistory.NONE).drivers(),
                        List.of()),
                    since,
                    now)));
    List<Rate> rates =
        new ArrayList<>(List.of(new Rate("fleet", "all", Reliability.of(spells, incidents, now))));
    spells.stream()
        .collect(groupingBy(Spell::model, TreeMap::new, toList()))
        .forEach(
            (model, own) ->
                rates.add(new Rate("model", model, Reliability.of(own, incidents, now))));
    spells.stream()
        .collect(groupingBy(Spell::driver, TreeMap::new, toList()))
        .forEach(
            (driver, own) ->
                rates.add(new Rate("driver", driver, Reliability.of(own, incidents, now))));
    return rates;
  }
}
