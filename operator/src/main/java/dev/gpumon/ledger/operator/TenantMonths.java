package dev.gpumon.ledger.operator;

import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.PricedDay;
import dev.gpumon.ledger.RowSums;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Works out each namespace's hours of this month and the last. They go into its GpuNamespaceReport,
 * because a tenant may not read the ledger.
 */
public final class TenantMonths {

  private TenantMonths() {}

  /** Returns the day without what only an open day needs, so that two months fit in memory. */
  public static UsageDay reduced(UsageDay day) {
    return new UsageDay(
        day.version(),
        day.day(),
        day.from(),
        day.until(),
        day.closed(),
        day.currency(),
        day.prices(),
        day.rows(),
        /* teams= */ null,
        /* nodes= */ null,
        /* sharedNamespaces= */ null,
        day.unseenBeforeLoss(),
        day.format2());
  }

  /**
   * Returns the months by namespace. This month comes first, even if it has no hours.
   *
   * @param days the oldest first
   */
  public static Map<String, List<NamespaceStatus.Month>> of(
      YearMonth thisMonth, Collection<UsageDay> days) {
    UsageDay.Format2 latest =
        days.stream()
            .flatMap(day -> Stream.ofNullable(day.format2()))
            .reduce((earlier, later) -> later)
            .orElse(null);
    var cluster =
        latest == null
            ? new NamespaceMonth.Cluster("", "")
            : new NamespaceMonth.Cluster(latest.cluster(), latest.clusterId());
    MonthSum current = MonthSum.of(thisMonth, cluster, days);
    MonthSum previous = MonthSum.of(thisMonth.minusMonths(1), cluster, days);
    Map<String, List<NamespaceStatus.Month>> months = new HashMap<>();
    current.byNamespace().forEach((namespace, month) -> months.put(namespace, List.of(month)));
    previous
        .byNamespace()
        .forEach(
            (namespace, month) -> {
              NamespaceStatus.Month first =
                  current.byNamespace().getOrDefault(namespace, current.emptyLike(month));
              months.put(namespace, List.of(first, month));
            });
    return months;
  }

  /** One month, for all the namespaces that have hours in it. */
  private record MonthSum(
      YearMonth month, List<String> notes, Map<String, NamespaceStatus.Month> byNamespace) {

    static MonthSum of(YearMonth month, NamespaceMonth.Cluster cluster, Collection<UsageDay> days) {
      BillingPeriod period = BillingPeriod.of(month);
      Map<String, Map<PricedDay, List<UsageRow>>> rows = new HashMap<>();
      boolean lostNamespaces = false;
      for (UsageDay day : days) {
        if (period.include(day)) {
          var priced = new PricedDay(cluster.name(), day, Prices.NONE);
          List<UsageRow> usage = day.usage();
          lostNamespaces |= usage.stream().anyMatch(RowSums::lostNamespace);
          usage.stream()
              .filter(row -> !row.namespace().isEmpty())
              .collect(groupingBy(UsageRow::namespace))
              .forEach(
                  (namespace, own) ->
                      rows.computeIfAbsent(namespace, unused -> new LinkedHashMap<>())
                          .put(priced, own));
        }
      }
      List<String> notes = new ArrayList<>(period.notes());
      if (lostNamespaces) {
        notes.add(
            "A day had more rows than it can store, so this namespace's figures may be too low.");
      }
      Map<String, NamespaceStatus.Month> byNamespace = new HashMap<>();
      rows.forEach(
          (namespace, own) ->
              byNamespace.put(namespace, new NamespaceMonth(cluster, own).report(month, notes)));
      return new MonthSum(month, notes, byNamespace);
    }

    NamespaceStatus.Month emptyLike(NamespaceStatus.Month other) {
      return new NamespaceStatus.Month(
          month.toString(),
          0,
          other.currency(),
          notes,
          List.of(),
          List.of(),
          other.cluster(),
          other.clusterId(),
          List.of(),
          List.of());
    }
  }
}
