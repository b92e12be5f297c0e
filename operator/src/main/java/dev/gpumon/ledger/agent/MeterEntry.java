package dev.gpumon.ledger.agent;

import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.verdict.Reason;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Adds one stretch of time to the {@link Meter}'s Prometheus counters and to its account, so that
 * the two always agree.
 *
 * @param day the account's day in which the time lies; null if no account is kept
 * @param until when the time ends
 * @param seconds how long it is
 */
record MeterEntry(
    UsageCounters counters, UsageBuffer.@Nullable Day day, Instant until, double seconds) {

  private static final String NOT_ILLEGAL = "";

  /**
   * Adds a holder's time.
   *
   * @param share the part of the card that it holds
   * @param used the part of the card that it kept busy, or NaN if that could not be measured
   * @param watts the power of the whole card
   */
  void addHeld(Payer payer, Gpu gpu, double share, double used, double watts) {
    for (UsageSums sums : sumsOf(payer, gpu, NOT_ILLEGAL)) {
      if (Double.isNaN(used)) {
        sums.unmeasured += share * seconds;
      } else {
        sums.used += used * seconds;
        sums.idle += (share - used) * seconds;
      }
      sums.joules += share * watts * seconds;
    }
  }

  /** Adds the {@code share} of a card that nobody holds. */
  void addUnallocated(Gpu gpu, double share, double watts) {
    for (UsageSums sums : sumsOf(Payer.UNALLOCATED, gpu, NOT_ILLEGAL)) {
      sums.unallocated += share * seconds;
      sums.joules += share * watts * seconds;
    }
  }

  /** Adds time with an illegal process. It counts as a whole card, and is no part of capacity. */
  void addIllegal(Payer payer, Gpu gpu, Reason reason) {
    for (UsageSums sums : sumsOf(payer, gpu, reason.id())) {
      sums.illegal += seconds;
    }
  }

  private List<UsageSums> sumsOf(Payer payer, Gpu gpu, String reason) {
    UsageSums counter = counters.sumsOf(gpu.model(), payer.namespace(), reason, until);
    return day == null ? List.of(counter) : List.of(counter, day.sumsOf(payer.rowKey(gpu.model())));
  }
}
