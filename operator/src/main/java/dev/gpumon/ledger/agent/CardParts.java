package dev.gpumon.ledger.agent;

import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.holders.agent.GpuShare;
import dev.gpumon.holders.agent.Pause;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.Reservation;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Divides each card of a node into parts that add up to 1, and says who pays for each. The {@link
 * Meter} has one, and gives it every poll. Not thread-safe.
 */
final class CardParts {

  /** Less than this is an error of rounding. */
  private static final double SMALLEST_SHARE = 1e-9;

  /** A part of one card. {@code uuid} is that card's. */
  sealed interface Part {

    String uuid();

    String model();

    double share();
  }

  /**
   * A part that someone holds.
   *
   * @param holder identifies the holder and its device from poll to poll
   * @param used the part of the card that it kept busy, or NaN if that could not be measured
   * @param usage null for a card that is only reserved
   */
  record Held(
      String uuid,
      String model,
      double share,
      Payer payer,
      String holder,
      double used,
      @Nullable Pause pause,
      @Nullable PodFacts pod,
      @Nullable ShareUsage usage)
      implements Part {}

  /** A part that no team pays for. */
  record Free(String uuid, String model, double share, boolean available) implements Part {}

  /** The model of each card that was ever seen, for when it goes missing. */
  private final Map<String, String> models = new TreeMap<>();

  /** By the pod's UID: for how long its reserved cards have had no work. */
  private Map<String, Pause> reservationPauses = Map.of();

  List<Part> of(NodeView view, List<ShareUsage> shares, MeteredNode node, UsageSettings settings) {
    List<Part> parts = new ArrayList<>();
    Map<GpuState, Double> free = new LinkedHashMap<>();
    for (GpuState state : view.gpus()) {
      Gpu gpu = state.gpu();
      models.put(gpu.uuid(), gpu.model());
      List<ShareUsage> onCard =
          shares.stream()
              .filter(usage -> usage.gpuShare().gpu().uuid().equals(gpu.uuid()))
              .toList();
      if (node.hasFault(gpu) && onCard.stream().noneMatch(usage -> works(usage, state))) {
        parts.add(new Free(gpu.uuid(), gpu.model(), 1, /* available= */ false));
      } else {
        onCard.forEach(usage -> parts.add(held(usage, settings)));
        double held = onCard.stream().mapToDouble(usage -> usage.gpuShare().share()).sum();
        free.put(state, Math.max(0, 1 - held));
      }
    }
    parts.addAll(takeReserved(view, shares, free, settings));
    free.forEach(
        (state, share) ->
            parts.add(new Free(state.gpu().uuid(), state.gpu().model(), share, !node.cordoned())));
    for (String uuid : node.missingCards(view)) {
      String anyModel = models.values().stream().findFirst().orElse(GpuNode.UNKNOWN_MODEL);
      parts.add(new Free(uuid, models.getOrDefault(uuid, anyModel), 1, /* available= */ false));
    }
    return parts;
  }

  /** Where the use cannot be measured, a process on a card that still answers counts as work. */
  private static boolean works(ShareUsage usage, GpuState card) {
    return Double.isNaN(usage.utilization())
        ? card.listed() && !card.processes().isEmpty()
        : usage.pause() == null;
  }

  private static Held held(ShareUsage usage, UsageSettings settings) {
    GpuShare share = usage.gpuShare();
    return new Held(
        share.gpu().uuid(),
        share.gpu().model(),
        share.share(),
        Payer.of(share.owner(), settings),
        share.key(),
        usage.used(),
        usage.pause(),
        share.pod(),
        usage);
  }

  /**
   * Takes from {@code free} what is kept for pods beyond the shares that they are known to hold.
   */
  private List<Held> takeReserved(
      NodeView view, List<ShareUsage> shares, Map<GpuState, Double> free, UsageSettings settings) {
    List<Held> parts = new ArrayList<>();
    Map<String, Pause> pauses = new HashMap<>();
    for (Reservation reservation : view.reservations()) {
      PodFacts pod = reservation.pod();
      Payer payer = Payer.of(new Owner.InPod(pod, null, false), settings);
      Pause pause = Pause.at(view.time(), reservationPauses.get(pod.uid()));
      // A card of the running containers that has gone missing is not made up from the free ones.
      double rest = reservation.cards() - Math.max(reservation.runningCards(), heldBy(pod, shares));
      for (Map.Entry<GpuState, Double> card : free.entrySet()) {
        double share = Math.min(rest, card.getValue());
        if (share > SMALLEST_SHARE) {
          Gpu gpu = card.getKey().gpu();
          // A process of the pod would have made the card one of its known shares.
          double used = card.getKey().listed() ? 0 : Double.NaN;
          parts.add(
              new Held(
                  gpu.uuid(),
                  gpu.model(),
                  share,
                  payer,
                  pod.uid(),
                  used,
                  pause,
                  pod,
                  /* usage= */ null));
          pauses.put(pod.uid(), pause);
          card.setValue(card.getValue() - share);
          rest -= share;
        }
      }
    }
    reservationPauses = pauses;
    return parts;
  }

  private static double heldBy(PodFacts pod, List<ShareUsage> shares) {
    return shares.stream()
        .map(ShareUsage::gpuShare)
        .filter(share -> share.pod() != null && share.pod().uid().equals(pod.uid()))
        .mapToDouble(GpuShare::share)
        .sum();
  }
}
