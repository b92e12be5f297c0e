package dev.gpumon.ledger.operator;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.ledger.Grouping;
import dev.gpumon.ledger.Grouping.By;
import dev.gpumon.ledger.PricedDay;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.RowSums;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.TenantHours;
import java.time.YearMonth;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/** One namespace's hours of one month, which {@link TenantMonths} puts in its report. */
final class NamespaceMonth {

  /** A report names this many rows of workloads, and as many more by their labels alone. */
  private static final int MAX_ROWS = 50;

  /** A reader adds up the workloads' costs, so they have more decimals than the sum needs. */
  private static final int WORKLOAD_DECIMALS = 6;

  private static final int MAX_PRICES = 100;

  /** Both are empty while the ledger has no day of format 2. */
  record Cluster(String name, String id) {}

  private final Cluster cluster;
  private final Statement statement;

  /** {@code rows} has the oldest day first. */
  NamespaceMonth(Cluster cluster, Map<PricedDay, List<UsageRow>> rows) {
    this.cluster = cluster;
    Stream<Grouping> byLabels =
        rows.values().stream()
            .flatMap(List::stream)
            .flatMap(row -> row.key().labels().keySet().stream())
            .distinct()
            .map(Grouping::byLabel);
    Stream<Grouping> byNames = Grouping.of(By.TEAM, By.WORKLOAD, By.MODEL, By.POOL).stream();
    statement = new Statement(Stream.concat(byNames, byLabels).toList(), Statement.Selection.ALL);
    rows.forEach(statement::add);
  }

  /** A report has one currency. Hours that were priced in an earlier one have no cost in it. */
  NamespaceStatus.Month report(YearMonth month, List<String> notes) {
    String currency = statement.currencyOf(cluster.name());
    Map<UsageRow.Key, PricedUsage> sums = new HashMap<>();
    for (Statement.Line line : statement.lines()) {
      // The lines are grouped by every part of a key, so any of a line's rows has that key.
      UsageRow row = line.usage().seconds();
      PricedUsage usage =
          line.currency().equals(currency) ? line.usage() : PricedUsage.withoutPrice(row);
      sums.merge(row.key(), usage, PricedUsage::plus);
    }
    long allocated = sums.values().stream().mapToLong(usage -> usage.seconds().allocated()).sum();
    Map<UsageRow.Key, PricedUsage> byModel =
        keepLargest(sums, 0, key -> new UsageRow.Key(key.team(), "", "", key.model()));
    Map<UsageRow.Key, PricedUsage> named = keepLargest(sums, MAX_ROWS, NamespaceMonth::unnamed);
    Map<UsageRow.Key, PricedUsage> workloads =
        keepLargest(named, 2 * MAX_ROWS, key -> RowSums.withoutLabels(unnamed(key)));
    return new NamespaceStatus.Month(
        month.toString(),
        PricedUsage.hours(allocated).doubleValue(),
        currency,
        notes,
        toRows(byModel, PricedUsage.CENTS),
        toRows(workloads, WORKLOAD_DECIMALS),
        StringUtils.defaultIfEmpty(cluster.name(), null),
        StringUtils.defaultIfEmpty(cluster.id(), null),
        statement.prices().stream()
            .filter(price -> price.rate().currency().equals(currency))
            .limit(MAX_PRICES)
            .map(TenantHours::write)
            .toList(),
        statement.remarks());
  }

  private static UsageRow.Key unnamed(UsageRow.Key key) {
    return key.withWorkload(UsageRow.OTHER);
  }

  /** All but the largest sums get a coarser key, and so merge. */
  private static Map<UsageRow.Key, PricedUsage> keepLargest(
      Map<UsageRow.Key, PricedUsage> sums, int kept, UnaryOperator<UsageRow.Key> coarser) {
    Map<UsageRow.Key, PricedUsage> merged = new HashMap<>();
    int place = 0;
    for (Map.Entry<UsageRow.Key, PricedUsage> sum : largestFirst(sums)) {
      UsageRow.Key key = place++ < kept ? sum.getKey() : coarser.apply(sum.getKey());
      merged.merge(key, sum.getValue(), PricedUsage::plus);
    }
    return merged;
  }

  private static List<NamespaceStatus.Hours> toRows(
      Map<UsageRow.Key, PricedUsage> sums, int decimals) {
    return largestFirst(sums).stream()
        .map(sum -> TenantHours.write(sum.getKey(), sum.getValue(), decimals))
        .toList();
  }

  private static List<Map.Entry<UsageRow.Key, PricedUsage>> largestFirst(
      Map<UsageRow.Key, PricedUsage> sums) {
    return sums.entrySet().stream()
        .sorted(
            Comparator.comparingLong(
                    (Map.Entry<UsageRow.Key, PricedUsage> sum) ->
                        -sum.getValue().seconds().allocated())
                .thenComparing(Map.Entry::getKey))
        .toList();
  }
}
