package dev.gpumon.ledger;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.usage.UsageRow;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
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
   * These are tried in turn when even the rows without workloads are too much. Labels give way
   * before teams. A namespace whose pods name very many of either is folded first, so that it costs
   * no other namespace anything.
   */
  private static final List<Folding> FOLDINGS =
      List.of(
          new Folding(UsageRow::namespace, 0, RowSums::withoutLabels),
          new Folding(UsageRow::namespace, 64, RowSums::withoutTeam),
          new Folding(row -> "", 2000, RowSums::withoutNamespace),
          new Folding(row -> "", 0, key -> withoutNamespace(withoutTeam(key))));

  private static final Comparator<UsageRow> LARGEST_FIRST =
      Comparator.comparingLong((UsageRow row) -> -row.allocated() - row.illegal())
          .thenComparing(UsageRow::key);

  private static final int MAX_POOLS = 64;

  private final Map<UsageRow.Key, UsageRow> rows = new HashMap<>();

  /** The rows' part of the fleet's capacity, in GPU seconds. */
  public static long capacity(List<UsageRow> rows) {
    return rows.stream().mapToLong(UsageRow::capacity).sum();
  }

  /** Whether this is a row of pods whose namespace {@link #fold} has taken away. */
  public static boolean lostNamespace(UsageRow row) {
    boolean ofPods = !row.team().equals(UsageRow.SLURM) && !row.team().equals(UsageRow.HOST);
    return ofPods && row.namespace().isEmpty() && row.workload().equals(UsageRow.OTHER);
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
   * Merges the smallest pools into one named (other) if there are too many, as when the pool label
   * differs on every node. The pools in {@code priced} always stay.
   */
  public void foldPools(Set<String> priced) {
    Map<String, Long> seconds = new TreeMap<>();
    rows.values().forEach(row -> seconds.merge(row.pool(), row.capacity(), Long::sum));
    Set<String> small =
        seconds.keySet().stream()
            .filter(pool -> !pool.isEmpty() && !priced.contains(pool))
            .sorted(Comparator.comparing(seconds::get, Comparator.reverseOrder()))
            .skip(MAX_POOLS)
            .collect(toSet());
    for (UsageRow row : List.copyOf(rows.values())) {
      if (small.contains(row.pool())) {
        rows.remove(row.key());
        add(row.under(row.key().withPool(UsageRow.OTHER)));
      }
    }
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
      bytes += StoredSize.ofRow(row);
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
      sums.add(row.under(row.key().withWorkload(UsageRow.OTHER)));
    }
    return sums.sorted();
  }

  /** Gives each label the value (other), so that a bill shows which hours have lost theirs. */
  public static UsageRow.Key withoutLabels(UsageRow.Key key) {
    Map<String, String> labels = new TreeMap<>(key.labels());
    labels.replaceAll((name, value) -> UsageRow.OTHER);
    return key.withLabels(labels);
  }

  private static UsageRow.Key withoutTeam(UsageRow.Key key) {
    return key.withTeam(UsageRow.OTHER);
  }

  private static UsageRow.Key withoutNamespace(UsageRow.Key key) {
    return key.withNamespace("");
  }
}
