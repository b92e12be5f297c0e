package dev.gpumon.ledger;

import dev.gpumon.api.usage.StoredRow;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the hours that an open day has stored and that its accounts no longer show, as happens
 * after a deletion or in the middle of a restore. Each bill keeps the larger of its stored and its
 * counted hours. The two are never added, so an account that comes back counts nothing twice.
 *
 * @param rows the day's rows with those hours kept, and without unseen time
 * @param secondsByModel the GPU seconds of these rows that no account shows
 */
record Shortfall(List<UsageRow> rows, Map<String, Long> secondsByModel) {
  /** An agent rounds its rows again at each write, so a row can lose a second. */
  private static final long MAX_ROUNDING_SECONDS = 60;

  /**
   * The rows that are compared as one. {@code team} is empty where it is the namespace's, so that a
   * new team label does not look like a loss.
   */
  private record Bill(String team, String namespace, String model) {}

  /**
   * Compares the stored rows with those that the accounts give now.
   *
   * @param uncounted the GPU seconds of the fleet's capacity that {@code counted} does not fill
   */
  static Shortfall of(
      List<UsageRow> stored, List<UsageRow> counted, DayTeams teams, long uncounted) {
    List<UsageRow> storedSeen =
        stored.stream().filter(row -> !row.team().equals(UsageRow.UNSEEN)).toList();
    Map<Bill, List<UsageRow>> before = byBill(storedSeen, teams);
    Map<Bill, List<UsageRow>> after = byBill(counted, teams);
    Map<Bill, Long> losses = losses(before, after);

    // What is kept must fit in the fleet's capacity. If it does not, all bills keep the same part.
    long allLost = losses.values().stream().mapToLong(Long::longValue).sum();
    long room = Math.max(uncounted, capacity(storedSeen) - capacity(counted));
    double keptPart = allLost <= room ? 1 : (double) room / (double) allLost;

    Map<String, Long> secondsByModel = new TreeMap<>();
    losses.forEach(
        (bill, lost) -> {
          List<UsageRow> storedRows = rowsOf(before, bill);
          long countedSeconds = capacity(rowsOf(after, bill));
          double keptSeconds = (double) countedSeconds + keptPart * (double) lost;
          double factor = lost == 0 ? 1 : keptSeconds / (double) capacity(storedRows);
          List<UsageRow> kept =
              storedRows.stream().map(row -> teams.rebilled(row).scaled(factor)).toList();
          after.put(bill, kept);
          secondsByModel.merge(bill.model(), capacity(kept) - countedSeconds, Long::sum);
        });
    return new Shortfall(after.values().stream().flatMap(List::stream).toList(), secondsByModel);
  }

  private static Map<Bill, List<UsageRow>> byBill(List<UsageRow> rows, DayTeams teams) {
    Map<Bill, List<UsageRow>> bills = new HashMap<>();
    for (UsageRow row : rows) {
      String team = row.namespace().isEmpty() ? row.team() : teams.podTeam(row);
      var bill = new Bill(team, row.namespace(), row.model());
      bills.computeIfAbsent(bill, unused -> new ArrayList<>()).add(row);
    }
    return bills;
  }

  /** The GPU seconds that each bill has lost. A bill that has lost only illegal time has zero. */
  private static Map<Bill, Long> losses(
      Map<Bill, List<UsageRow>> before, Map<Bill, List<UsageRow>> after) {
    long growth = growth(before, after);
    Map<Bill, Long> losses = new HashMap<>();
    before.forEach(
        (bill, stored) -> {
          List<UsageRow> counted = rowsOf(after, bill);
          // The accounts show the hours of a folded row under their own names, where they look like
          // growth. Those hours are not lost.
          long moved = stored.stream().anyMatch(Shortfall::isFolded) ? growth : 0;
          long lost = capacity(stored) - capacity(counted) - moved;
          boolean illegalOnly = capacity(stored) + capacity(counted) == 0;
          boolean illegalLost =
              illegalOnly && exceedsRounding(illegal(stored) - illegal(counted), illegal(stored));
          if (illegalLost || exceedsRounding(lost, capacity(stored))) {
            losses.put(bill, Math.max(0, lost));
          }
        });
    return losses;
  }

  /** The GPU seconds that were added to the bills that have grown. */
  private static long growth(Map<Bill, List<UsageRow>> before, Map<Bill, List<UsageRow>> after) {
    return after.keySet().stream()
        .mapToLong(bill -> capacity(rowsOf(after, bill)) - capacity(rowsOf(before, bill)))
        .filter(seconds -> seconds > 0)
        .sum();
  }

  /**
   * The value of {@link UsageDay#unseenBeforeLoss}, which marks a day whose accounts went missing.
   * While they are missing, newer hours of the same bills count as unseen. So the mark is removed
   * only when the accounts are back and the unseen time is as small as it was.
   */
  @Nullable Long unseenBeforeLoss(UsageDay stored, long unseenSeconds) {
    Long marked = stored.unseenBeforeLoss();
    if (!secondsByModel.isEmpty()) {
      return marked != null ? marked : stored.rows().stream().mapToLong(StoredRow::unseen).sum();
    }
    return marked != null && unseenSeconds > marked + MAX_ROUNDING_SECONDS ? marked : null;
  }

  private static boolean exceedsRounding(long lost, long stored) {
    return lost > Math.max(2, Math.min(MAX_ROUNDING_SECONDS, stored / 10));
  }

  /** Whether {@link RowSums#fold} has taken away the row's team or namespace. */
  private static boolean isFolded(UsageRow row) {
    boolean ofPods =
        !row.team().equals(UsageRow.SLURM)
            && !row.team().equals(UsageRow.HOST)
            && !row.workload().isEmpty();
    return row.team().equals(UsageRow.OTHER) || (ofPods && row.namespace().isEmpty());
  }

  private static List<UsageRow> rowsOf(Map<Bill, List<UsageRow>> bills, Bill bill) {
    return bills.getOrDefault(bill, List.of());
  }

  private static long capacity(List<UsageRow> rows) {
    return RowSums.capacity(rows);
  }

  private static long illegal(List<UsageRow> rows) {
    return rows.stream().mapToLong(UsageRow::illegal).sum();
  }
}
