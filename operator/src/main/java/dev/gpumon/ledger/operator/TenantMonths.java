package dev.gpumon.ledger.operator;

import static java.util.stream.Collectors.groupingBy;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.ledger.Period;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Rows;
import dev.gpumon.ledger.Statement;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Each namespace's hours of this month and the last. */
public final class TenantMonths {

  private TenantMonths() {}

  /** With no more than {@link #of} needs, for a cache. */
  public static UsageDay reduced(UsageDay day) {
    var rows = new Rows();
    day.rows().stream()
        .filter(row -> !row.namespace().isEmpty())
        .forEach(
            row ->
                rows.add(
                    row.under(
                        new UsageRow.Key(
                            row.team().intern(),
                            row.namespace().intern(),
                            "",
                            row.model().intern()))));
    return new UsageDay(
        day.version(),
        day.day(),
        day.from(),
        day.until(),
        day.closed(),
        day.currency(),
        day.prices(),
        rows.sorted(),
        null,
        null,
        null,
        day.unseenBeforeLoss());
  }

  /** By namespace. {@code days} are in their order. */
  public static Map<String, List<NamespaceStatus.Month>> of(
      YearMonth current, Collection<UsageDay> days) {
    Map<String, List<NamespaceStatus.Month>> months = new HashMap<>();
    for (YearMonth month : List.of(current, current.minusMonths(1))) {
      Period period = Period.of(month);
      var statement =
          new Statement(
              List.of(Statement.By.NAMESPACE, Statement.By.TEAM, Statement.By.MODEL),
              null,
              Prices.NONE);
      days.stream().filter(period::take).forEach(statement::add);
      List<String> notes = period.notes();
      statement.lines().stream()
          .collect(groupingBy(line -> line.names().get(0)))
          .forEach(
              (namespace, lines) ->
                  months
                      .computeIfAbsent(namespace, unused -> new ArrayList<>())
                      .add(
                          new NamespaceStatus.Month(
                              month.toString(),
                              PricedUsage.hours(
                                      lines.stream()
                                          .mapToLong(line -> line.tally().seconds().allocated())
                                          .sum())
                                  .doubleValue(),
                              statement.currency(),
                              notes,
                              lines.stream()
                                  .map(
                                      line ->
                                          line.tally()
                                              .forTenant(line.names().get(1), line.names().get(2)))
                                  .toList())));
    }
    // This month comes first, also where it is empty.
    Period period = Period.of(current);
    days.forEach(period::take);
    months.values().stream()
        .filter(each -> !each.get(0).month().equals(current.toString()))
        .forEach(
            each ->
                each.add(
                    0,
                    new NamespaceStatus.Month(
                        current.toString(), 0, each.get(0).currency(), period.notes(), List.of())));
    return months;
  }
}
