package dev.gpumon.ledger;

import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.usage.UsageRow;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Adds up rows that have the same key, and can fold small rows together so that all fit in a stored
 * object. Agents use it for their accounts, and the operator for the days. Not thread-safe.
 */
public final class RowSums {
  /**
   * A way to save room: in each group, all but the largest rows get a coarser key, and so merge.
   *
   * @param minKept how many rows of a group always keep their key
   */
  private record Folding(
      Function<UsageRow, String> group, int minKept, UnaryOperator<UsageRow.Key> coarser) {}

  /**
   * These are tried in turn when even one row for each team and namespace is too much. A namespace
   * whose pods name very many teams is folded first, so that it costs no other namespace anything.
   */
  private static final List<Folding> FOLDINGS =
      List.of(
          new Folding(UsageRow::namespace, 64, RowSums::withoutTeam),
          new Folding(row -> "", 2000, RowSums::withoutNamespace),
          new Folding(row -> "", 0, key -> withoutNamespace(withoutTeam(key))));

  private static final Comparator<UsageRow> LARGEST_FIRST =
      Comparator.comparingLong((UsageRow row) -> -row.allocated() - row.illegal())
          .thenComparing(UsageRow::key);

  private final Map<UsageRow.Key, UsageRow> rows = new HashMap<>();

  /** The rows' part of the fleet's capacity, in GPU seconds. */
  public static long capacity(List<UsageRow> rows) {
    return rows.stream().mapToLong(UsageRow::capacity).sum();
  }

  public void add(UsageRow row) {
    rows.merge(row.key(), row, UsageRow::plus);
  }

  public int size() {
    return rows.size();
  }

  public List<UsageRow> sorted() {
    return rows.values().stream().sorted(Comparator.comparing(UsageRow::key)).toList();
  }

  /**
   * Merges rows until they fit in {@code maxBytes} when stored. Teams and namespaces come first,
   * and the room that is left goes to the names of the largest workloads. No total changes.
   */
  public void fold(int maxWorkloads, long maxBytes) {
    List<UsageRow> workloads =
        rows.values().stream()
            .filter(row -> !row.workload().isEmpty())
            .sorted(LARGEST_FIRST)
            .toList();
    if (workloads.size() <= maxWorkloads && StoredSize.ofAll(rows.values()) <= maxBytes) {
      return;
    }
    workloads.forEach(row -> rows.remove(row.key()));
    long room = maxBytes - StoredSize.ofAll(rows.values());
    long spare = room - StoredSize.ofAll(withoutWorkloads(workloads));
    // Where not even the teams and namespaces fit, the largest workloads still get some room.
    long roomForNames = spare >= 0 ? spare : room / 4;
    List<UsageRow> named = firstThatFit(workloads, maxWorkloads, roomForNames);
    List<UsageRow> unnamed = withoutWorkloads(workloads.subList(named.size(), workloads.size()));
    named.forEach(this::add);
    foldToFit(unnamed, room - StoredSize.ofAll(named)).forEach(this::add);
  }

  private static List<UsageRow> firstThatFit(List<UsageRow> rows, int maxRows, long maxBytes) {
    int count = 0;
    long bytes = 0;
    for (UsageRow row : rows) {
      bytes += StoredSize.of(row);
      if (count == maxRows || bytes > maxBytes) {
        break;
      }
      count++;
    }
    return rows.subList(0, count);
  }

  private static List<UsageRow> foldToFit(List<UsageRow> rows, long maxBytes) {
    List<UsageRow> folded = rows;
    for (Folding folding : FOLDINGS) {
      int kept = folded.size();
      while (kept > folding.minKept() && StoredSize.ofAll(folded) > maxBytes) {
        kept = Math.max(folding.minKept(), kept * 3 / 4);
        folded = keepLargest(folded, kept, folding);
      }
    }
    return folded;
  }

  private static List<UsageRow> keepLargest(List<UsageRow> rows, int kept, Folding folding) {
    var sums = new RowSums();
    for (List<UsageRow> group :
        rows.stream().sorted(LARGEST_FIRST).collect(groupingBy(folding.group())).values()) {
      for (int i = 0; i < group.size(); i++) {
        UsageRow row = group.get(i);
        sums.add(i < kept ? row : row.under(folding.coarser().apply(row.key())));
      }
    }
    return sums.sorted();
  }

  private static List<UsageRow> withoutWorkloads(List<UsageRow> rows) {
    var sums = new RowSums();
    for (UsageRow row : rows) {
      sums.add(
          row.under(new UsageRow.Key(row.team(), row.namespace(), UsageRow.OTHER, row.model())));
    }
    return sums.sorted();
  }

  private static UsageRow.Key withoutTeam(UsageRow.Key key) {
    return new UsageRow.Key(UsageRow.OTHER, key.namespace(), UsageRow.OTHER, key.model());
  }

  private static UsageRow.Key withoutNamespace(UsageRow.Key key) {
    return new UsageRow.Key(key.team(), "", UsageRow.OTHER, key.model());
  }
}
