package dev.gpumon.holders.agent;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A time in which a holder has done no work. Once it has lasted five minutes, all of it is idle.
 * That is the one meaning of idle, in the reports, the ledger and the metrics.
 */
public record Pause(Instant since, boolean idle) {

  /**
   * A job that pauses to load data or save its state is not idle, and must not cause a write of the
   * report.
   */
  private static final Duration IDLE_AFTER = Duration.ofMinutes(5);

  /** Returns the pause that goes on, or begins, with a poll that found no work. */
  public static Pause at(Instant now, @Nullable Pause before) {
    return before == null
        ? new Pause(now, /* idle= */ false)
        : new Pause(before.since, before.idle || !now.isBefore(before.since.plus(IDLE_AFTER)));
  }
}
