package dev.gpumon.health.agent.faults;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.health.Xid;
import dev.gpumon.health.Xid.Action;
import dev.gpumon.health.agent.kernel.XidHistory;
import dev.gpumon.health.agent.kernel.XidLine;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.node.workloads.SourceState;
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
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The faults that stand. Evidence ends one: a new boot, the driver's word, a new card, or a
 * person's. Neither a clock nor blindness does. For one thread.
 */
public final class Faults {
  private static final class Standing {
    GpuFault fault;

    /** Of its last line in the kernel log, if this agent read one. */
    long sequence = Long.MAX_VALUE;

    /** Whether the GPU may have been reset since, while we did not look. */
    boolean unwatched;

    Standing(GpuFault fault) {
      this.fault = fault;
    }
  }

  /** An XID that is this old when gpumon first comes may have had its reset long ago. */
  private static final Duration BEFORE_OUR_TIME = Duration.ofDays(1);

  private final String bootId;
  private final Path sys;
  private final Map<String, Standing> standing = new HashMap<>();

  /** The keys of those that the driver confirmed in the last poll. */
  private final Set<String> confirmed = new HashSet<>();

  /** The last record of each kind of recovery, in case the report comes late. */
  private final Map<XidLine, Long> recoveries = new HashMap<>();

  /** Whether an agent that knew of faults has been here before us. */
  private boolean hadAgent;

  private List<GpuFault> listed = List.of();

  public Faults(String bootId, Path sys) {
    this.bootId = bootId;
    this.sys = sys;
  }

  /** Worst first. */
  public List<GpuFault> listed() {
    return listed;
  }

  /** The report has the last word on the kernel log up to record {@code counted}. */
  public void restore(NodeStatus report, long counted) {
    standing.values().removeIf(each -> each.sequence <= counted);
    if (report.faults() != null) {
      hadAgent = true;
      Map<String, Standing> ours = Map.copyOf(standing);
      report.faults().forEach(fault -> standing.put(key(fault), new Standing(fault)));
      Map.copyOf(recoveries)
          .forEach(
              (line, sequence) -> {
                if (sequence > counted) {
                  recovered(null, line, sequence);
                }
              });
      ours.forEach(
          (key, newer) ->
              standing.merge(
                  key,
                  newer,
                  (stored, unused) -> stored.fault.bootId().equals(bootId) ? stored : newer));
      return;
    }
    // An earlier release kept only the XIDs. It counted boots by slot, and took any change of the
    // recovery action for a reset.
    for (XidRecord xid : requireNonNullElse(report.xids(), List.<XidRecord>of())) {
      Action action = xid.kind().equals("Xid") ? Xid.of(xid.code()).action() : Action.REBOOT;
      if (Action.of(xid.action()).needsRepair()
          && action.needsRepair()
          && (xid.bootId().equals(bootId) || (action == Action.REPLACE && xid.gpuUuid() != null))) {
        raise(
            XidHistory.judgedAnew(xid, action),
            report.gpus().stream()
                .filter(gpu -> gpu.uuid().equals(xid.gpuUuid()))
                .map(NodeStatus.GpuSummary::index)
                .findFirst()
                .orElse(null),
            List.of(),
            Instant.now());
      }
    }
  }

  public void raise(
      XidRecord xid, @Nullable Integer index, List<GpuFault.HitPod> pods, Instant now) {
    Standing raised =
        raise(
            Symptom.of(xid),
            xid.gpuUuid(),
            index,
            xid.pciAddress(),
            Instant.parse(xid.lastSeen()),
            String.valueOf(xid.sequence()),
            pods);
    raised.sequence = xid.sequence();
    raised.unwatched =
        !hadAgent && Instant.parse(xid.lastSeen()).plus(BEFORE_OUR_TIME).isBefore(now);
  }

  /** The driver logs, in record {@code sequence}, that it asks for nothing any more. */
  public void recovered(@Nullable String uuid, XidLine line, long sequence) {
    IntPredicate codes = line.ends() == XidLine.Ends.ALL ? code -> true : XidLine::isOfALink;
    recoveries.put(line, sequence);
    end(uuid, line.pciAddress(), codes);
  }

  private void end(@Nullable String uuid, String pciAddress, IntPredicate codes) {
    standing
        .values()
        .removeIf(
            each ->
                FaultCause.Xid.of(each.fault)
                    && codes.test(requireNonNullElse(each.fault.code(), 0))
                    && !needs(each.fault, Action.REPLACE)
                    && isOf(each.fault, uuid, pciAddress));
  }

  /** Ends those of these faults that the driver does not insist on, and returns them. */
  public List<GpuFault> clear(List<String> ids) {
    List<GpuFault> cleared =
        standing.values().stream()
            .map(each -> each.fault)
            .filter(fault -> ids.contains(fault.id()) && !confirmed.contains(key(fault)))
            .toList();
    cleared.forEach(fault -> standing.remove(key(fault)));
    list();
    return cleared;
  }

  /** {@code released} says that the driver is out of our hands, for maintenance. */
  public void advance(NodeView view, boolean released, boolean settling, Set<Check> disabled) {
    confirmed.clear();
    for (GpuState state : view.gpus()) {
      Gpu gpu = state.gpu();
      for (Symptom symptom : Symptom.of(state)) {
        confirmed.add(
            key(
                raise(
                        symptom,
                        gpu.uuid(),
                        gpu.index(),
                        gpu.pciAddress(),
                        view.time(),
                        view.time().toString(),
                        AffectedPods.on(gpu::equals, Stream.of(view)))
                    .fault));
      }
    }
    for (SourceState source : view.sources()) {
      // An agent that starts after a loss cannot name the card, but the fault is already known.
      if (source.demand().needsRepair()
          && standing.values().stream()
              .noneMatch(
                  each ->
                      each.fault.gpuUuid() != null
                          && each.fault.bootId().equals(bootId)
                          && Symptom.of(source.demand()).cause().of(each.fault))) {
        confirmed.add(
            key(
                raise(
                        Symptom.of(source.demand()),
                        null,
                        null,
                        "",
                        view.time(),
                        view.time().toString(),
                        List.of())
                    .fault));
      }
    }
    if (!standing.isEmpty() || !listed.isEmpty()) {
      for (Standing each : List.copyOf(standing.values())) {
        each.unwatched |= released;
        if (!confirmed.contains(key(each.fault))) {
          weigh(each, view, settling);
        }
      }
      standing.values().removeIf(each -> FaultCause.isUnder(disabled, each.fault));
      list();
    }
  }

  private void weigh(Standing each, NodeView view, boolean settling) {
    GpuFault fault = each.fault;
    boolean rebooted = !fault.bootId().equals(bootId) && !needs(fault, Action.REPLACE);
    List<GpuState> answering = view.gpus().stream().filter(GpuState::answered).toList();
    GpuState card =
        answering.stream()
            .filter(state -> isOf(fault, state.gpu().uuid(), state.gpu().pciAddress()))
            .findFirst()
            .orElse(null);
    boolean over;
    if (card != null) {
      over = rebooted || driverDenies(each, card);
      if (over
          && (FaultCause.DriverRequest.of(fault) || FaultCause.GpuLost.of(fault))
          && !rebooted
          && !card.recovery().needsRepair()) {
        end(card.gpu().uuid(), card.gpu().pciAddress(), code -> true);
      }
    } else if (fault.gpuUuid() == null) {
      over =
          rebooted
              || (fault.pciAddress().isEmpty()
                  && !answering.isEmpty()
                  && view.sources().stream().noneMatch(SourceState::driversFault));
    } else {
      boolean replaced =
          !fault.pciAddress().isEmpty()
              && answering.stream()
                  .anyMatch(state -> state.gpu().pciAddress().equals(fault.pciAddress()));
      boolean givenAway =
          rebooted && Sysfs.isVfios(sys.resolve("bus/pci/devices").resolve(fault.pciAddress()));
      // The driver is up again, and shows the others.
      boolean missing =
          rebooted
              && !replaced
              && !givenAway
              && !settling
              && !answering.isEmpty()
              && view.gpus().stream()
                  .noneMatch(state -> state.gpu().uuid().equals(fault.gpuUuid()));
      if (missing) {
        var unused =
            raise(
                Symptom.MISSING,
                fault.gpuUuid(),
                fault.gpuIndex(),
                fault.pciAddress(),
                view.time(),
                "",
                List.of());
      }
      over = replaced || givenAway || missing;
    }
    if (over) {
      standing.remove(key(fault));
    }
  }

  /**
   * Many XIDs leave the driver's recovery action at none, so that alone clears only one that may
   * have had its reset.
   */
  private static boolean driverDenies(Standing each, GpuState card) {
    if (each.fault.code() != null) {
      return each.unwatched && card.recovery() == Recovery.NONE && needs(each.fault, Action.RESET);
    }
    return FaultCause.RowRemapping.of(each.fault)
        ? card.vitals().remapFailed() + card.vitals().remapPending() == 0
        : FaultCause.RetiredPages.of(each.fault)
            ? card.vitals().retirementPending() == 0
            : (card.recovery() != Recovery.UNKNOWN && card.recovery() != Recovery.OTHER);
  }

  /** One that stands already keeps its id, so that nobody hears of it twice. */
  private Standing raise(
      Symptom symptom,
      @Nullable String uuid,
      @Nullable Integer index,
      String pciAddress,
      Instant time,
      String occasion,
      List<GpuFault.HitPod> pods) {
    String key = key(symptom.cause().name(), symptom.code(), uuid, pciAddress);
    GpuFault before =
        Optional.ofNullable(standing.get(key))
            .map(each -> each.fault)
            .filter(fault -> fault.bootId().equals(bootId) || needs(fault, Action.REPLACE))
            .orElse(null);
    var fault =
        new GpuFault(
            before != null ? before.id() : Text.hash(key + bootId + occasion),
            symptom.cause().name(),
            symptom.code(),
            symptom.action().id(),
            uuid,
            index,
            pciAddress,
            symptom.message(index, pciAddress),
            before != null ? before.firstSeen() : Kube.timestamp(time),
            bootId,
            Stream.concat(
                    before == null ? Stream.empty() : before.hitPods().stream(), pods.stream())
                .distinct()
                .limit(GpuFault.MAX_PODS)
                .toList());
    Standing entry = standing.computeIfAbsent(key, unused -> new Standing(fault));
    entry.fault = fault;
    return entry;
  }

  private void list() {
    listed =
        standing.values().stream()
            .map(each -> each.fault)
            .sorted(
                Comparator.comparing((GpuFault fault) -> Action.of(fault.action()))
                    .reversed()
                    .thenComparing(fault -> fault.code() == null)
                    .thenComparing(GpuFault::firstSeen)
                    .thenComparing(GpuFault::id))
            .limit(NodeStatus.MAX_FAULTS)
            .toList();
    standing.values().removeIf(each -> !listed.contains(each.fault));
  }

  private static boolean isOf(GpuFault fault, @Nullable String uuid, String pciAddress) {
    return (fault.gpuUuid() != null && uuid != null)
        ? uuid.equals(fault.gpuUuid())
        : (!pciAddress.isEmpty() && pciAddress.equals(fault.pciAddress()));
  }

  private static boolean needs(GpuFault fault, Action action) {
    return fault.action().equals(action.id());
  }

  private static String key(GpuFault fault) {
    return key(fault.cause(), fault.code(), fault.gpuUuid(), fault.pciAddress());
  }

  private static String key(
      String cause, @Nullable Integer code, @Nullable String uuid, String pciAddress) {
    return cause + code + "@" + requireNonNullElse(uuid, pciAddress);
  }
}
