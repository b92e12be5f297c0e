package dev.gpumon.illegal.operator;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.function.Consumer;

/**
 * How many Events about findings may be raised. The API server merges none, and a storm must not
 * fill etcd.
 */
final class EventBudget {
  static final int MOST = 300;

  /** A backlog gets only this much of it, so that it never keeps a new finding waiting. */
  static final int MOST_OLD = 200;

  private static final Duration WINDOW = Duration.ofMinutes(5);

  private final InstantSource clock;
  private final Consumer<Instant> onUsedUp;
  private Instant end = Instant.MIN;
  private int spent;
  private int spentOnOld;
  private boolean told;

  /** {@code onUsedUp} is told, once in a window, when that ends. */
  EventBudget(InstantSource clock, Consumer<Instant> onUsedUp) {
    this.clock = clock;
    this.onUsedUp = onUsedUp;
  }

  synchronized boolean has(boolean old) {
    if (!clock.instant().isBefore(end)) {
      end = clock.instant().plus(WINDOW);
      spent = 0;
      spentOnOld = 0;
      told = false;
    }
    boolean left = spent < MOST && (!old || spentOnOld < MOST_OLD);
    if (!left && !told) {
      told = true;
      onUsedUp.accept(end);
    }
    return left;
  }

  synchronized void spend(boolean old) {
    spent++;
    spentOnOld += old ? 1 : 0;
  }

  synchronized Duration untilRenewed() {
    return Duration.between(clock.instant(), end).abs();
  }
}
