package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.HardwareHistory.Card;
import dev.gpumon.health.agent.CardHistory;
import dev.gpumon.node.gpu.GpuState;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Fails a GPU whose PCIe link has fewer lanes than it had before, or than the node's other GPUs of
 * its model. It expects no fixed number, because clouds and boards wire fewer than a card can have.
 * A failure lasts until the link is wide again.
 */
final class PcieLinkCheck extends PerGpuCheck {
  private final CardHistory cards;

  /** The UUIDs of the GPUs that were too narrow in the last run. It takes two runs to fail. */
  private final Set<String> tooNarrowInLastRun = new HashSet<>();

  PcieLinkCheck(CardHistory cards) {
    this.cards = cards;
  }

  @Override
  public Check name() {
    return Check.PcieLink;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    if (Double.isNaN(gpu.vitals().pcieWidth())) {
      return unsupported(gpu);
    }
    int width = width(gpu);
    Card card = cards.of(gpu.gpu());
    List<GpuState> peers = ofSameModel(gpu, input);
    int others = Majority.of(peers, peer -> cards.of(peer.gpu()).pcieWidth());
    boolean narrow = width < Math.max(card.pcieWidth(), others);
    boolean twice = recordRun(card.uuid(), narrow && !mayBeSavingPower(gpu, peers));
    boolean failed = narrow && (card.narrowed() || twice);
    cards.setNarrowed(gpu.gpu(), failed);
    if (failed) {
      String expected =
          width < card.pcieWidth()
              ? "it had x" + card.pcieWidth()
              : "the others of its model have x" + others;
      return fail(gpu, "runs at x" + width + ", and " + expected);
    }
    if (narrow) {
      return unknown(gpu, "narrower than usual, as an idle GPU may be");
    }
    return pass(
        gpu, width >= gpu.vitals().pcieMaxWidth() ? "at full width" : "as wide as it is wired");
  }

  /** Returns whether the link was too narrow both in this run and in the one before. */
  private boolean recordRun(String uuid, boolean tooNarrow) {
    if (!tooNarrow) {
      tooNarrowInLastRun.remove(uuid);
      return false;
    }
    return !tooNarrowInLastRun.add(uuid);
  }

  /**
   * An idle GPU may narrow its link. That is not the cause if most GPUs of its model are idle too,
   * and their links stay wide.
   */
  private static boolean mayBeSavingPower(GpuState gpu, List<GpuState> peers) {
    int idleWidth = Majority.of(peers, peer -> peer.vitals().busy() ? 0 : width(peer));
    return !gpu.vitals().busy() && width(gpu) >= idleWidth;
  }

  private static int width(GpuState gpu) {
    return (int) gpu.vitals().pcieWidth();
  }
}
