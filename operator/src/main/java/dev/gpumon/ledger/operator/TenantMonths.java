package dev.gpumon.ledger.operator;

import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.RowSums;
import dev.gpumon.ledger.Statement;
import java.time.YearMonth;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Works out each namespace's hours of this month and the last. They go into its GpuNamespaceReport,
 * because a tenant may not read the ledger.
 */
public final class TenantMonths {

  /** A line's names come in this order. */
  private static final List<Statement.By> GROUPS =
      List.of(Statement.By.NAMESPACE, Statement.By.TEAM, Statement.By.MODEL);

  private TenantMonths() {}

  /** Returns the day with only what {@link #of} needs, so that two months of days fit in memory. */
  public static UsageDay reduced(UsageDay day) {
    var rows = new RowSums();
    for (UsageRow row : day.rows()) {
      if (!row.namespace().isEmpty()) {
        var withoutWorkload =
            new UsageRow.Key(
                row.team().intern(), row.namespace().intern(), "", row.model().intern());
        rows.add(row.under(withoutWorkload));
      }
    }
    return new UsageDay(
        day.version(),
        day.day(),
        day.from(),
        day.until(),
        day.closed(),
        day.currency(),
        day.prices(),
        rows.sorted(),
        /* teams= */ null,
        /* nodes= */ null,
        /* sharedNamespaces= */ null,
        day.unseenBeforeLoss());
  }

  /**
   * Returns the months by namespace. This month comes first, even if it has no hours.
   *
   * @param days the oldest first
   */
  public static Map<String, List<NamespaceStatus.Month>> of(
      YearMonth thisMonth, Collection<UsageDay> days) {
    MonthSum current = MonthSum.of(thisMonth, days);
    MonthSum previous = MonthSum.of(thisMonth.minusMonths(1), days);
    Map<String, List<NamespaceStatus.Month>> months = new HashMap<>();
    current.byNamespace().forEach((namespace, month) -> months.put(namespace, List.of(month)));
    previous
        .byNamespace()
        .forEach(
            (namespace, month) -> {
              NamespaceStatus.Month first =
                  current.byNamespace().getOrDefault(namespace, current.empty(month.currency()));
              months.put(namespace, List.of(first, month));
            });
    return months;
  }

  /** One month, for all the namespaces that have hours in it. */
  private record MonthSum(
      YearMonth month, List<String> notes, Map<String, NamespaceStatus.Month> byNamespace) {

    static MonthSum of(YearMonth month, Collection<UsageDay> days) {
      BillingPeriod period = BillingPeriod.of(month);
      var statement = new Statement(GROUPS, /* namespace= */ null, Prices.NONE);
      days.stream().filter(period::include).forEach(statement::add);
      List<String> notes = period.notes();
      Map<String, NamespaceStatus.Month> byNamespace = new HashMap<>();
      statement.lines().stream()
          .collect(groupingBy(line -> line.names().get(0)))
          .forEach(
              (namespace, lines) ->
                  byNamespace.put(namespace, toMonth(month, statement.currency(), notes, lines)));
      return new MonthSum(month, notes, byNamespace);
    }

    NamespaceStatus.Month empty(String currency) {
      return toMonth(month, currency, notes, List.of());
    }
  }

  private static NamespaceStatus.Month toMonth(
      YearMonth month, String currency, List<String> notes, List<Statement.Line> lines) {
    long allocated = lines.stream().mapToLong(line -> line.usage().seconds().allocated()).sum();
    List<NamespaceStatus.Hours> rows =
        lines.stream()
            .map(line -> line.usage().forTenant(line.names().get(1), line.names().get(2)))
            .toList();
    return new NamespaceStatus.Month(
        month.toString(), PricedUsage.hours(allocated).doubleValue(), currency, notes, rows);
  }
}
