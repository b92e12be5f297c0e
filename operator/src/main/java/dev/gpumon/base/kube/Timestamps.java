package dev.gpumon.base.kube;

import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.Optional;

/** Reads and writes times in the form that Kubernetes objects hold them. */
public final class Timestamps {
  private Timestamps() {}

  /**
   * Returns empty unless the text is a time with a year of four digits. Arithmetic on a later time
   * could overflow.
   */
  public static Optional<Instant> parse(String text) {
    try {
      return text.indexOf('-') == 4 ? Optional.of(Instant.parse(text)) : Optional.empty();
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }

  /** Writes a time in whole seconds, as Kubernetes does. */
  public static String format(Instant time) {
    return time.truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
