package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.health.agent.CardHistory;
import dev.gpumon.node.gpu.GpuState;
import java.util.List;

/**
 * Fails a GPU that has fewer NVLinks up than it had before, or than the node's other GPUs of its
 * model. It expects no fixed number, because clouds and boards wire fewer than a card can have.
 */
final class NvLinkCheck extends PerGpuCheck {
  private final CardHistory cards;

  NvLinkCheck(CardHistory cards) {
    this.cards = cards;
  }

  @Override
  public Check name() {
    return Check.NvLink;
  }

  @Override
  CheckOutcome check(GpuState gpu, Input input) {
    if (isUnderMig(gpu)) {
      return unknown(gpu, "not used under MIG");
    }
    if (Double.isNaN(gpu.vitals().linksUp())) {
      return unsupported(gpu);
    }
    int up = linksUp(gpu);
    int best = cards.of(gpu.gpu()).nvLinks();
    int others = linksOfOthers(gpu, input);
    if (up >= Math.max(best, others)) {
      return up == 0
          ? unknown(gpu, "no link is up, as on a card with no bridge")
          : pass(gpu, "every link is up");
    }
    if (input.settling()) {
      return unknown(gpu, "its links may still be coming up");
    }
    String expected = up < best ? "it had " + best : "the others of its model have " + others;
    return fail(gpu, up + " links are up, and " + expected);
  }

  /**
   * With an NVSwitch, all GPUs are wired in the same way. Without one, a card with no link may
   * simply have no bridge, so it is not compared with the majority.
   */
  private static int linksOfOthers(GpuState gpu, Input input) {
    List<GpuState> peers =
        ofSameModel(gpu, input).stream().filter(peer -> !isUnderMig(peer)).toList();
    int throughSwitch =
        peers.stream()
            .filter(peer -> peer.vitals().linksToSwitch())
            .mapToInt(NvLinkCheck::linksUp)
            .max()
            .orElse(0);
    if (linksUp(gpu) == 0) {
      return throughSwitch;
    }
    return Math.max(throughSwitch, Majority.of(peers, NvLinkCheck::linksUp));
  }

  private static int linksUp(GpuState gpu) {
    return (int) gpu.vitals().linksUp();
  }
}
