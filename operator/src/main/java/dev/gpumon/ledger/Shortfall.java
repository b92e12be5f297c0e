package dev.gpumon.ledger;

import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What an open day has stored and its accounts no longer show, as after a deletion or in the middle
 * of a restore. Each payer keeps the larger of its stored and its counted hours. Both are parts of
 * the same hours, so an account that comes back counts nothing twice.
 *
 * @param rows the day's rows, without unseen time
 * @param seconds how much of them no account shows, by model
 */
record Shortfall(List<UsageRow> rows, Map<String, Long> seconds) {
  /** An agent rounds its rows anew at each write, so a row can lose a second. */
  private static final long MOST_ROUNDING = 60;

  private record Payer(String team, String namespace, String model) {}

  /** {@code unseen} is how many seconds of the fleet's capacity {@code counted} leaves open. */
  static Shortfall of(List<UsageRow> stored, List<UsageRow> counted, DayTeams teams, long unseen) {
    Function<UsageRow, Payer> payer =
        row ->
            new Payer(
                row.namespace().isEmpty() ? row.team() : teams.podTeam(row),
                row.namespace(),
                row.model());
    List<UsageRow> seen =
        stored.stream().filter(row -> !row.team().equals(UsageRow.UNSEEN)).toList();
    Map<Payer, List<UsageRow>> before = seen.stream().collect(groupingBy(payer));
    Map<Payer, List<UsageRow>> after =
        counted.stream().collect(groupingBy(payer, HashMap::new, Collectors.toList()));
    long growth =
        after.entrySet().stream()
            .mapToLong(
                each ->
                    Math.max(
                        0,
                        capacity(each.getValue())
                            - capacity(before.getOrDefault(each.getKey(), List.of()))))
            .sum();

    Map<Payer, Long> missing = new HashMap<>();
    before.forEach(
        (who, rows) -> {
          List<UsageRow> now = after.getOrDefault(who, List.of());
          // A row that was folded is made of hours that the accounts show under their own names.
          long lost =
              capacity(rows)
                  - capacity(now)
                  - (rows.stream().anyMatch(Shortfall::isFolded) ? growth : 0);
          boolean illegalLost =
              capacity(rows) + capacity(now) == 0
                  && isLoss(illegal(rows) - illegal(now), illegal(rows));
          if (illegalLost || isLoss(lost, capacity(rows))) {
            missing.put(who, lost > 0 ? lost : 0);
          }
        });

    long wanted = missing.values().stream().mapToLong(Long::longValue).sum();
    long room = Math.max(unseen, capacity(seen) - capacity(counted));
    double granted = wanted <= room ? 1 : (double) room / (double) wanted;
    Map<String, Long> seconds = new TreeMap<>();
    missing.forEach(
        (who, lost) -> {
          List<UsageRow> rows = before.getOrDefault(who, List.of());
          long now = capacity(after.getOrDefault(who, List.of()));
          double factor =
              lost == 0 ? 1 : ((double) now + granted * (double) lost) / (double) capacity(rows);
          List<UsageRow> kept =
              rows.stream().map(row -> teams.rebilled(row).scaled(factor)).toList();
          after.put(who, kept);
          seconds.merge(who.model(), capacity(kept) - now, Long::sum);
        });
    return new Shortfall(after.values().stream().flatMap(List::stream).toList(), seconds);
  }

  /**
   * The day's mark of a loss, or null. While accounts are missing, newer hours of the same payers
   * turn unseen. So the mark goes only once they are back, and the unseen time is as it was.
   */
  @Nullable Long unseenBeforeLoss(UsageDay stored, long unseen) {
    Long marked = stored.unseenBeforeLoss();
    if (!seconds.isEmpty()) {
      return marked != null ? marked : stored.rows().stream().mapToLong(UsageRow::unseen).sum();
    }
    return marked != null && unseen > marked + MOST_ROUNDING ? marked : null;
  }

  private static boolean isLoss(long lost, long stored) {
    return lost > Math.max(2, Math.min(MOST_ROUNDING, stored / 10));
  }

  private static boolean isFolded(UsageRow row) {
    boolean ofPods =
        !row.team().equals(UsageRow.SLURM)
            && !row.team().equals(UsageRow.HOST)
            && !row.workload().isEmpty();
    return row.team().equals(UsageRow.OTHER) || (ofPods && row.namespace().isEmpty());
  }

  private static long capacity(List<UsageRow> rows) {
    return rows.stream().mapToLong(UsageRow::capacity).sum();
  }

  private static long illegal(List<UsageRow> rows) {
    return rows.stream().mapToLong(UsageRow::illegal).sum();
  }
}
