package dev.gpumon.ledger.cli;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.LedgerTime;
import java.time.LocalDate;
import java.time.YearMonth;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options by which {@code gpumon usage} chooses its days. */
final class PeriodOptions {

  private static final int MAX_DAYS = 3660;

  @Option(
      names = "--month",
      paramLabel = "MONTH",
      description = "A month such as 2026-11, or last (default: this month).")
  @Nullable String month;

  @Option(names = "--from", paramLabel = "DAY", description = "The first day, such as 2026-11-01.")
  @Nullable String from;

  @Option(
      names = "--to",
      paramLabel = "DAY",
      description = "The last day, which counts too (default: today).")
  @Nullable String to;

  boolean isMonth() {
    return from == null;
  }

  BillingPeriod period(LocalDate today) {
    if (from == null) {
      if (to != null) {
        throw new BadInputException("--to needs --from");
      }
      return BillingPeriod.of(month == null ? YearMonth.from(today) : parseMonth(month, today));
    }
    if (month != null) {
      throw new BadInputException("give --month or --from, not both");
    }
    LocalDate first = parseDay("--from", from);
    LocalDate last = to == null ? today : parseDay("--to", to);
    if (last.isBefore(first)) {
      throw new BadInputException("--from: " + first + " is after the last day, " + last);
    }
    if (first.plusDays(MAX_DAYS).isBefore(last)) {
      throw new BadInputException(
          "--from: the period is longer than the limit of " + MAX_DAYS + " days");
    }
    return new BillingPeriod(first, last);
  }

  private static YearMonth parseMonth(String text, LocalDate today) {
    if (text.equals("last")) {
      return YearMonth.from(today).minusMonths(1);
    }
    return LedgerTime.parseDay(text + "-01")
        .map(YearMonth::from)
        .orElseThrow(
            () ->
                new BadInputException(
                    "--month: '" + text + "' is not a month like 2026-11, or last"));
  }

  private static LocalDate parseDay(String option, String text) {
    return LedgerTime.parseDay(text)
        .orElseThrow(
            () -> new BadInputException(option + ": '" + text + "' is not a day like 2026-11-01"));
  }
}
