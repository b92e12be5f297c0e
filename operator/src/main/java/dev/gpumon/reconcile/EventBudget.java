package dev.gpumon.reconcile;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.function.Consumer;

/**
 * Limits how many Events a part raises in five minutes. The API server does not merge Events, and a
 * storm of them must not fill etcd. Not thread-safe.
 */
public final class EventBudget {
  private static final int MAX_EVENTS = 300;

  /** A backlog gets only this many of them, so that it never keeps a new finding waiting. */
  private static final int MAX_BACKLOG_EVENTS = 200;

  private static final Duration WINDOW = Duration.ofMinutes(5);

  private final InstantSource clock;
  private final Consumer<Instant> onUsedUp;
  private Instant windowEnd = Instant.MIN;
  private int spent;
  private int spentOnBacklog;
  private boolean warned;

  /** {@code onUsedUp} is called at most once in a window, with the window's end. */
  public EventBudget(InstantSource clock, Consumer<Instant> onUsedUp) {
    this.clock = clock;
    this.onUsedUp = onUsedUp;
  }

  public boolean hasRoom(boolean backlog) {
    if (!clock.instant().isBefore(windowEnd)) {
      startWindow();
    }
    boolean room = spent < MAX_EVENTS && (!backlog || spentOnBacklog < MAX_BACKLOG_EVENTS);
    if (!room && !warned) {
      warned = true;
      onUsedUp.accept(windowEnd);
    }
    return room;
  }

  public void spend(boolean backlog) {
    spent++;
    if (backlog) {
      spentOnBacklog++;
    }
  }

  public Duration untilRenewed() {
    return Duration.between(clock.instant(), windowEnd).abs();
  }

  private void startWindow() {
    windowEnd = clock.instant().plus(WINDOW);
    spent = 0;
    spentOnBacklog = 0;
    warned = false;
  }
}
