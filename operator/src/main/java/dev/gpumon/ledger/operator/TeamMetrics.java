package dev.gpumon.ledger.operator;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.ledger.Grouping;
import dev.gpumon.ledger.PricedDay;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Statement;
import dev.gpumon.reconcile.PartReport;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Makes the operator's series of each team's hours and cost in this month, for budget alerts. */
final class TeamMetrics {

  /** Pods name their own teams in a shared namespace, so only the largest teams get series. */
  private static final int MAX_TEAMS = 1000;

  private TeamMetrics() {}

  /** {@code days} are this month's, the oldest first. */
  static List<PartReport.Sample> of(Collection<UsageDay> days) {
    var statement = new Statement(Grouping.of(Grouping.By.TEAM), Statement.Selection.ALL);
    days.forEach(day -> statement.add(new PricedDay("", day, Prices.NONE)));
    Map<String, List<Statement.Line>> byTeam =
        statement.lines().stream()
            .filter(line -> line.usage().seconds().allocated() > 0)
            .collect(groupingBy(line -> line.names().get(0), LinkedHashMap::new, toList()));
    return byTeam.entrySet().stream()
        .limit(MAX_TEAMS)
        .flatMap(team -> samples(team.getKey(), team.getValue()).stream())
        .toList();
  }

  /** A team has a line for each currency. */
  private static List<PartReport.Sample> samples(String team, List<Statement.Line> lines) {
    List<PartReport.Sample> samples = new ArrayList<>();
    long allocated = 0;
    long unpriced = 0;
    for (Statement.Line line : lines) {
      allocated += line.usage().seconds().allocated();
      unpriced += line.usage().unpricedSeconds();
      BigDecimal cost = line.usage().cost();
      if (cost != null) {
        samples.add(
            new PartReport.Sample(
                Metric.TEAM_COST, List.of(team, line.currency()), cost.doubleValue()));
      }
    }
    samples.add(hours(Metric.TEAM_HOURS, team, allocated));
    samples.add(hours(Metric.TEAM_UNPRICED_HOURS, team, unpriced));
    return samples;
  }

  private static PartReport.Sample hours(Metric metric, String team, long seconds) {
    return new PartReport.Sample(metric, List.of(team), PricedUsage.hours(seconds).doubleValue());
  }
}
