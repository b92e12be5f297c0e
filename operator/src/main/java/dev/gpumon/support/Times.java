package dev.gpumon.support;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;

/** Reads the times in a fleet's reports, of which there are some for each GPU. */
public final class Times {
  /** How Kubernetes writes a time, with 0 for a digit. */
  private static final String LAYOUT = "0000-00-00T00:00:00Z";

  private Times() {}

  /** The same as {@link Instant#parse}, which would take a fifteenth of the time of top. */
  public static Instant parse(String text) {
    if (text.length() != LAYOUT.length()) {
      return Instant.parse(text);
    }
    int[] fields = new int[6];
    for (int at = 0, field = 0; at < LAYOUT.length(); at++) {
      char next = text.charAt(at);
      if (LAYOUT.charAt(at) == '0' && next >= '0' && next <= '9') {
        fields[field] = fields[field] * 10 + next - '0';
      } else if (LAYOUT.charAt(at) == next) {
        field++;
      } else {
        return Instant.parse(text);
      }
    }
    try {
      return LocalDateTime.of(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5])
          .toInstant(ZoneOffset.UTC);
    } catch (DateTimeException e) {
      // It may be a leap second.
      return Instant.parse(text);
    }
  }
}
