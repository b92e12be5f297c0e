package dev.gpumon.agent.health;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.agent.view.NodeView;
import dev.gpumon.api.GpuFault;
import dev.gpumon.api.HealthSettings;
import dev.gpumon.api.NodePast;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.api.RepairRequest;
import dev.gpumon.api.XidRecord;
import dev.gpumon.support.Kube;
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
final class NodeMemory {
  private static final Logger LOG = LoggerFactory.getLogger(NodeMemory.class);

  /** Links stay down for a while after a boot or a reset. */
  private static final Duration SETTLING = Duration.ofMinutes(10);

  final Cards cards;
  final Faults faults;
  final KernelEvents kernel;
  final InfiniBand infiniBand;
  private final Deque<NodePast.Repair> repairs = new ArrayDeque<>();
  private Instant settledAt;
  private List<GpuFault> logged = List.of();

  NodeMemory(Path root, Path proc) {
    Boot boot = Boot.read(proc);
    cards = new Cards(boot.id());
    faults = new Faults(boot.id(), root.resolve("sys"));
    kernel =
        new KernelEvents(
            new KernelLog(root.resolve("dev/kmsg"), boot.time()), boot.id(), cards, faults);
    infiniBand = new InfiniBand(new RdmaPorts(root.resolve("sys"), proc));
    settledAt = boot.time().plus(SETTLING);
  }

  void restore(NodeStatus report) {
    NodePast past = requireNonNullElse(report.past(), NodePast.NONE);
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
        new NodePast.Repair(
            request.id(),
            Kube.timestamp(now),
            request.note(),
            cleared.stream().map(GpuFault::id).sorted().toList()));
    while (repairs.size() > NodePast.MAX_REPAIRS) {
      repairs.removeLast();
    }
    cards.forget(request.gpuUuid());
    if (request.gpuUuid() == null) {
      infiniBand.forget();
    }
    return true;
  }

  NodePast past() {
    return new NodePast(cards.listed(), infiniBand.listed(), List.copyOf(repairs));
  }

  private static Stream<GpuFault> except(List<GpuFault> all, List<GpuFault> others) {
    return all.stream()
        .filter(fault -> others.stream().noneMatch(other -> other.id().equals(fault.id())));
  }
}
