package dev.gpumon.ledger;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;

/** The time between two instants. {@link DaySum} measures accounts and nodes' lives with it. */
record TimeSpan(Instant from, Instant until) {

  /** The whole seconds that lie in both spans. */
  long overlapSeconds(TimeSpan other) {
    long start = Math.max(from.getEpochSecond(), other.from.getEpochSecond());
    long end = Math.min(until.getEpochSecond(), other.until.getEpochSecond());
    return Math.max(0, end - start);
  }

  long seconds() {
    return Duration.between(from, until).toSeconds();
  }

  /** The seconds that lie in at least one of the spans. */
  static long unionSeconds(List<TimeSpan> spans) {
    long seconds = 0;
    Instant reached = Instant.MIN;
    for (TimeSpan span : spans.stream().sorted(Comparator.comparing(TimeSpan::from)).toList()) {
      seconds += span.overlapSeconds(new TimeSpan(reached, Instant.MAX));
      reached = later(reached, span.until);
    }
    return seconds;
  }

  static Instant earlier(Instant first, Instant second) {
    return first.isBefore(second) ? first : second;
  }

  static Instant later(Instant first, Instant second) {
    return first.isAfter(second) ? first : second;
  }
}
