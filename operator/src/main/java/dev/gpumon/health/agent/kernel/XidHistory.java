package dev.gpumon.health.agent.kernel;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.base.kube.Kube;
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
 * How often each card has had each XID. A new agent reads the log again from its start, and the
 * node's report tells it what was counted already. For one thread.
 */
public final class XidHistory {
  /** An XID often ends its job, so the pods of a moment ago count too. */
  static final Duration RECENT = Duration.ofMinutes(2);

  /** One that comes back after two reboots is the hardware's fault. */
  private static final int BOOTS_TO_REPLACE = 3;

  private final String bootId;
  private final Map<String, XidRecord> xids = new HashMap<>();
  private List<XidRecord> listed = List.of();

  XidHistory(String bootId) {
    this.bootId = bootId;
  }

  /** Worst and newest first. */
  List<XidRecord> listed() {
    return listed;
  }

  /** If the report comes late, the log has been counted already, as far back as it reaches. */
  void restore(List<XidRecord> records) {
    records.forEach(
        record ->
            xids.merge(
                key(
                    record.kind(),
                    record.code(),
                    record.gpuUuid(),
                    record.pciAddress(),
                    Xid.Action.of(record.action())),
                record,
                (ours, stored) ->
                    stored.count() >= ours.count() && stored.bootId().equals(bootId)
                        ? stored
                        : ours));
    list();
  }

  /** {@code seenUuid} is the card in that slot, if this boot has shown it. */
  XidRecord count(KernelLog.Repeated lines, @Nullable String seenUuid, List<GpuFault.HitPod> pods) {
    XidLine xid = lines.xid();
    String uuid =
        seenUuid != null
            ? seenUuid
            : listed.stream()
                .filter(
                    each ->
                        each.bootId().equals(bootId) && each.pciAddress().equals(xid.pciAddress()))
                .flatMap(each -> Stream.ofNullable(each.gpuUuid()))
                .findFirst()
                .orElse(null);
    String key = key(xid.kind(), xid.code(), uuid, xid.pciAddress(), xid.action());
    XidRecord before = xids.get(key);
    boolean sameBoot = before != null && before.bootId().equals(bootId);
    long more = lines.count();
    // A fall from the bus is logged in several lines.
    if (xid.code() == XidLine.FALLEN_OFF) {
      more =
          before != null
                  && sameBoot
                  && lines.last().time().isBefore(Instant.parse(before.lastSeen()).plus(RECENT))
              ? 0
              : 1;
    }
    // A slot whose card was never identified may have had another in each boot.
    boolean sameDevice = uuid != null || !xid.kind().equals("Xid");
    int boots =
        before == null || !sameDevice ? 1 : Math.max(1, before.boots() + (sameBoot ? 0 : 1));
    var record =
        new XidRecord(
            xid.kind(),
            xid.code(),
            xid.pciAddress(),
            uuid,
            (xid.action().needsRepair()
                        && xid.code() != XidLine.RECOVERY_CHANGED
                        && boots >= BOOTS_TO_REPLACE
                    ? Xid.Action.REPLACE
                    : xid.action())
                .id(),
            more + (before == null ? 0 : before.count()),
            Kube.timestamp(lines.last().time()),
            before != null && more == 0
                ? before.pods()
                : pods.stream()
                    .map(pod -> pod.namespace() + "/" + pod.name())
                    .limit(XidRecord.MAX_PODS)
                    .toList(),
            boots,
            bootId,
            lines.last().sequence());
    xids.put(key, record);
    list();
    return record;
  }

  /**
   * A person has mended what seemed to need a new card, so its boots are counted from the start.
   */
  void repaired(GpuFault fault) {
    if (fault.code() != null && Xid.Action.of(fault.action()) == Xid.Action.REPLACE) {
      xids.computeIfPresent(
          key(fault.cause(), fault.code(), fault.gpuUuid(), fault.pciAddress(), Xid.Action.REPLACE),
          (key, record) -> judgedAnew(record, Xid.Action.REPLACE));
      list();
    }
  }

  /** The same with no boot counted. */
  public static XidRecord judgedAnew(XidRecord xid, Xid.Action action) {
    return new XidRecord(
        xid.kind(),
        xid.code(),
        xid.pciAddress(),
        xid.gpuUuid(),
        action.id(),
        xid.count(),
        xid.lastSeen(),
        xid.pods(),
        0,
        xid.bootId(),
        xid.sequence());
  }

  /** Past the limit, the oldest of those that need no repair go first. */
  private void list() {
    listed =
        xids.values().stream()
            .sorted(
                Comparator.comparing(
                        (XidRecord record) -> Xid.Action.of(record.action()).needsRepair())
                    .thenComparing(XidRecord::lastSeen)
                    .thenComparing(XidRecord::sequence)
                    .reversed())
            .limit(NodeStatus.MAX_XIDS)
            .toList();
    xids.values().retainAll(listed);
  }

  /** Some codes come both harmless and not, and the one must not hide the other. */
  private static String key(
      String kind, int code, @Nullable String uuid, String address, Xid.Action action) {
    return kind + code + "@" + requireNonNullElse(uuid, address) + action.needsRepair();
  }
}
