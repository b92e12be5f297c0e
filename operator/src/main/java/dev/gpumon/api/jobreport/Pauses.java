package dev.gpumon.api.jobreport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.time.Duration;

/**
 * The times in which none of a job's pods worked. The time before its first work and after its last
 * stands apart, so that a pause over midnight is one pause when two days are added.
 */
public record Pauses(
    @JsonPropertyDescription("Whether it did any work, or may have.") boolean worked,
    @JsonPropertyDescription("The seconds before its first work.") long leadingSeconds,
    @JsonPropertyDescription("How often it paused between its first work and its last.") int count,
    @JsonPropertyDescription("For how long in all.") long seconds,
    @JsonPropertyDescription("The seconds after its last work.") long trailingSeconds,
    @JsonPropertyDescription("The part of all these in which a GPU was busy without working.")
        long stalledSeconds) {

  public static final Pauses NONE = quiet(0, /* stalled= */ false);
  public static final Pauses WORK = new Pauses(/* worked= */ true, 0, 0, 0, 0, 0);

  public static Pauses quiet(long seconds, boolean stalled) {
    return new Pauses(/* worked= */ false, seconds, 0, 0, 0, stalled ? seconds : 0);
  }

  /** Adds the time that follows. A gap in the work that is under {@code shortest} is no pause. */
  public Pauses then(Pauses next, Duration shortest) {
    long stalled = stalledSeconds + next.stalledSeconds;
    if (!worked) {
      return new Pauses(
          next.worked,
          leadingSeconds + next.leadingSeconds,
          next.count,
          next.seconds,
          next.trailingSeconds,
          stalled);
    }
    long gap = trailingSeconds + next.leadingSeconds;
    if (!next.worked) {
      return new Pauses(worked, leadingSeconds, count, seconds, gap, stalled);
    }
    int between = gap >= shortest.toSeconds() ? 1 : 0;
    return new Pauses(
        worked,
        leadingSeconds,
        count + between + next.count,
        seconds + between * gap + next.seconds,
        next.trailingSeconds,
        stalled);
  }
}
