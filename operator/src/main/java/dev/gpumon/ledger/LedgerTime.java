package dev.gpumon.ledger;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The ledger's calendar, which the agents, the operator and the commands share. Days are in UTC.
 */
public final class LedgerTime {

  /** How often an agent writes its account. */
  public static final Duration ACCOUNT_INTERVAL = Duration.ofMinutes(15);

  private LedgerTime() {}

  public static Instant startOf(LocalDate day) {
    return day.atStartOfDay(ZoneOffset.UTC).toInstant();
  }

  /** The midnight at which the next day starts. */
  public static Instant endOf(LocalDate day) {
    return startOf(day.plusDays(1));
  }

  public static LocalDate dayOf(Instant time) {
    return LocalDate.ofInstant(time, ZoneOffset.UTC);
  }

  /** Empty unless the text is a day like 2026-11-30, with a year of four digits. */
  public static Optional<LocalDate> parseDay(@Nullable String text) {
    if (text == null || text.length() != "2026-11-30".length()) {
      return Optional.empty();
    }
    try {
      return Optional.of(LocalDate.parse(text));
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }
}
