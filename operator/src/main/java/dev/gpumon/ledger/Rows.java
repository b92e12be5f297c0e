package dev.gpumon.ledger;

import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.usage.UsageRow;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Rows that are summed by their keys, and kept to a size. */
public final class Rows {
  /**
   * A way to save room: in each group, all but the largest rows get a coarser key.
   *
   * @param spared how many rows of a group it always leaves alone
   */
  private record Cut(
      Function<UsageRow, String> group, int spared, UnaryOperator<UsageRow.Key> coarser) {}

  /**
   * For when even one row for each team and namespace is too much. A namespace whose pods name very
   * many teams gives way first, so that it costs no other namespace anything.
   */
  private static final List<Cut> CUTS =
      List.of(
          new Cut(
              UsageRow::namespace,
              64,
              key ->
                  new UsageRow.Key(UsageRow.OTHER, key.namespace(), UsageRow.OTHER, key.model())),
          new Cut(
              row -> "",
              2000,
              key -> new UsageRow.Key(key.team(), "", UsageRow.OTHER, key.model())),
          new Cut(
              row -> "",
              0,
              key -> new UsageRow.Key(UsageRow.OTHER, "", UsageRow.OTHER, key.model())));

  private static final Comparator<UsageRow> LARGEST_FIRST =
      Comparator.comparingLong((UsageRow row) -> -row.allocated() - row.illegal())
          .thenComparing(UsageRow::key);

  private final Map<UsageRow.Key, UsageRow> rows = new HashMap<>();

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
   * Makes the rows fit in {@code mostBytes} when stored. Teams and namespaces come first, and what
   * room is left goes to the names of the largest workloads. No total changes.
   */
  public Rows fold(int mostWorkloads, long mostBytes) {
    List<UsageRow> workloads =
        rows.values().stream()
            .filter(row -> !row.workload().isEmpty())
            .sorted(LARGEST_FIRST)
            .toList();
    if (workloads.size() <= mostWorkloads && StoredSize.ofAll(rows.values()) <= mostBytes) {
      return this;
    }
    workloads.forEach(row -> rows.remove(row.key()));
    long room = mostBytes - StoredSize.ofAll(rows.values());
    long spare = room - StoredSize.ofAll(withoutWorkloads(workloads));
    long forNames = spare >= 0 ? spare : room / 4;
    int named = 0;
    for (UsageRow row : workloads) {
      int size = StoredSize.of(row);
      if (named == mostWorkloads || size > forNames) {
        break;
      }
      forNames -= size;
      room -= size;
      named++;
      add(row);
    }
    List<UsageRow> rest = withoutWorkloads(workloads.subList(named, workloads.size()));
    for (Cut cut : CUTS) {
      for (int kept = rest.size(); kept > cut.spared() && StoredSize.ofAll(rest) > room; ) {
        kept = Math.max(cut.spared(), kept * 3 / 4);
        rest = keepLargest(rest, kept, cut);
      }
    }
    rest.forEach(this::add);
    return this;
  }

  private static List<UsageRow> withoutWorkloads(List<UsageRow> workloads) {
    var sums = new Rows();
    workloads.forEach(
        row ->
            sums.add(
                row.under(
                    new UsageRow.Key(row.team(), row.namespace(), UsageRow.OTHER, row.model()))));
    return sums.sorted();
  }

  private static List<UsageRow> keepLargest(List<UsageRow> all, int kept, Cut cut) {
    var sums = new Rows();
    for (List<UsageRow> group :
        all.stream().sorted(LARGEST_FIRST).collect(groupingBy(cut.group())).values()) {
      for (int i = 0; i < group.size(); i++) {
        UsageRow row = group.get(i);
        sums.add(i < kept ? row : row.under(cut.coarser().apply(row.key())));
      }
    }
    return sums.sorted();
  }
}
