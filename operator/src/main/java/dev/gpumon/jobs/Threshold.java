package dev.gpumon.jobs;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.base.Resources;
import dev.gpumon.base.input.Durations;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;

/** The thresholds of the jobs' notes and Events. thresholds.tsv has their values and sources. */
public enum Threshold {
  SHORTEST_JOB,
  SLOW_START,
  SHORTEST_PAUSE,
  PAUSED_TIME,
  PAUSED_SHARE,
  SERVER_PAUSED_SHARE,
  STALL_TIME,
  STALL_UTILIZATION,
  STALL_POWER,
  STALL_POWER_SWING,
  STALL_ACTIVITY,
  STALL_LINK_BYTES,
  SLOWED_TIME,
  FEWEST_ALIKE,
  BUSY_ALIKE,
  LAGGING_UTILIZATION,
  LAGGING_CLOCK,
  INTRUDER_TIME,
  SMALL_JOB_TIME,
  SMALL_JOB_UTILIZATION,
  HEADROOM,
  MIG_MEMORY,
  JAX_MEMORY_FROM,
  JAX_MEMORY_TO,
  AHEAD_MEMORY_FROM,
  UNSEEN_TIME,
  UNMEASURED_SHARE;

  private static final Map<String, Double> VALUES =
      Resources.table(Threshold.class, "thresholds.tsv").stream()
          .collect(toMap(row -> row.get(0), row -> parse(row.get(1))));

  private static double parse(String text) {
    if (text.endsWith("%")) {
      return Double.parseDouble(text.replace("%", "")) / 100;
    }
    return text.matches("[0-9]+")
        ? Double.parseDouble(text)
        : (double) Durations.parse("a threshold", text).toSeconds();
  }

  /** A time is in seconds, and a percentage is a ratio. */
  public double value() {
    return requireNonNull(VALUES.get(name()));
  }

  public Duration duration() {
    return Duration.ofSeconds((long) value());
  }

  /** Whether at least this time lies between the two. */
  public boolean liesBetween(Instant from, Instant until) {
    return !until.isBefore(from.plus(duration()));
  }
}
