package dev.gpumon.ledger;

import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;

/**
 * Which days are past spec.usage.retentionDays. Days are kept by their number and not their age, so
 * no wrong date can empty the ledger.
 *
 * @param surplus the closed days beyond the limit, oldest first
 */
public record Retention(int limit, List<LocalDate> surplus) {
  /** So many may be left over from a pass that was cut off. More are a cut, or a slip. */
  private static final int FEW = 2;

  public static Retention of(NavigableMap<LocalDate, Boolean> index, int limit) {
    List<LocalDate> closed =
        index.entrySet().stream().filter(Map.Entry::getValue).map(Map.Entry::getKey).toList();
    return new Retention(limit, closed.subList(0, Math.max(0, closed.size() - limit)));
  }

  /** What the operator deletes by itself, in a pass that has closed so many days. */
  public List<LocalDate> pushedOutBy(int justClosed) {
    return justClosed > 0 && surplus.size() <= justClosed + FEW ? surplus : List.of();
  }

  /** Whether so many days are over the limit that only a person may delete them. */
  public boolean needsAPerson() {
    return surplus.size() > FEW;
  }

  /** For a surplus that is not empty. */
  public String sentence() {
    String days =
        surplus.size() == 1
            ? "The day " + surplus.get(0) + " is"
            : "The "
                + surplus.size()
                + " days from "
                + surplus.get(0)
                + " to "
                + surplus.get(surplus.size() - 1)
                + " are";
    return days + " over the limit of " + limit + " in spec.usage.retentionDays.";
  }
}
