package dev.gpumon.ledger;

import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.Text;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The days that a {@link Statement} is about. It also notes which of them the ledger has, so that a
 * reader can be told when the figures are not complete or not final. Not thread-safe.
 */
public final class BillingPeriod {

  private final LocalDate first;
  private final LocalDate last;
  private final Set<String> wholeDays = new HashSet<>();
  private final List<String> partialDays = new ArrayList<>();
  private final List<String> openDays = new ArrayList<>();
  private final List<String> restoredDays = new ArrayList<>();
  private final List<String> daysWithMissingAccounts = new ArrayList<>();

  public BillingPeriod(LocalDate first, LocalDate last) {
    this.first = first;
    this.last = last;
  }

  public static BillingPeriod of(YearMonth month) {
    return new BillingPeriod(month.atDay(1), month.atEndOfMonth());
  }

  public LocalDate first() {
    return first;
  }

  /** This day belongs to the period too. */
  public LocalDate last() {
    return last;
  }

  public List<LocalDate> dates() {
    return first.datesUntil(last.plusDays(1)).toList();
  }

  public boolean contains(LocalDate date) {
    return !date.isBefore(first) && !date.isAfter(last);
  }

  /** Notes that the ledger has this day. Returns false, and does nothing, for a day outside. */
  public boolean include(UsageDay day) {
    if (!contains(LocalDate.parse(day.day()))) {
      return false;
    }
    if (Duration.between(Instant.parse(day.from()), Instant.parse(day.until())).toDays() == 1) {
      wholeDays.add(day.day());
    } else {
      partialDays.add(day.day());
    }
    if (day.unseenBeforeLoss() != null) {
      daysWithMissingAccounts.add(day.day());
    }
    if (day.restored()) {
      restoredDays.add(day.day());
    }
    if (!day.closed()) {
      openDays.add(day.day());
    }
    return true;
  }

  /**
   * Says why the figures are not complete or not final. The sentences are stored in tenants'
   * reports, so they name nothing that changes more than once a day.
   */
  public List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (wholeDays.isEmpty() && partialDays.isEmpty()) {
      notes.add("The ledger has no day of this period.");
    } else if (wholeDays.size() != length()) {
      notes.add("The ledger covers only part of this period: " + describeCoverage() + ".");
    }
    if (!daysWithMissingAccounts.isEmpty()) {
      notes.add(
          "GpuNodeUsages went missing on these days, so some unseen hours may belong to a team: "
              + Text.some(daysWithMissingAccounts)
              + ".");
    }
    if (!restoredDays.isEmpty()) {
      notes.add(
          "These days were restored from another cluster's backup, and lack that cluster's later"
              + " hours: "
              + Text.some(restoredDays)
              + ".");
    }
    if (!openDays.isEmpty()) {
      notes.add(
          "These days are not closed yet, and may be up to half an hour behind: "
              + Text.some(openDays)
              + ".");
    }
    return notes;
  }

  private String describeCoverage() {
    List<String> clauses = new ArrayList<>();
    if (!wholeDays.isEmpty()) {
      clauses.add(wholeDays.size() + " of its " + length() + " days");
    }
    if (!partialDays.isEmpty()) {
      clauses.add("part of " + Text.some(partialDays));
    }
    return String.join(", and ", clauses);
  }

  private long length() {
    return last.toEpochDay() - first.toEpochDay() + 1;
  }
}
