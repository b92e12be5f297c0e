package dev.gpumon.health.operator.cards;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.health.cards.CardDigest;
import dev.gpumon.health.cards.RepeatRule;
import dev.gpumon.reconcile.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out which GpuCards one pass has to change, and how. Not thread-safe. */
final class CardChanges {

  private static final Duration RETENTION = Duration.ofDays(400);

  /** An incident in the state that its node reports. */
  record Filed(String node, String id, int hash) {}

  /** All that is to be done to one record. */
  static final class Change {
    @Nullable String uuid;
    final List<Filed> filed = new ArrayList<>();
    private final List<UnaryOperator<CardRecord>> steps = new ArrayList<>();

    CardRecord applyTo(CardRecord stored) {
      CardRecord record = stored;
      for (UnaryOperator<CardRecord> step : steps) {
        record = step.apply(record);
      }
      return record;
    }
  }

  /** By the record's name, the most urgent first. */
  final Map<String, Change> changes = new LinkedHashMap<>();

  private final Map<String, CardDigest> stored;
  private final Map<String, NodeStatus> reports;
  private final Snapshot snapshot;
  private final Instant now;
  private @Nullable CardClaims claims;

  CardChanges(List<CardDigest> cards, Snapshot snapshot, Instant now) {
    this.stored = cards.stream().collect(toMap(CardDigest::name, card -> card));
    this.snapshot = snapshot;
    this.reports = snapshot.reports().get();
    this.now = now;
  }

  private CardClaims claims() {
    if (claims == null) {
      claims = new CardClaims(reports, snapshot.currentReports());
    }
    return claims;
  }

  private Change add(String name, UnaryOperator<CardRecord> step) {
    Change change = changes.computeIfAbsent(name, unused -> new Change());
    change.steps.add(step);
    return change;
  }

  /**
   * Files the reports' incidents, except those that are done. Returns all that the reports have.
   */
  Set<Filed> fileIncidents(Set<Filed> done) {
    Set<Filed> all = new HashSet<>();
    reports.forEach(
        (node, report) -> {
          for (Incident incident : report.incidents()) {
            var filed = new Filed(node, incident.id(), incident.hashCode());
            all.add(filed);
            if (!done.contains(filed) && incident.node().equals(node)) {
              String uuid = cardFor(incident);
              Change change =
                  add(
                      uuid == null ? CardRecord.nameOfNode(node) : CardRecord.nameOfCard(uuid),
                      record -> record.with(incident));
              change.uuid = uuid;
              change.filed.add(filed);
            }
          }
        });
    return all;
  }

  /**
   * Returns the UUID to file the incident under, or null for its node's record. An incident of a
   * card that another node has also goes into the node's record.
   */
  private @Nullable String cardFor(Incident incident) {
    String uuid = incident.hardware().uuid();
    if (uuid == null || isIn(CardRecord.nameOfNode(incident.node()), incident)) {
      return null;
    }
    return isIn(CardRecord.nameOfCard(uuid), incident) || maySpeakFor(incident.node(), uuid)
        ? uuid
        : null;
  }

  private boolean isIn(String name, Incident incident) {
    return Stream.ofNullable(stored.get(name))
        .flatMap(card -> card.entries().stream())
        .anyMatch(each -> each.id().equals(incident.id()) && each.node().equals(incident.node()));
  }

  /** Ends the holds that a person has cleared on the node that has the card. */
  void fileInspections() {
    Map<String, CardDigest> held = new HashMap<>();
    stored.values().stream()
        .filter(card -> card.heldFor() != null)
        .forEach(card -> held.put(CardRecord.HOLD_PREFIX + card.heldFor(), card));
    reports.forEach(
        (node, report) -> {
          for (HardwareHistory.Repair repair :
              requireNonNullElse(report.past(), HardwareHistory.NONE).repairs()) {
            repair.cleared().stream()
                .flatMap(id -> Stream.ofNullable(held.get(id)))
                .filter(card -> maySpeakFor(node, card))
                .forEach(
                    card -> {
                      var inspection =
                          new CardRecord.Inspection(
                              requireNonNull(card.heldFor()),
                              repair.time(),
                              repair.by(),
                              repair.note());
                      add(card.name(), record -> record.with(inspection));
                    });
          }
        });
  }

  private boolean maySpeakFor(String node, CardDigest card) {
    return card.uuid() == null
        ? card.name().equals(CardRecord.nameOfNode(node))
        : maySpeakFor(node, card.uuid());
  }

  /** If no node reports a card, only the node where it last failed may change its record. */
  private boolean maySpeakFor(String node, String uuid) {
    return claims()
        .ownerOf(uuid)
        .or(
            () ->
                Optional.ofNullable(stored.get(CardRecord.nameOfCard(uuid))).map(CardDigest::node))
        .orElse(node)
        .equals(node);
  }

  /** Whether it is a repeat offender that is still in the cluster. */
  boolean isHeldInCluster(CardDigest card) {
    return card.heldFor() != null
        && (card.uuid() == null
            ? reports.containsKey(card.node())
            : claims().ownerOf(card.uuid()).isPresent());
  }

  /**
   * Marks the incidents that many cards had together. Then it applies the rule to every record that
   * changes in this pass, and to every record whose hold is out of date.
   */
  void judge(RepeatRule rule) {
    RepeatRule.newlyShared(stored.values())
        .forEach((name, ids) -> add(name, record -> record.withShared(ids)));
    stored.values().stream()
        .filter(card -> !Objects.equals(card.heldFor(), rule.holdOf(card, now).orElse(null)))
        .forEach(card -> add(card.name(), record -> record));
    changes.forEach(
        (name, change) ->
            change.steps.add(
                record ->
                    record.withHold(rule.holdOf(CardDigest.of(name, record), now).orElse(null))));
  }

  /** Ends the incidents whose end no agent will see. */
  void endAbandoned(Set<String> nodes) {
    for (CardDigest card : stored.values()) {
      for (CardDigest.Entry entry : card.entries()) {
        if (entry.open() && (!nodes.contains(entry.node()) || hasLeft(card, entry))) {
          add(card.name(), record -> endAsGone(record, entry.id()));
        }
      }
    }
  }

  private CardRecord endAsGone(CardRecord record, String incident) {
    Incident.End gone = Incident.End.of(now, Incident.End.GONE, /* lastRecord= */ -1);
    return record.incident(incident).map(open -> record.with(open.withEnd(gone))).orElse(record);
  }

  /** Whether the card was taken out of its node while the node had no report. */
  private boolean hasLeft(CardDigest card, CardDigest.Entry entry) {
    NodeStatus report = reports.get(entry.node());
    if (card.uuid() == null || report == null || report.gpus().isEmpty()) {
      return false;
    }
    return report.incidents().stream().noneMatch(each -> each.id().equals(entry.id()))
        && !claims().mayHave(entry.node(), card.uuid());
  }

  /**
   * Drops what is too old, and then the records for which there is no room. A repeat offender that
   * is still installed keeps all of its history.
   */
  void prune(long maxCharacters) {
    Instant oldest = now.minus(RETENTION);
    for (CardDigest card : stored.values()) {
      if (!isHeldInCluster(card)
          && card.entries().stream()
              .anyMatch(each -> !each.open() && each.start() < oldest.getEpochSecond())) {
        add(
            card.name(),
            record ->
                record.withIncidents(
                    record.incidents().stream()
                        .filter(each -> each.end() == null || !each.started().isBefore(oldest))
                        .toList()));
      }
    }
    excess(maxCharacters)
        .forEach(card -> add(card.name(), record -> record.withIncidents(List.of())));
  }

  /**
   * Picks records of the node whose records take the most room, so that one node cannot push out
   * the history of the others.
   */
  private List<CardDigest> excess(long maxCharacters) {
    long over = characters(stored.values()) - maxCharacters;
    List<CardDigest> dispensable =
        over <= 0
            ? List.of()
            : stored.values().stream()
                .filter(
                    card ->
                        !isHeldInCluster(card)
                            && card.entries().stream().noneMatch(CardDigest.Entry::open))
                .toList();
    if (dispensable.isEmpty()) {
      return List.of();
    }
    List<CardDigest> largest =
        Collections.max(
            dispensable.stream().collect(groupingBy(CardDigest::node)).values(),
            Comparator.comparingLong(CardChanges::characters));
    List<CardDigest> excess = new ArrayList<>();
    largest.stream()
        .sorted(Comparator.comparingLong(card -> card.entries().get(0).start()))
        .limit(Math.max(1, largest.size() / 2))
        .takeWhile(card -> characters(excess) < over)
        .forEach(excess::add);
    return excess;
  }

  private static long characters(Collection<CardDigest> cards) {
    return cards.stream().mapToLong(CardDigest::characters).sum();
  }
}
