package dev.gpumon.holders.cli;

import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.NodeCards;
import java.util.Optional;

/**
 * The last line of {@code gpumon top}, in whole cards. {@link NodeCards} says what each count
 * means.
 *
 * @param uncountedNodes unseen nodes that do not say how many cards they have
 */
record GpuTotals(
    int gpus,
    int held,
    int idle,
    int free,
    int cordoned,
    int misused,
    int unhealthy,
    int unseen,
    int uncountedNodes) {
  static GpuTotals of(ClusterView view) {
    NodeCards sum = NodeCards.NONE;
    int uncounted = 0;
    for (Fleet.Member node : view.fleet().nodes()) {
      Optional<NodeCards> seen = NodeCards.ofSeen(view, node);
      sum = sum.plus(seen.orElseGet(() -> NodeCards.unseen(view.cards(node.name()))));
      uncounted += seen.isEmpty() && view.cards(node.name()) == 0 ? 1 : 0;
    }
    return new GpuTotals(
        sum.all(),
        sum.held(),
        sum.idle(),
        sum.free(),
        sum.cordoned(),
        sum.misused(),
        sum.unhealthy(),
        sum.unseen(),
        uncounted);
  }
}
