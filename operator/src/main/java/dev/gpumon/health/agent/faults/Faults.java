package dev.gpumon.health.agent.faults;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.health.Xid;
import dev.gpumon.health.Xid.Action;
import dev.gpumon.health.agent.kernel.XidHistory;
import dev.gpumon.health.agent.kernel.XidLine;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.workloads.SourceState;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.PodFacts;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The node's active faults. A fault is a problem that needs a reset, a reboot or a new card, and
 * the operator may cordon the node for it. A {@link Symptom} raises one. It ends when {@link
 * RepairEvidence} finds it repaired, when the driver logs a recovery, or when a person clears it.
 * Not thread-safe.
 */
public final class Faults {
  /** If an XID is this old when gpumon is first installed, the GPU may have been reset long ago. */
  private static final Duration OLD_XID = Duration.ofDays(1);

  /** Of faults that need the same action, an XID comes first, and then the oldest. */
  private static final Comparator<GpuFault> WORST_FIRST =
      Comparator.comparing((GpuFault fault) -> Action.of(fault.action()))
          .reversed()
          .thenComparing(fault -> fault.code() == null)
          .thenComparing(GpuFault::firstSeen)
          .thenComparing(GpuFault::id);

  /**
   * One time that a symptom was seen.
   *
   * @param id goes into a new fault's id, so that a fault that comes back gets another
   */
  private record Occurrence(Instant time, String id, List<GpuFault.AffectedPod> pods) {
    static Occurrence inPoll(NodeView view, List<GpuFault.AffectedPod> pods) {
      return new Occurrence(view.time(), view.time().toString(), pods);
    }
  }

  private final String bootId;
  private final Path sys;
  private final Map<String, ActiveFault> byKey = new HashMap<>();

  /** The keys of the faults that the driver reported in the last poll. */
  private final Set<String> reportedByDriver = new HashSet<>();

  /** The last record of each recovery in the kernel log, for a report that is restored late. */
  private final Map<XidLine, Long> recoveries = new HashMap<>();

  /** Whether an agent that tracks faults ran on this node before this one. */
  private boolean hadAgent;

  private List<GpuFault> sorted = List.of();

  public Faults(String bootId, Path sys) {
    this.bootId = bootId;
    this.sys = sys;
  }

  /** Returns the faults as of the last {@link #update} or {@link #clear}, worst first. */
  public List<GpuFault> active() {
    return sorted;
  }

  /**
   * Takes over the faults of an earlier agent. This agent may have read the kernel log already. Up
   * to the record {@code lastCounted} the report is right, since it also knows what was repaired.
   */
  public void restore(NodeStatus report, long lastCounted) {
    byKey.values().removeIf(active -> active.sequence <= lastCounted);
    if (report.faults() == null) {
      restoreFromXids(report);
    } else {
      hadAgent = true;
      restoreFaults(report.faults(), lastCounted);
    }
  }

  private void restoreFaults(List<GpuFault> storedFaults, long lastCounted) {
    Map<String, ActiveFault> foundSince = Map.copyOf(byKey);
    storedFaults.forEach(fault -> byKey.put(key(fault), new ActiveFault(fault)));
    recoveries.forEach(
        (line, sequence) -> {
          if (sequence > lastCounted) {
            endXidsResolvedBy(line, null);
          }
        });
    // A stored fault of this boot is the same fault, and keeps its id.
    foundSince.forEach(
        (key, found) ->
            byKey.merge(
                key, found, (stored, unused) -> isOfThisBoot(stored.fault) ? stored : found));
  }

  /**
   * Reads the report of an earlier release, which stored only XIDs. That release counted boots by
   * slot, and took any change of the recovery action for a reset. So each action is decided again.
   */
  private void restoreFromXids(NodeStatus report) {
    for (XidRecord xid : requireNonNullElse(report.xids(), List.<XidRecord>of())) {
      Action action = xid.kind().equals(Xid.GPU_KIND) ? Xid.of(xid.code()).action() : Action.REBOOT;
      boolean serious = Action.of(xid.action()).needsRepair() && action.needsRepair();
      boolean outlastsReboot = action == Action.REPLACE && xid.gpuUuid() != null;
      if (serious && (xid.bootId().equals(bootId) || outlastsReboot)) {
        Integer index =
            report.gpus().stream()
                .filter(gpu -> gpu.uuid().equals(xid.gpuUuid()))
                .map(NodeStatus.GpuSummary::index)
                .findFirst()
                .orElse(null);
        raiseXid(XidHistory.withBootsReset(xid, action), index, List.of(), Instant.now());
      }
    }
  }

  /** Raises the fault for an XID that needs a repair. */
  public void raiseXid(
      XidRecord xid, @Nullable Integer index, List<GpuFault.AffectedPod> pods, Instant now) {
    Instant logged = Instant.parse(xid.lastSeen());
    ActiveFault raised =
        raise(
            Symptom.ofXid(xid),
            new FaultyDevice(xid.gpuUuid(), index, xid.pciAddress()),
            new Occurrence(logged, String.valueOf(xid.sequence()), pods));
    raised.sequence = xid.sequence();
    raised.mayHaveBeenReset = !hadAgent && logged.plus(OLD_XID).isBefore(now);
  }

  /** Takes a record of the kernel log in which the driver says that a GPU has recovered. */
  public void onRecovery(XidLine line, @Nullable String uuid, long sequence) {
    recoveries.put(line, sequence);
    endXidsResolvedBy(line, uuid);
  }

  private void endXidsResolvedBy(XidLine line, @Nullable String uuid) {
    endXids(new FaultyDevice(uuid, null, line.pciAddress()), line.resolves());
  }

  /** An XID that needs a new card is not ended by any recovery. */
  private void endXids(FaultyDevice device, XidLine.Resolves which) {
    byKey
        .values()
        .removeIf(
            active ->
                FaultCause.Xid.isCauseOf(active.fault)
                    && which.includes(requireNonNullElse(active.fault.code(), 0))
                    && !active.needs(Action.REPLACE)
                    && device.has(active.fault));
  }

  /**
   * Ends the faults with these ids, at a person's request, and returns them. A fault that the
   * driver still reports stays.
   */
  public List<GpuFault> clear(List<String> ids) {
    List<GpuFault> cleared =
        byKey.values().stream()
            .map(active -> active.fault)
            .filter(fault -> ids.contains(fault.id()) && !reportedByDriver.contains(key(fault)))
            .toList();
    cleared.forEach(fault -> byKey.remove(key(fault)));
    sortAndLimit();
    return cleared;
  }

  /**
   * Raises the faults that the driver reports in this poll, and ends those that are repaired.
   *
   * @param maintenance whether the agent has closed the driver, so that a GPU can be reset unseen
   * @param disabled the checks whose faults are dropped
   */
  public void update(NodeView view, boolean maintenance, boolean settling, Set<Check> disabled) {
    reportedByDriver.clear();
    view.gpus().forEach(state -> raiseForGpu(state, view));
    view.sources().forEach(source -> raiseForUnidentifiedGpu(source, view));
    var evidence = new RepairEvidence(bootId, sys, view, settling);
    for (ActiveFault active : List.copyOf(byKey.values())) {
      active.mayHaveBeenReset |= maintenance;
      if (!reportedByDriver.contains(key(active.fault)) && !isHold(active)) {
        endIfResolved(active, evidence, view.time());
      }
    }
    byKey.values().removeIf(active -> FaultCause.belongsTo(active.fault, disabled));
    if (!disabled.contains(Check.Recovery)) {
      joinRebootRequests(view);
    }
    sortAndLimit();
  }

  /**
   * Goes by the GpuCards: the repeat offenders get their holds, and a fault that was repaired
   * before the node's report was lost or restored is dropped.
   */
  public void follow(StoredHistory history, Set<Check> disabled) {
    byKey
        .values()
        .removeIf(
            active ->
                isHold(active)
                    || (!reportedByDriver.contains(key(active.fault)) && history.hasEnded(active)));
    history
        .holds()
        .filter(hold -> !FaultCause.belongsTo(hold, disabled))
        .forEach(hold -> byKey.put(key(hold), new ActiveFault(hold)));
    sortAndLimit();
  }

  private static boolean isHold(ActiveFault active) {
    return FaultCause.RepeatOffender.isCauseOf(active.fault);
  }

  /** Puts one fault of the node in the place of the cards' requests for a reboot, if all ask. */
  private void joinRebootRequests(NodeView view) {
    List<ActiveFault> requests = RebootRequests.ofAllCards(byKey.values(), view, bootId);
    if (requests.isEmpty()) {
      return;
    }
    List<GpuFault.AffectedPod> pods =
        requests.stream().flatMap(request -> request.fault.hitPods().stream()).toList();
    ActiveFault joined =
        raise(Symptom.NODE_REBOOT, FaultyDevice.UNIDENTIFIED, Occurrence.inPoll(view, pods));
    joined.sequence = requests.stream().mapToLong(request -> request.sequence).max().orElseThrow();
    for (ActiveFault request : requests) {
      byKey.remove(key(request.fault));
      if (reportedByDriver.contains(key(request.fault))) {
        reportedByDriver.add(key(joined.fault));
        joined.wasReportedByDriver = true;
      }
    }
  }

  private void raiseForGpu(GpuState state, NodeView view) {
    Gpu gpu = state.gpu();
    for (Symptom symptom : Symptom.ofGpu(state)) {
      Stream<PodFacts> pods = AffectedPods.on(Device.whole(gpu.uuid())::overlaps, List.of(view));
      var occurrence = Occurrence.inPoll(view, AffectedPods.of(pods));
      reportedByDriver.add(key(raise(symptom, FaultyDevice.of(gpu), occurrence).fault));
    }
  }

  private void raiseForUnidentifiedGpu(SourceState source, NodeView view) {
    if (!source.demand().needsRepair()) {
      return;
    }
    Symptom symptom = Symptom.ofRecovery(source.demand());
    // An agent that starts after a GPU was lost cannot name it, but the agent before it could.
    boolean alreadyKnown =
        byKey.values().stream()
            .map(active -> active.fault)
            .filter(fault -> fault.gpuUuid() != null && isOfThisBoot(fault))
            .anyMatch(symptom.cause()::isCauseOf);
    if (!alreadyKnown) {
      var occurrence = Occurrence.inPoll(view, List.of());
      reportedByDriver.add(key(raise(symptom, FaultyDevice.UNIDENTIFIED, occurrence).fault));
    }
  }

  private void endIfResolved(ActiveFault active, RepairEvidence evidence, Instant now) {
    if (evidence.isResolved(active)) {
      byKey.remove(key(active.fault));
      evidence
          .gpuThatWasReset(active)
          .ifPresent(gpu -> endXids(FaultyDevice.of(gpu), XidLine.Resolves.ALL_XIDS));
    } else if (evidence.isMissingAfterReboot(active)) {
      // The reboot did not help, so a worse fault takes the place of this one.
      raise(Symptom.MISSING, FaultyDevice.of(active.fault), new Occurrence(now, "", List.of()));
      byKey.remove(key(active.fault));
    }
  }

  /** A fault that is already active keeps its id and its time, so that it is announced once. */
  private ActiveFault raise(Symptom symptom, FaultyDevice device, Occurrence occurrence) {
    String key = key(symptom.cause().name(), symptom.code(), device);
    Optional<GpuFault> before =
        Optional.ofNullable(byKey.get(key))
            .filter(active -> !active.isRepairedByReboot(bootId))
            .map(active -> active.fault);
    List<GpuFault.AffectedPod> pods =
        Stream.concat(
                before.stream().flatMap(fault -> fault.hitPods().stream()),
                occurrence.pods().stream())
            .distinct()
            .limit(GpuFault.MAX_PODS)
            .toList();
    var fault =
        new GpuFault(
            before.map(GpuFault::id).orElseGet(() -> Text.hash(key + bootId + occurrence.id())),
            symptom.cause().name(),
            symptom.code(),
            symptom.action().id(),
            device.uuid(),
            device.index(),
            device.pciAddress(),
            symptom.message(device),
            before.map(GpuFault::firstSeen).orElseGet(() -> Timestamps.format(occurrence.time())),
            bootId,
            pods);
    ActiveFault active = byKey.computeIfAbsent(key, unused -> new ActiveFault(fault));
    active.fault = fault;
    return active;
  }

  /** Drops the mildest faults if there are more than the report can hold. */
  private void sortAndLimit() {
    sorted =
        byKey.values().stream()
            .map(active -> active.fault)
            .sorted(WORST_FIRST)
            .limit(NodeStatus.MAX_FAULTS)
            .toList();
    byKey.values().removeIf(active -> !sorted.contains(active.fault));
  }

  private boolean isOfThisBoot(GpuFault fault) {
    return fault.bootId().equals(bootId);
  }

  public static String key(GpuFault fault) {
    return key(fault.cause(), fault.code(), FaultyDevice.of(fault));
  }

  /** A device has at most one fault for each cause and code. */
  private static String key(String cause, @Nullable Integer code, FaultyDevice device) {
    return cause + code + "@" + requireNonNullElse(device.uuid(), device.pciAddress());
  }
}
