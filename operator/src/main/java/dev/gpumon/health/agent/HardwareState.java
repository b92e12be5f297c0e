package dev.gpumon.health.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.health.agent.checks.InfiniBandCheck;
import dev.gpumon.health.agent.checks.RdmaPorts;
import dev.gpumon.health.agent.faults.Faults;
import dev.gpumon.health.agent.kernel.KernelEvents;
import dev.gpumon.health.agent.kernel.KernelLog;
import dev.gpumon.node.NodeView;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What is known of the node's hardware from one poll to the next, and from one agent to the next.
 * For one thread.
 */
final class HardwareState {
  private static final Logger LOG = LoggerFactory.getLogger(HardwareState.class);

  /** Links stay down for a while after a boot or a reset. */
  private static final Duration SETTLING = Duration.ofMinutes(10);

  final CardHistory cards;
  final Faults faults;
  final KernelEvents kernel;
  final InfiniBandCheck infiniBand;
  private final Deque<HardwareHistory.Repair> repairs = new ArrayDeque<>();
  private Instant settledAt;
  private List<GpuFault> logged = List.of();

  HardwareState(Path root, Path proc) {
    Boot boot = Boot.read(proc);
    cards = new CardHistory(boot.id());
    faults = new Faults(boot.id(), root.resolve("sys"));
    kernel =
        new KernelEvents(
            new KernelLog(root.resolve("dev/kmsg"), boot.time()), boot.id(), cards, faults);
    infiniBand = new InfiniBandCheck(new RdmaPorts(root.resolve("sys"), proc));
    settledAt = boot.time().plus(SETTLING);
  }

  void restore(NodeStatus report) {
    HardwareHistory past = requireNonNullElse(report.past(), HardwareHistory.NONE);
    cards.restore(past.cards());
    infiniBand.restore(past.ports());
    repairs.addAll(past.repairs());
    faults.restore(report, kernel.restore(requireNonNullElse(report.xids(), List.of())));
  }

  /** Returns the XIDs so far. */
  List<XidRecord> advance(NodeView view, boolean maintenance, HealthSettings settings) {
    settledAt = maintenance ? view.time().plus(SETTLING) : settledAt;
    cards.see(view.gpus());
    List<XidRecord> xids = kernel.advance(view, settings);
    faults.advance(view, maintenance, settling(view.time()), settings.disabled());
    if (!faults.listed().equals(logged)) {
      except(faults.listed(), logged).forEach(fault -> LOG.warn("{}", fault.message()));
      except(logged, faults.listed())
          .forEach(fault -> LOG.info("this fault is over: {}", fault.message()));
      logged = faults.listed();
    }
    return xids;
  }

  boolean settling(Instant now) {
    return now.isBefore(settledAt);
  }

  /** Returns false if it was done before. */
  boolean repair(RepairRequest request, Instant now) {
    if (repairs.stream().anyMatch(done -> done.id().equals(request.id()))) {
      return false;
    }
    LOG.info("a repair is recorded: {}", request.note());
    List<GpuFault> cleared = faults.clear(request.faults());
    cleared.forEach(kernel::repaired);
    repairs.addFirst(
        new HardwareHistory.Repair(
            request.id(),
            Kube.timestamp(now),
            request.note(),
            cleared.stream().map(GpuFault::id).sorted().toList()));
    while (repairs.size() > HardwareHistory.MAX_REPAIRS) {
      repairs.removeLast();
    }
    cards.forget(request.gpuUuid());
    if (request.gpuUuid() == null) {
      infiniBand.forget();
    }
    return true;
  }

  HardwareHistory past() {
    return new HardwareHistory(cards.listed(), infiniBand.listed(), List.copyOf(repairs));
  }

  private static Stream<GpuFault> except(List<GpuFault> all, List<GpuFault> others) {
    return all.stream()
        .filter(fault -> others.stream().noneMatch(other -> other.id().equals(fault.id())));
  }
}
