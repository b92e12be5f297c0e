package dev.gpumon.ledger.agent;

import dev.gpumon.holders.agent.Pause;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.verdict.Reason;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Adds one stretch of time to the {@link Meter}'s Prometheus counters and to its account, so that
 * the two agree.
 *
 * @param day the account's day in which the time lies; null if no account is kept
 * @param pool the node's
 * @param until when the time ends
 * @param seconds how long it is
 */
record MeterEntry(
    UsageCounters counters,
    PausedTime paused,
    UsageBuffer.@Nullable Day day,
    String pool,
    Instant until,
    double seconds) {

  private static final String NOT_ILLEGAL = "";

  /** {@code watts} is the power of the whole card. */
  void add(CardParts.Part part, double watts) {
    double time = part.share() * seconds;
    List<UsageSums> all = sumsOf(payerOf(part), part.model(), NOT_ILLEGAL);
    all.forEach(sums -> sums.joules += watts * time);
    if (part instanceof CardParts.Held held) {
      addHeld(held, all);
    } else if (part instanceof CardParts.Free free && free.available()) {
      all.forEach(sums -> sums.unallocated += time);
    } else {
      all.forEach(sums -> sums.unavailable += time);
    }
  }

  private static Payer payerOf(CardParts.Part part) {
    if (part instanceof CardParts.Held held) {
      return held.payer();
    }
    return part instanceof CardParts.Free free && free.available()
        ? Payer.UNALLOCATED
        : Payer.UNAVAILABLE;
  }

  private void addHeld(CardParts.Held held, List<UsageSums> all) {
    if (Double.isNaN(held.used())) {
      all.forEach(sums -> sums.unmeasured += held.share() * seconds);
      return;
    }
    all.forEach(sums -> sums.used += held.used() * seconds);
    double unused = (held.share() - held.used()) * seconds;
    Pause pause = held.pause();
    if (pause == null) {
      all.forEach(sums -> sums.underused += unused);
    } else if (pause.idle()) {
      all.forEach(sums -> sums.idle += unused);
    } else {
      paused.add(held.holder(), pause, unused, all.get(0), day == null ? null : all.get(1));
    }
  }

  /** Adds time with an illegal process. It counts as a whole card, and is no part of capacity. */
  void addIllegal(Payer payer, Gpu gpu, Reason reason) {
    sumsOf(payer, gpu.model(), reason.id()).forEach(sums -> sums.illegal += seconds);
  }

  /** The counter's sums, and then the account's if one is kept. */
  private List<UsageSums> sumsOf(Payer payer, String model, String reason) {
    UsageSums counter = counters.sumsOf(model, payer.namespace(), reason, until);
    return day == null ? List.of(counter) : List.of(counter, day.sumsOf(payer.rowKey(model, pool)));
  }
}
