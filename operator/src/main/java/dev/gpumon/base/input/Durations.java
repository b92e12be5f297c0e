package dev.gpumon.base.input;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes durations as Kubernetes spells them: 5s, 1m30s, 12h. Days are accepted too. */
public final class Durations {
  private static final Pattern PART = Pattern.compile("([0-9]{1,6})(ms|s|m|h|d)");
  private static final Pattern WHOLE = Pattern.compile("(?:" + PART.pattern() + "){1,5}");

  private Durations() {}

  /** Parses {@code text}, or refuses it in a message that starts with {@code what}. */
  public static Duration parse(String what, String text) {
    if (!WHOLE.matcher(text).matches()) {
      throw new BadInputException(
          what + ": '" + text + "' is not a duration; write it like 5s, 1m30s or 12h");
    }
    Duration total = Duration.ZERO;
    for (Matcher part = PART.matcher(text); part.find(); ) {
      ChronoUnit unit =
          switch (part.group(2)) {
            case "ms" -> ChronoUnit.MILLIS;
            case "s" -> ChronoUnit.SECONDS;
            case "m" -> ChronoUnit.MINUTES;
            case "h" -> ChronoUnit.HOURS;
            default -> ChronoUnit.DAYS;
          };
      total = total.plus(Long.parseLong(part.group(1)), unit);
    }
    return total;
  }

  /** As {@link #parse(String, String)}, and refuses a value outside the bounds. */
  public static Duration parse(String what, String text, String min, String max) {
    Duration value = parse(what, text);
    if (value.compareTo(parse(what, min)) < 0 || value.compareTo(parse(what, max)) > 0) {
      throw new BadInputException(what + ": " + text + " is not between " + min + " and " + max);
    }
    return value;
  }

  /**
   * Writes a duration in its two largest units, such as 6h12m. From ten minutes it has no seconds.
   */
  public static String precise(Duration duration) {
    if (duration.toDays() > 0) {
      return duration.toDays() + "d" + unlessZero(duration.toHoursPart(), "h");
    }
    if (duration.toHours() > 0) {
      return duration.toHours() + "h" + unlessZero(duration.toMinutesPart(), "m");
    }
    if (duration.toMinutes() > 0) {
      return duration.toMinutes()
          + "m"
          + unlessZero(duration.toMinutes() < 10 ? duration.toSecondsPart() : 0, "s");
    }
    return Math.max(0, duration.toSeconds()) + "s";
  }

  private static String unlessZero(int count, String unit) {
    return count == 0 ? "" : count + unit;
  }

  /** Writes a duration in the largest unit that gives at least 2, as kubectl shows an age. */
  public static String rounded(Duration duration) {
    if (duration.toDays() >= 2) {
      return duration.toDays() + "d";
    }
    if (duration.toHours() >= 2) {
      return duration.toHours() + "h";
    }
    return duration.toMinutes() >= 2
        ? duration.toMinutes() + "m"
        : Math.max(0, duration.toSeconds()) + "s";
  }
}
