package dev.gpumon.fleet.cli;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.fleet.Fleet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The cards of one node or of many, for {@code top} and {@code nodes}. Each card is in one of the
 * counts after {@code idle}, or is held.
 *
 * @param idle the held cards whose holders are all idle
 * @param cordoned working cards that nobody holds, on a cordoned node
 * @param misused other such cards that have an illegal process
 */
public record NodeCards(
    int held, int idle, int free, int cordoned, int misused, int unhealthy, int unseen) {
  public static final NodeCards NONE = new NodeCards(0, 0, 0, 0, 0, 0, 0);

  /** Empty for a node that is not seen. */
  public static Optional<NodeCards> ofSeen(ClusterView view, Fleet.Member node) {
    NodeStatus report = node.report();
    List<GpuHolder> holders = report == null ? null : report.currentHolders();
    if (report == null || holders == null || report.coverage() == NodeStatus.Coverage.NONE) {
      return Optional.empty();
    }
    // Where an agent sees that there is no card, the Node's claim does not count.
    int cards = report.gpuCount() == 0 ? 0 : view.cards(node.name());
    Set<String> broken = ClusterView.brokenCards(report);
    Map<String, Boolean> idleByHeldCard = new HashMap<>();
    holders.stream()
        .filter(holder -> !broken.contains(holder.gpuUuid()))
        .forEach(
            holder ->
                idleByHeldCard.merge(
                    holder.gpuUuid(), holder.idleSince() != null, Boolean::logicalAnd));
    int held = idleByHeldCard.size();
    Optional<NodeFacts> facts = Optional.ofNullable(view.nodes().get(node.name()));
    int unhealthy =
        Math.max(broken.size(), Math.min(cards - held, alsoUnfit(report, facts, cards)));
    int rest = Math.max(0, cards - held - unhealthy);
    int cordoned = facts.filter(NodeFacts::cordoned).isPresent() ? rest : 0;
    long withIntruder =
        report.illegalProcesses().stream()
            .map(IllegalProcess::gpuUuid)
            .filter(uuid -> !broken.contains(uuid) && !idleByHeldCard.containsKey(uuid))
            .distinct()
            .count();
    int misused = (int) Math.min(rest - cordoned, withIntruder);
    return Optional.of(
        new NodeCards(
            held,
            Collections.frequency(idleByHeldCard.values(), true),
            rest - cordoned - misused,
            cordoned,
            misused,
            unhealthy,
            0));
  }

  /** The cards that a broken switch cuts off, or that the device plugin has withdrawn. */
  private static int alsoUnfit(NodeStatus report, Optional<NodeFacts> facts, int cards) {
    if (Stream.ofNullable(report.faults())
        .flatMap(List::stream)
        .anyMatch(GpuFault::hitsWholeNode)) {
      return cards;
    }
    return facts
        .map(NodeFacts::offer)
        .filter(offer -> offer.installed(GpuResources.NVIDIA) == cards)
        .map(offer -> cards - (int) offer.allocatable(GpuResources.NVIDIA))
        .orElse(0);
  }

  public static NodeCards unseen(int cards) {
    return new NodeCards(0, 0, 0, 0, 0, 0, cards);
  }

  public int all() {
    return held + free + cordoned + misused + unhealthy + unseen;
  }

  public NodeCards plus(NodeCards other) {
    return new NodeCards(
        held + other.held,
        idle + other.idle,
        free + other.free,
        cordoned + other.cordoned,
        misused + other.misused,
        unhealthy + other.unhealthy,
        unseen + other.unseen);
  }
}
