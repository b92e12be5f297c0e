package dev.gpumon.health.agent.faults;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.health.Xid;
import dev.gpumon.health.cards.CardDigest;
import dev.gpumon.health.cards.RepeatRule;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the GpuCards mean for this node's {@link Faults}.
 *
 * @param cards those that the node has, or has lost
 * @param cleared the ids of the faults that a person has lately cleared, of which the operator may
 *     not know yet
 */
public record StoredHistory(
    String node, List<CardRecord> records, List<HardwareHistory.Card> cards, Set<String> cleared) {

  boolean hasEnded(ActiveFault active) {
    return records.stream()
        .flatMap(record -> record.incidents().stream())
        .filter(each -> each.node().equals(node) && each.settled())
        .anyMatch(each -> isPartOf(active, each));
  }

  /**
   * A fault that is read from the kernel log again may get another id, so its record decides too.
   */
  private static boolean isPartOf(ActiveFault active, Incident incident) {
    Incident.End end = requireNonNull(incident.end());
    boolean loggedBefore =
        incident.bootId().equals(active.fault.bootId()) && active.sequence <= end.lastRecord();
    boolean wasCleared = end.how().equals(Incident.End.CLEARED);
    return incident.symptoms().stream()
        .anyMatch(
            each ->
                (loggedBefore && each.key().equals(Faults.key(active.fault)))
                    || (wasCleared && each.faultId().equals(active.fault.id())));
  }

  /** The faults of the repeat offenders that are in this node. */
  Stream<GpuFault> holds() {
    return records.stream()
        .flatMap(
            record ->
                record.incident(record.heldFor()).flatMap(last -> hold(record, last)).stream())
        .filter(hold -> !cleared.contains(hold.id()));
  }

  private Optional<GpuFault> hold(CardRecord record, Incident last) {
    Optional<FaultyDevice> device =
        record.uuid() == null
            ? Optional.of(FaultyDevice.UNIDENTIFIED)
            : cards.stream()
                .filter(card -> card.uuid().equals(record.uuid()))
                .findFirst()
                .map(card -> new FaultyDevice(card.uuid(), card.index(), card.pciAddress()));
    int count = RepeatRule.repeatsUpTo(CardDigest.of("", record), last.id());
    return device.map(
        held ->
            new GpuFault(
                CardRecord.HOLD_PREFIX + last.id(),
                FaultCause.RepeatOffender.name(),
                /* code= */ null,
                Xid.Action.INSPECT.id(),
                held.uuid(),
                held.index(),
                held.pciAddress(),
                "%s has failed %d times in 30 days. Have it inspected, and then run gpumon clear."
                    .formatted(held.index() == null ? "The node" : "GPU " + held.index(), count),
                last.start(),
                last.bootId(),
                List.of()));
  }
}
