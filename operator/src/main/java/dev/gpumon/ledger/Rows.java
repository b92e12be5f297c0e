package dev.gpumon.ledger;

import dev.gpumon.api.UsageRow;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Rows that are summed by their keys, and kept to a size. */
public final class Rows {

  /** Past each limit, the smallest rows lose more of what tells them apart. */
  private static final List<UnaryOperator<UsageRow.Key>> COARSER =
      List.of(
          key -> new UsageRow.Key(key.team(), key.namespace(), UsageRow.OTHER, key.model()),
          key -> new UsageRow.Key(UsageRow.OTHER, key.namespace(), UsageRow.OTHER, key.model()),
          key -> new UsageRow.Key(UsageRow.OTHER, "", UsageRow.OTHER, key.model()));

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

  /** Keeps the {@code most} largest workloads. No total changes. */
  public Rows fold(int most) {
    List<UsageRow> rest = rows.values().stream().filter(row -> !row.workload().isEmpty()).toList();
    rest.forEach(row -> rows.remove(row.key()));
    for (int level = 0; level < COARSER.size(); level++) {
      List<UsageRow> largestFirst =
          rest.stream()
              .sorted(
                  Comparator.comparingLong((UsageRow row) -> -row.allocated() - row.illegal())
                      .thenComparing(UsageRow::key))
              .toList();
      int kept = Math.min(largestFirst.size(), most >> level);
      largestFirst.subList(0, kept).forEach(this::add);
      var folded = new Rows();
      for (UsageRow row : largestFirst.subList(kept, largestFirst.size())) {
        folded.add(row.under(COARSER.get(level).apply(row.key())));
      }
      rest = folded.sorted();
    }
    rest.forEach(this::add);
    return this;
  }
}
