package dev.gpumon.health.agent.kernel;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.health.Xid;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Counts how often, and in how many boots, each device has had each XID, which is an error code of
 * NVIDIA's driver. A new agent reads the kernel log again from its start, so the node's report
 * stores what was counted. Not thread-safe.
 */
public final class XidHistory {
  /** Within this time, lines and polls count as part of the same incident as an XID. */
  static final Duration RECENT = Duration.ofMinutes(2);

  /** An XID that comes back after two reboots shows that the hardware is broken. */
  private static final int BOOTS_TO_REPLACE = 3;

  private static final Comparator<XidRecord> WORST_AND_NEWEST_FIRST =
      Comparator.comparing((XidRecord record) -> Xid.Action.of(record.action()).needsRepair())
          .thenComparing(XidRecord::lastSeen)
          .thenComparing(XidRecord::sequence)
          .reversed();

  private final String bootId;
  private final Map<String, XidRecord> byKey = new HashMap<>();
  private List<XidRecord> sorted = List.of();

  XidHistory(String bootId) {
    this.bootId = bootId;
  }

  /** Returns the records, worst and newest first. */
  List<XidRecord> records() {
    return sorted;
  }

  /**
   * Takes over an earlier agent's records. This agent may already have counted the same lines of
   * the log. So where both have a record, one of the two is kept, and they are never summed.
   */
  void restore(List<XidRecord> records) {
    for (XidRecord record : records) {
      byKey.merge(
          key(
              record.kind(),
              record.code(),
              record.gpuUuid(),
              record.pciAddress(),
              Xid.Action.of(record.action())),
          record,
          (own, stored) -> stored.count() >= own.count() && isOfThisBoot(stored) ? stored : own);
    }
    sortAndLimit();
  }

  /**
   * Counts new lines of one XID, and returns its updated record.
   *
   * @param uuidInSlot the card at the XID's address, if it was seen there in this boot
   */
  XidRecord count(
      KernelLog.RepeatedXid repeated,
      @Nullable String uuidInSlot,
      List<GpuFault.AffectedPod> pods) {
    XidLine xid = repeated.xid();
    String uuid = uuidInSlot != null ? uuidInSlot : uuidFromEarlierXid(xid.pciAddress());
    String key = key(xid.kind(), xid.code(), uuid, xid.pciAddress(), xid.action());
    XidRecord before = byKey.get(key);
    long added = countIncidents(repeated, before);
    int boots = countBoots(xid, uuid, before);
    var record =
        new XidRecord(
            xid.kind(),
            xid.code(),
            xid.pciAddress(),
            uuid,
            actionAfter(boots, xid).id(),
            before == null ? added : before.count() + added,
            Timestamps.format(repeated.last().time()),
            before != null && added == 0 ? before.pods() : podNames(pods),
            boots,
            bootId,
            repeated.last().sequence());
    byKey.put(key, record);
    sortAndLimit();
    return record;
  }

  private @Nullable String uuidFromEarlierXid(String pciAddress) {
    return sorted.stream()
        .filter(record -> isOfThisBoot(record) && record.pciAddress().equals(pciAddress))
        .flatMap(record -> Stream.ofNullable(record.gpuUuid()))
        .findFirst()
        .orElse(null);
  }

  /** Each line is one incident, except that the driver logs a fall off the bus in several lines. */
  private long countIncidents(KernelLog.RepeatedXid repeated, @Nullable XidRecord before) {
    if (repeated.xid().code() != XidLine.FALLEN_OFF_BUS) {
      return repeated.count();
    }
    boolean sameFall =
        before != null
            && isOfThisBoot(before)
            && repeated.last().time().isBefore(Instant.parse(before.lastSeen()).plus(RECENT));
    return sameFall ? 0 : 1;
  }

  private int countBoots(XidLine xid, @Nullable String uuid, @Nullable XidRecord before) {
    // A slot whose card was never identified may have had another card in each boot.
    boolean unidentifiedGpu = uuid == null && !xid.isOfSwitch();
    if (before == null || unidentifiedGpu) {
      return 1;
    }
    // A repair sets the boots to zero.
    return Math.max(1, isOfThisBoot(before) ? before.boots() : before.boots() + 1);
  }

  private static Xid.Action actionAfter(int boots, XidLine xid) {
    // A change of the recovery action follows other XIDs, so its repeats prove no broken card.
    boolean keepsComingBack =
        boots >= BOOTS_TO_REPLACE
            && xid.action().needsRepair()
            && xid.code() != XidLine.RECOVERY_CHANGED;
    return keepsComingBack ? Xid.Action.REPLACE : xid.action();
  }

  private static List<String> podNames(List<GpuFault.AffectedPod> pods) {
    return pods.stream()
        .map(pod -> pod.namespace() + "/" + pod.name())
        .limit(XidRecord.MAX_PODS)
        .toList();
  }

  /** When a person clears a fault that asked for a new card, that XID's count of boots restarts. */
  void onRepaired(GpuFault fault) {
    if (fault.code() != null && Xid.Action.of(fault.action()) == Xid.Action.REPLACE) {
      byKey.computeIfPresent(
          key(fault.cause(), fault.code(), fault.gpuUuid(), fault.pciAddress(), Xid.Action.REPLACE),
          (key, record) -> withBootsReset(record, Xid.Action.REPLACE));
      sortAndLimit();
    }
  }

  /** Returns a copy of the record with this action, and with no boot counted. */
  public static XidRecord withBootsReset(XidRecord xid, Xid.Action action) {
    return new XidRecord(
        xid.kind(),
        xid.code(),
        xid.pciAddress(),
        xid.gpuUuid(),
        action.id(),
        xid.count(),
        xid.lastSeen(),
        xid.pods(),
        /* boots= */ 0,
        xid.bootId(),
        xid.sequence());
  }

  /** Above the report's limit, the oldest records that need no repair are dropped first. */
  private void sortAndLimit() {
    sorted =
        byKey.values().stream().sorted(WORST_AND_NEWEST_FIRST).limit(NodeStatus.MAX_XIDS).toList();
    byKey.values().retainAll(sorted);
  }

  private boolean isOfThisBoot(XidRecord record) {
    return record.bootId().equals(bootId);
  }

  /** Some codes have a harmless and a serious form. They get two records, so neither is hidden. */
  private static String key(
      String kind, int code, @Nullable String uuid, String pciAddress, Xid.Action action) {
    return kind + code + "@" + requireNonNullElse(uuid, pciAddress) + action.needsRepair();
  }
}
