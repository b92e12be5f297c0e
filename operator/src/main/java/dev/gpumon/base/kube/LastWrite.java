package dev.gpumon.base.kube;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Remembers our last write of a status and what the server stored, so that a writer does not loop.
 * An older CRD drops the fields that it lacks, so the stored status differs from the wanted one,
 * and writing again at once would not help. The CRD may be replaced at any time, so the write is
 * retried with a growing delay.
 */
public final class LastWrite<T> {
  private static final Duration FIRST_RETRY_DELAY = Duration.ofSeconds(30);
  private static final Duration MAX_RETRY_DELAY = Duration.ofMinutes(10);

  private final Clock clock;
  private @Nullable T sent;
  private @Nullable T stored;
  private Duration retryDelay = FIRST_RETRY_DELAY;
  private Instant retryAt = Instant.MIN;

  public LastWrite(Clock clock) {
    this.clock = clock;
  }

  /** Whether {@code live} is as near to {@code wanted} as a write would bring it. */
  public synchronized boolean holds(T wanted, @Nullable T live) {
    if (wanted.equals(live)) {
      return true;
    }
    return isRepeat(wanted, live) && clock.instant().isBefore(retryAt);
  }

  /** Records a write, and the status that the server answered with. */
  public synchronized void record(T nowSent, @Nullable T nowStored) {
    retryDelay =
        isRepeat(nowSent, nowStored)
            ? Collections.min(List.of(MAX_RETRY_DELAY, retryDelay.multipliedBy(2)))
            : FIRST_RETRY_DELAY;
    sent = nowSent;
    stored = nowStored;
    retryAt = clock.instant().plus(retryDelay);
  }

  private boolean isRepeat(T wanted, @Nullable T live) {
    return wanted.equals(sent) && Objects.equals(live, stored);
  }
}
