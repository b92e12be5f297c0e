package dev.gpumon.ledger;

import static java.util.stream.Collectors.joining;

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
import java.util.stream.Stream;

/** Days that were asked for, and how much of them the ledger covers. */
public final class Period {

  public final LocalDate first;
  public final LocalDate last;
  private final Set<String> whole = new HashSet<>();
  private final List<String> partial = new ArrayList<>();
  private final List<String> open = new ArrayList<>();
  private final List<String> damaged = new ArrayList<>();

  public Period(LocalDate first, LocalDate last) {
    this.first = first;
    this.last = last;
  }

  public static Period of(YearMonth month) {
    return new Period(month.atDay(1), month.atEndOfMonth());
  }

  public List<LocalDate> dates() {
    return first.datesUntil(last.plusDays(1)).toList();
  }

  /** Returns whether the day is one of these. */
  public boolean take(UsageDay day) {
    LocalDate date = LocalDate.parse(day.day());
    if (date.isBefore(first) || date.isAfter(last)) {
      return false;
    }
    if (Duration.between(Instant.parse(day.from()), Instant.parse(day.until())).toDays() == 1) {
      whole.add(day.day());
    } else {
      partial.add(day.day());
    }
    if (day.unseenBeforeLoss() != null) {
      damaged.add(day.day());
    }
    if (!day.closed()) {
      open.add(day.day());
    }
    return true;
  }

  private boolean isCovered() {
    return whole.size() == days();
  }

  private long days() {
    return last.toEpochDay() - first.toEpochDay() + 1;
  }

  /** In sentences, which change at most once a day. */
  public List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (whole.isEmpty() && partial.isEmpty()) {
      notes.add("The ledger has no day of this period.");
    } else if (!isCovered()) {
      notes.add(
          "The ledger covers only part of this period: "
              + Stream.concat(
                      whole.isEmpty()
                          ? Stream.<String>empty()
                          : Stream.of(whole.size() + " of its " + days() + " days"),
                      partial.isEmpty()
                          ? Stream.<String>empty()
                          : Stream.of("part of " + Text.some(partial)))
                  .collect(joining(", and "))
              + ".");
    }
    if (!damaged.isEmpty()) {
      notes.add(
          "Accounts went missing, so some unseen hours may be a team's: "
              + Text.some(damaged)
              + ".");
    }
    if (!open.isEmpty()) {
      notes.add("Not closed yet, and up to half an hour behind: " + Text.some(open) + ".");
    }
    return notes;
  }
}
