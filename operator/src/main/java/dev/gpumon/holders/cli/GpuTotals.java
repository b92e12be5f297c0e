package dev.gpumon.holders.cli;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.cli.ClusterView;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The last line of {@code gpumon top}, in whole cards. Each card is held, free, unhealthy or
 * unseen.
 *
 * @param idle the held cards whose holders are all idle
 * @param uncountedNodes unseen nodes that do not say how many cards they have
 */
record GpuTotals(
    int gpus, int held, int idle, int free, int unhealthy, int unseen, int uncountedNodes) {

  static GpuTotals of(ClusterView view) {
    var counter = new Counter();
    for (Fleet.Member node : view.fleet().nodes()) {
      NodeStatus report = node.report();
      List<GpuHolder> holders = report == null ? null : report.currentHolders();
      int cards = view.cards(node.name());
      if (report == null || holders == null || report.coverage() == NodeStatus.Coverage.NONE) {
        counter.addUnseenNode(cards);
      } else {
        // Where an agent sees that there is no card, the Node's claim does not count.
        counter.addSeenNode(
            report.gpuCount() == 0 ? 0 : cards, holders, ClusterView.brokenCards(report));
      }
    }
    return counter.totals();
  }

  private static final class Counter {
    private int gpus;
    private int held;
    private int idle;
    private int free;
    private int unhealthy;
    private int unseen;
    private int uncountedNodes;

    void addUnseenNode(int cards) {
      gpus += cards;
      unseen += cards;
      if (cards == 0) {
        uncountedNodes++;
      }
    }

    void addSeenNode(int cards, List<GpuHolder> holders, Set<String> broken) {
      Map<String, Boolean> idleByHeldCard = new HashMap<>();
      for (GpuHolder holder : holders) {
        if (!broken.contains(holder.gpuUuid())) {
          idleByHeldCard.merge(holder.gpuUuid(), holder.idleSince() != null, Boolean::logicalAnd);
        }
      }
      gpus += cards;
      held += idleByHeldCard.size();
      idle += Collections.frequency(idleByHeldCard.values(), true);
      free += Math.max(0, cards - idleByHeldCard.size() - broken.size());
      unhealthy += broken.size();
    }

    GpuTotals totals() {
      return new GpuTotals(gpus, held, idle, free, unhealthy, unseen, uncountedNodes);
    }
  }
}
