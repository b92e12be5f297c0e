package dev.gpumon.health.cli.cards;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.card.MemoryCounters;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.health.cards.ReturnCriterion;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One card, from its history and from the report of the node that has it now.
 *
 * @param record has no incident if the card has no GpuCard
 * @param node null if no node reports the card
 */
record CardView(
    CardRecord record, Incident.Hardware hardware, @Nullable String node, MemoryCounters memory) {

  /** Finds the card that has this UUID, serial or NODE/INDEX. */
  static CardView find(String id, List<CardRecord> records, Map<String, NodeStatus> reports) {
    Map<String, CardView> cards = byUuid(records, reports);
    List<CardView> found =
        id.contains("/")
            ? inSlot(id, cards.values())
            : cards.values().stream()
                .filter(
                    card ->
                        id.equalsIgnoreCase(card.hardware.uuid())
                            || id.equalsIgnoreCase(card.hardware.serial()))
                .toList();
    if (found.size() == 1) {
      return found.get(0);
    }
    String shown = Text.printable(id, 100);
    throw new BadInputException(
        found.isEmpty()
            ? "no card is known as '"
                + shown
                + "'. Give a UUID, a serial or NODE/INDEX; gpumon nodes NODE lists a node's cards"
            : "several GPUs are known as '"
                + shown
                + "'. Give a UUID: "
                + Text.some(
                    found.stream().map(card -> String.valueOf(card.hardware.uuid())).toList()));
  }

  private static Map<String, CardView> byUuid(
      List<CardRecord> records, Map<String, NodeStatus> reports) {
    Map<String, CardView> cards = new TreeMap<>();
    for (CardRecord record : records) {
      if (record.uuid() != null) {
        cards.put(
            record.uuid(),
            of(record, record.latest().hardware(), /* node= */ null, /* sramFlag= */ null));
      }
    }
    reports.forEach((node, report) -> report.gpus().forEach(gpu -> addInstalled(cards, node, gpu)));
    return cards;
  }

  /** A card that has stopped giving its serial keeps the identity that its last incident has. */
  private static void addInstalled(
      Map<String, CardView> cards, String node, NodeStatus.GpuSummary gpu) {
    CardView known = cards.get(gpu.uuid());
    CardRecord record = known == null ? CardRecord.empty(gpu.uuid()) : known.record;
    boolean serialIsStored =
        !record.incidents().isEmpty() && record.latest().hardware().serial() != null;
    if (gpu.serial() != null || !serialIsStored) {
      cards.put(gpu.uuid(), of(record, gpu.hardware(), node, gpu.sramThresholdExceeded()));
    }
  }

  /** Indexes shift when a GPU is lost, so one that is failing under this index comes first. */
  private static List<CardView> inSlot(String place, Collection<CardView> cards) {
    Predicate<CardView> failing =
        card ->
            card.record.incidents().stream()
                .anyMatch(each -> each.end() == null && CardColumns.place(each).equals(place));
    Predicate<CardView> present = card -> (card.node + "/" + card.hardware.index()).equals(place);
    Predicate<CardView> former =
        card ->
            card.record.incidents().stream()
                .anyMatch(each -> CardColumns.place(each).equals(place));
    return Stream.of(failing, present, former)
        .map(test -> cards.stream().filter(test).toList())
        .filter(found -> !found.isEmpty())
        .findFirst()
        .orElse(List.of());
  }

  private static CardView of(
      CardRecord record,
      Incident.Hardware hardware,
      @Nullable String node,
      @Nullable Boolean sramFlag) {
    Long flag = sramFlag == null ? null : (long) Boolean.compare(sramFlag, false);
    MemoryCounters memory =
        new MemoryCounters(null, null, null, null, null, /* sramThresholdExceeded= */ flag);
    for (Incident each : record.incidents()) {
      memory = memory.max(each.memory());
    }
    return new CardView(record, hardware, node, memory);
  }

  String title() {
    return hardware.model()
        + (hardware.serial() == null ? ", " + hardware.uuid() : ", serial " + hardware.serial());
  }

  Map<String, @Nullable String> identity() {
    Map<String, @Nullable String> facts = new LinkedHashMap<>();
    facts.put("UUID", hardware.uuid());
    facts.put("Part number", hardware.partNumber());
    facts.put("VBIOS", hardware.vbios());
    facts.put("Driver", hardware.driverVersion());
    facts.put(
        "Installed in",
        node == null ? "no node that reports it" : node + ", as GPU " + hardware.index());
    return facts;
  }

  Map<String, @Nullable String> counters() {
    Map<String, @Nullable String> facts = new LinkedHashMap<>();
    facts.put(
        "Uncorrectable errors in one boot", Objects.toString(memory.uncorrectableErrors(), null));
    facts.put(
        "Rows remapped after correctable errors",
        Objects.toString(memory.rowsRemappedCorrectable(), null));
    facts.put(
        "Rows remapped after uncorrectable errors",
        Objects.toString(memory.rowsRemappedUncorrectable(), null));
    facts.put("Retired pages", Objects.toString(memory.retiredPages(), null));
    return facts;
  }

  List<ReturnCriterion> criteria() {
    return ReturnCriterion.of(memory);
  }

  String verdict() {
    if (criteria().stream().anyMatch(each -> Objects.equals(each.met(), true))) {
      return "It meets NVIDIA's criteria for a return. NVIDIA's Field Diagnostic makes the final"
          + " decision.";
    }
    return "It is not known to meet NVIDIA's criteria for a return, which cover only memory."
        + " NVIDIA's Field Diagnostic can find other defects.";
  }

  double hoursLost(Instant now) {
    return record.incidents().stream().mapToDouble(each -> each.hoursLost(now)).sum();
  }
}
