package dev.gpumon.base.kube;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Our last write of a status, and what the server made of it. An older CRD drops the fields that it
 * lacks, so writing again at once would not help. The CRD may be replaced at any time, so the write
 * is repeated ever more seldom.
 */
public final class LastWrite<T> {
  private static final Duration FIRST_PAUSE = Duration.ofSeconds(30);
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(10);

  private final Clock clock;
  private @Nullable T sent;
  private @Nullable T stored;
  private Duration pause = FIRST_PAUSE;
  private Instant until = Instant.MIN;

  public LastWrite(Clock clock) {
    this.clock = clock;
  }

  /** Whether {@code live} is as near to {@code wanted} as a write would bring it. */
  public synchronized boolean holds(T wanted, @Nullable T live) {
    return wanted.equals(live)
        || (wanted.equals(sent) && Objects.equals(live, stored) && clock.instant().isBefore(until));
  }

  public synchronized void record(T nowSent, @Nullable T nowStored) {
    pause =
        nowSent.equals(sent) && Objects.equals(nowStored, stored)
            ? Collections.min(List.of(LONGEST_PAUSE, pause.multipliedBy(2)))
            : FIRST_PAUSE;
    sent = nowSent;
    stored = nowStored;
    until = clock.instant().plus(pause);
  }
}
