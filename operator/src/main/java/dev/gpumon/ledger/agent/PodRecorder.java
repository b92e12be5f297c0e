package dev.gpumon.ledger.agent;

import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.verdict.PodFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Counts the {@link Meter}'s time a second way, by pod. Its records are stored in the meter's
 * account, so they cost no write of their own, and cover exactly the time that the ledger bills.
 */
public interface PodRecorder {
  /** A time within one day, as the poll at its end saw it. */
  record Stretch(Instant from, Instant until, String pool, NodeView view, List<HeldCard> held) {
    public double seconds() {
      return Duration.between(from, until).toNanos() / 1e9;
    }
  }

  /**
   * A pod's part of one card.
   *
   * @param team what the pod's label claims
   * @param used the part of the card that it kept busy, or NaN if that could not be measured
   * @param watts the mean power of the whole card; 0 if it is not known
   * @param usage null for a card that is only reserved for the pod
   */
  record HeldCard(
      PodFacts pod,
      String team,
      GpuState card,
      double share,
      double used,
      double watts,
      @Nullable ShareUsage usage) {}

  void count(Stretch stretch);

  /** The records of the present account. */
  List<PodRecord> records();

  /** Whether the account should end, so that its object stays small. */
  boolean isFull();

  /** Forgets the records, because what is counted next goes into a new account. */
  void startAccount();
}
