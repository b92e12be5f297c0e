package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.HardwareHistory.Card;
import dev.gpumon.health.agent.CardHistory;
import dev.gpumon.node.gpu.GpuState;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Holds a GPU's links to their own past, and to the node's other GPUs of its model. Never to an
 * ideal: clouds and boards wire fewer than a card can have.
 */
public final class LinkChecks {
  private final CardHistory cards;

  /** The GPUs that were too narrow at the last run. */
  private final Set<String> suspects = new HashSet<>();

  public LinkChecks(CardHistory cards) {
    this.cards = cards;
  }

  public List<NodeCheck> all() {
    return List.of(
        GpuChecks.each(Check.NvLink, this::nvLink), GpuChecks.each(Check.PcieLink, this::pcie));
  }

  private CheckOutcome nvLink(GpuState state, NodeCheck.Input input) {
    String target = GpuChecks.target(state);
    if (Double.isNaN(state.vitals().linksUp()) || !state.gpu().instances().isEmpty()) {
      return CheckOutcome.unknown(
          target, state.gpu().instances().isEmpty() ? GpuChecks.UNSUPPORTED : "not used under MIG");
    }
    int up = (int) state.vitals().linksUp();
    List<GpuState> like =
        like(state, input).filter(other -> other.gpu().instances().isEmpty()).toList();
    // Through a switch all are wired alike. Without one, a card may rightly have no bridge.
    int switched =
        like.stream()
            .filter(other -> other.vitals().linksToSwitch())
            .mapToInt(other -> (int) other.vitals().linksUp())
            .max()
            .orElse(0);
    int others =
        Math.max(
            switched,
            up == 0
                ? 0
                : Majority.of(like.stream().map(other -> (int) other.vitals().linksUp()).toList()));
    int best = cards.of(state.gpu()).nvLinks();
    if (up >= Math.max(best, others)) {
      return up == 0
          ? CheckOutcome.unknown(target, "no link is up, as on a card with no bridge")
          : CheckOutcome.pass(target, "every link is up");
    }
    return input.settling()
        ? CheckOutcome.unknown(target, "its links may still be coming up")
        : CheckOutcome.fail(
            target,
            up
                + " links are up, and "
                + (up < best ? "it had " + best : "the others of its model have " + others));
  }

  private CheckOutcome pcie(GpuState state, NodeCheck.Input input) {
    String target = GpuChecks.target(state);
    if (Double.isNaN(state.vitals().pcieWidth())) {
      return CheckOutcome.unknown(target, GpuChecks.UNSUPPORTED);
    }
    int width = (int) state.vitals().pcieWidth();
    Card card = cards.of(state.gpu());
    int others =
        Majority.of(like(state, input).map(other -> cards.of(other.gpu()).pcieWidth()).toList());
    boolean narrow = width < Math.max(card.pcieWidth(), others);
    // Idleness is no excuse where most of its model are idle too, and stay wide.
    boolean inexcusable =
        narrow
            && (state.vitals().busy()
                || width
                    < Majority.of(
                        like(state, input)
                            .map(
                                other ->
                                    other.vitals().busy() ? 0 : (int) other.vitals().pcieWidth())
                            .toList()));
    boolean twice = suspects.remove(card.uuid()) && inexcusable;
    if (inexcusable) {
      suspects.add(card.uuid());
    }
    boolean narrowed = narrow && (card.narrowed() || twice);
    cards.setNarrowed(state.gpu(), narrowed);
    if (narrowed) {
      return CheckOutcome.fail(
          target,
          "runs at x"
              + width
              + ", and "
              + (width < card.pcieWidth()
                  ? "it had x" + card.pcieWidth()
                  : "the others of its model have x" + others));
    }
    return narrow
        ? CheckOutcome.unknown(target, "narrower than usual, as an idle GPU may be")
        : CheckOutcome.pass(
            target,
            width >= state.vitals().pcieMaxWidth() ? "at full width" : "as wide as it is wired");
  }

  /** With itself. */
  private static Stream<GpuState> like(GpuState state, NodeCheck.Input input) {
    return input.view().gpus().stream()
        .filter(other -> other.answered() && other.gpu().model().equals(state.gpu().model()));
  }
}
