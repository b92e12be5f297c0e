package dev.gpumon.health.agent;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.health.agent.checks.InfiniBandCheck;
import dev.gpumon.health.agent.faults.Faults;
import dev.gpumon.health.agent.faults.StoredHistory;
import dev.gpumon.health.agent.incidents.IncidentLog;
import dev.gpumon.health.agent.incidents.NodePoll;
import dev.gpumon.health.agent.incidents.OwnCards;
import dev.gpumon.health.agent.kernel.KernelEvents;
import dev.gpumon.health.agent.kernel.KernelLog;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuState;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All that the agent remembers about the node's hardware between polls: cards, ports, XIDs, faults,
 * incidents and repairs. The node's report stores it, so that a new agent can restore it. {@link
 * Health} updates it in each poll, and the checks read it. Not thread-safe.
 */
public final class HardwareState {
  private static final Logger LOG = LoggerFactory.getLogger(HardwareState.class);

  /** Links stay down for a while after a boot or a reset. */
  private static final Duration SETTLING_TIME = Duration.ofMinutes(10);

  private final CardHistory cards;
  private final Faults faults;
  private final KernelEvents kernel;
  private final InfiniBandCheck infiniBand;
  private final IncidentLog incidents;
  private OwnCards stored = OwnCards.NONE;

  /** Newest first. */
  private final Deque<HardwareHistory.Repair> repairs = new ArrayDeque<>();

  private Instant settledAt;
  private List<GpuFault> loggedFaults = List.of();

  HardwareState(Path root, Path proc) {
    Boot boot = Boot.read(proc);
    Path sys = root.resolve("sys");
    cards = new CardHistory(boot.id());
    faults = new Faults(boot.id(), sys);
    kernel =
        new KernelEvents(
            new KernelLog(root.resolve("dev/kmsg"), boot.time()), boot.id(), cards, faults);
    infiniBand = new InfiniBandCheck(sys, proc);
    incidents = new IncidentLog(boot.id(), boot.time());
    settledAt = boot.time().plus(SETTLING_TIME);
  }

  public CardHistory cards() {
    return cards;
  }

  public Faults faults() {
    return faults;
  }

  public KernelEvents kernel() {
    return kernel;
  }

  /** This check lives here because it keeps the history of the ports. */
  public InfiniBandCheck infiniBand() {
    return infiniBand;
  }

  void restore(NodeStatus report) {
    HardwareHistory history = requireNonNullElse(report.past(), HardwareHistory.NONE);
    cards.restore(history.cards());
    infiniBand.restore(history.ports());
    repairs.addAll(history.repairs());
    long lastCounted = kernel.restore(requireNonNullElse(report.xids(), List.of()));
    faults.restore(report, lastCounted);
    incidents.restore(report);
  }

  /** Takes in what a poll saw, and what the kernel has logged since the last poll. */
  void update(NodeView view, boolean maintenance, HealthSettings settings) {
    if (maintenance) {
      settledAt = view.time().plus(SETTLING_TIME);
    }
    cards.update(view.gpus());
    kernel.update(view, settings);
    faults.update(view, maintenance, isSettling(view.time()), settings.disabled());
    incidents.see(view);
    followStoredCards(settings);
    logChangedFaults();
  }

  void keepHistoryWith(OwnCards cluster) {
    stored = cluster;
  }

  /** While the GpuCards are not known, a repeat offender stays one. */
  private void followStoredCards(HealthSettings settings) {
    Set<String> uuids =
        Stream.concat(
                cards.cards().stream().map(HardwareHistory.Card::uuid),
                incidents.incidents().stream()
                    .flatMap(each -> Stream.ofNullable(each.hardware().uuid())))
            .collect(toSet());
    stored
        .read(uuids)
        .ifPresent(
            records -> {
              Set<String> cleared =
                  repairs.stream().flatMap(repair -> repair.cleared().stream()).collect(toSet());
              faults.follow(
                  new StoredHistory(stored.node(), records, cards.cards(), cleared),
                  settings.disabled());
              incidents.compareWith(records, stored.node());
            });
  }

  /** Takes in the checks' outcomes, which come after {@link #update}. */
  void noteIncidents(NodeView view, Map<Check, List<CheckOutcome>> outcomes) {

    boolean unsettled =
        isSettling(view.time()) || view.gpus().stream().noneMatch(GpuState::answered);
    incidents.update(
        new NodePoll(
            view,
            faults.active(),
            kernel::lineOf,
            kernel.lastRecord(),
            outcomes,
            unsettled,
            stored.cordoned()),
        stored.node());
  }

  /** Returns whether a boot or maintenance is so recent that links may still be coming up. */
  boolean isSettling(Instant now) {
    return now.isBefore(settledAt);
  }

  /** Carries out a person's {@code gpumon clear}. Returns false if that was done before. */
  boolean repair(RepairRequest request, Instant now) {
    if (repairs.stream().anyMatch(done -> done.id().equals(request.id()))) {
      return false;
    }
    LOG.info("a repair is recorded: {}", request.note());
    List<GpuFault> cleared = faults.clear(request.faults());
    cleared.forEach(kernel::onRepaired);
    repairs.addFirst(
        new HardwareHistory.Repair(
            request.id(),
            Timestamps.format(now),
            request.note(),
            cleared.stream().map(GpuFault::id).sorted().toList(),
            request.by()));
    incidents.onRepair(request, now);
    while (repairs.size() > HardwareHistory.MAX_REPAIRS) {
      repairs.removeLast();
    }
    cards.reset(request.gpuUuid());
    boolean wholeNode = request.gpuUuid() == null;
    if (wholeNode) {
      infiniBand.reset();
    }
    return true;
  }

  HardwareHistory history() {
    return new HardwareHistory(
        cards.cards(),
        infiniBand.history(),
        List.copyOf(repairs),
        incidents.incidents(),
        incidents.drivers());
  }

  private void logChangedFaults() {
    List<GpuFault> active = faults.active();
    except(active, loggedFaults).forEach(fault -> LOG.warn("{}", fault.message()));
    except(loggedFaults, active)
        .forEach(fault -> LOG.info("this fault is over: {}", fault.message()));
    loggedFaults = active;
  }

  private static Stream<GpuFault> except(List<GpuFault> all, List<GpuFault> others) {
    return all.stream()
        .filter(fault -> others.stream().noneMatch(other -> other.id().equals(fault.id())));
  }
}
