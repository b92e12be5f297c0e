package dev.gpumon.health.agent.kernel;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.health.agent.CardHistory;
import dev.gpumon.health.agent.faults.AffectedPods;
import dev.gpumon.health.agent.faults.Faults;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Processes, once in each poll, what {@link KernelLog} has read. It counts XIDs, raises and ends
 * their faults, and keeps the kernel's recent errors for the check KernelErrors. Not thread-safe.
 */
public final class KernelEvents {
  private final KernelLog log;
  private final String bootId;
  private final XidHistory history;
  private final CardHistory cards;
  private final Faults faults;
  private final Deque<KernelLog.Line> errors = new ArrayDeque<>();

  /** The last line of each XID that needs a repair, by its code and PCI address. */
  private final Map<String, String> lines = new HashMap<>();

  private @Nullable NodeView previousView;
  private Instant blindUntil = Instant.MIN;

  public KernelEvents(KernelLog log, String bootId, CardHistory cards, Faults faults) {
    this.log = log;
    this.bootId = bootId;
    this.history = new XidHistory(bootId);
    this.cards = cards;
    this.faults = faults;
  }

  /** Sets an action that runs on the log's thread as soon as an XID needs a repair. */
  public void onFault(Runnable action) {
    log.onFault(action);
  }

  /**
   * Takes over the XIDs that an earlier agent counted. Returns the number of the last record of
   * this boot's log that it counted, or -1.
   */
  public long restore(List<XidRecord> records) {
    long lastCounted = lastRecordOf(records);
    history.restore(records);
    log.skipXidsUpTo(lastCounted);
    return lastCounted;
  }

  public void update(NodeView view, HealthSettings settings) {
    KernelLog.Batch batch = log.drain(text -> isIgnored(text, settings));
    batch.xids().forEach(repeated -> process(repeated, view));
    errors.addAll(batch.errors());
    while (errors.size() > KernelLog.MAX_ERRORS) {
      errors.removeFirst();
    }
    if (batch.dropped()) {
      blindUntil = view.time().plus(settings.kernelErrorWindow());
    }
    previousView = view;
  }

  /** Returns the XIDs so far, worst and newest first. */
  public List<XidRecord> xids() {
    return history.records();
  }

  /** The driver's own line for a fault, if this agent has read one. */
  public @Nullable String lineOf(GpuFault fault) {
    return lines.get(fault.code() + "@" + fault.pciAddress());
  }

  /** The number of the last XID in this boot's log, or -1. */
  public long lastRecord() {
    return lastRecordOf(history.records());
  }

  private long lastRecordOf(List<XidRecord> records) {
    return records.stream()
        .filter(record -> record.bootId().equals(bootId))
        .mapToLong(XidRecord::sequence)
        .max()
        .orElse(-1);
  }

  /** Takes note that a person has cleared this fault. */
  public void onRepaired(GpuFault fault) {
    history.onRepaired(fault);
  }

  public long countErrorsSince(Instant since, HealthSettings settings) {
    return errors.stream()
        .filter(line -> line.time().isAfter(since) && !isIgnored(line.text(), settings))
        .count();
  }

  /** Returns a message for the report if records of the log were lost recently. */
  public Optional<String> blindSpot(Instant now) {
    return now.isBefore(blindUntil)
        ? Optional.of(
            "the kernel dropped records of its log before they were read, so an XID may have been"
                + " missed")
        : Optional.empty();
  }

  /** Returns why an XID or an error may have been missed. Then a check must not pass. */
  public Optional<String> whyIncomplete(Instant now) {
    return Optional.ofNullable(log.readError()).or(() -> blindSpot(now));
  }

  private static boolean isIgnored(String text, HealthSettings settings) {
    // RdmaPorts causes this one, when it first reads the counters of a port that the firmware owns.
    boolean refusedCounterRead = text.startsWith("mlx5") && text.contains("ACCESS_REG");
    // A container that exceeds its own memory limit says nothing about the node's health.
    boolean containerOutOfMemory = text.startsWith("Memory cgroup out of memory:");
    return refusedCounterRead
        || containerOutOfMemory
        || settings.ignoredKernelErrors().stream().anyMatch(text::contains);
  }

  private void process(KernelLog.RepeatedXid repeated, NodeView view) {
    XidLine xid = repeated.xid();
    Optional<HardwareHistory.Card> card = cards.inSlot(xid.pciAddress());
    String uuid = card.map(HardwareHistory.Card::uuid).orElse(null);
    List<GpuFault.AffectedPod> pods = affectedPods(repeated, uuid, view);
    XidRecord record = history.count(repeated, uuid, pods);
    if (xid.resolves() != XidLine.Resolves.NOTHING) {
      faults.onRecovery(xid, record.gpuUuid(), record.sequence());
    } else if (xid.action().needsRepair()) {
      Integer index = card.map(HardwareHistory.Card::index).orElse(null);
      lines.put(
          xid.code() + "@" + xid.pciAddress(), XidLine.withoutProcess(repeated.last().text()));
      faults.raiseXid(record, index, pods, view.time());
    }
  }

  private List<GpuFault.AffectedPod> affectedPods(
      KernelLog.RepeatedXid repeated, @Nullable String uuid, NodeView view) {
    // The pods that run now say nothing about an old XID.
    if (repeated.last().time().isBefore(view.time().minus(XidHistory.RECENT))) {
      return List.of();
    }
    // An XID often ends its job, so the pods of the previous poll count too.
    List<NodeView> views = Stream.concat(Stream.ofNullable(previousView), Stream.of(view)).toList();
    // An NVSwitch serves every GPU of the node.
    if (repeated.xid().isOfSwitch()) {
      return AffectedPods.of(AffectedPods.on(device -> true, views));
    }
    if (uuid == null) {
      return List.of();
    }
    return AffectedPods.of(
        repeated.origins().stream().flatMap(origin -> podsAt(origin, repeated.xid(), uuid, views)));
  }

  /** The PID counts only if the driver has listed it on this GPU. */
  private static Stream<PodFacts> podsAt(
      XidOrigin origin, XidLine xid, String uuid, List<NodeView> views) {
    var device = new Device(uuid, origin.gpuInstance(), null);
    List<JudgedProcess> blamed =
        views.stream()
            .flatMap(each -> each.processes().stream())
            .filter(each -> Objects.equals(origin.pid(), each.process().pid()))
            .filter(each -> device.overlaps(each.process().device()))
            .toList();
    return xid.hitsOneProcess() && !blamed.isEmpty()
        ? blamed.stream().flatMap(each -> Stream.ofNullable(each.pod()))
        : AffectedPods.on(device::overlaps, views);
  }
}
