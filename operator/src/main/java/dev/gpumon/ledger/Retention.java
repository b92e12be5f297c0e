package dev.gpumon.ledger;

import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;

/**
 * Says which days are over spec.usage.retentionDays, for the operator, {@code gpumon ledger prune}
 * and {@code gpumon plan}. The limit is on the number of days and not on their age, so a wrong
 * clock cannot empty the ledger.
 *
 * @param surplus the closed days over the limit, oldest first
 */
public record Retention(int limit, List<LocalDate> surplus) {
  /**
   * This many days may be left over from a pass that was interrupted. If there are more, someone
   * has lowered the limit, perhaps by mistake.
   */
  private static final int MAX_LEFT_OVER = 2;

  /** {@code index} says of each stored day whether it is closed. */
  public static Retention of(NavigableMap<LocalDate, Boolean> index, int limit) {
    List<LocalDate> closed =
        index.entrySet().stream().filter(Map.Entry::getValue).map(Map.Entry::getKey).toList();
    return new Retention(limit, closed.subList(0, Math.max(0, closed.size() - limit)));
  }

  /** The days that the operator deletes by itself, in a pass that has closed this many days. */
  public List<LocalDate> deletableAfterClosing(int justClosed) {
    return justClosed > 0 && surplus.size() <= justClosed + MAX_LEFT_OVER ? surplus : List.of();
  }

  /** Whether so many days are over the limit that only a person may delete them. */
  public boolean needsAPerson() {
    return surplus.size() > MAX_LEFT_OVER;
  }

  /** Describes the surplus, which must not be empty. */
  public String sentence() {
    String days =
        surplus.size() == 1
            ? "The day " + surplus.get(0) + " is"
            : "The %s days from %s to %s are"
                .formatted(surplus.size(), surplus.get(0), surplus.get(surplus.size() - 1));
    return days + " over the limit of " + limit + " in spec.usage.retentionDays.";
  }
}
