package dev.gpumon.ledger.cli;

import static java.util.stream.Collectors.joining;

import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Resources;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.ledger.Period;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.State;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.commons.text.StringSubstitutor;
import org.jspecify.annotations.Nullable;

/** One self-contained page of a period, for someone who will not run a command. */
final class UsagePage {

  private static final int MOST_WORKLOADS = 15;

  private record Band(String name, ToLongFunction<UsageRow> seconds) {}

  private static final List<Band> BANDS =
      List.of(
          new Band("used", UsageRow::used),
          new Band("idle", UsageRow::idle),
          new Band("unmeasured", UsageRow::unmeasured),
          new Band("unallocated", UsageRow::unallocated),
          new Band("unseen", UsageRow::unseen));

  final Statement teams;
  private final Statement days;
  private final Statement workloads;

  UsagePage(@Nullable String namespace, Prices overrides) {
    teams = new Statement(List.of(Statement.By.TEAM), namespace, overrides);
    days = new Statement(List.of(Statement.By.DAY), namespace, overrides);
    workloads =
        new Statement(List.of(Statement.By.WORKLOAD, Statement.By.TEAM), namespace, overrides);
  }

  void add(UsageDay day) {
    Stream.of(teams, days, workloads).forEach(each -> each.add(day));
  }

  String html(String title, Period period, List<String> notes) {
    PricedUsage total = teams.total();
    var hours = Cells.figures(PricedUsage.hours(total.seconds().capacity()));
    var money = Cells.figures(total.cost());
    Function<ToLongFunction<UsageRow>, Function<Line, @Nullable Object>> time =
        part ->
            line ->
                line.state() == State.ALLOCATED
                    ? hours.apply(PricedUsage.hours(part.applyAsLong(line.tally().seconds())))
                    : null;
    Function<Line, @Nullable Object> idleCost =
        line -> line.state() == State.ALLOCATED ? money.apply(line.tally().idleCost()) : null;
    String unit = total.cost() == null ? "" : ", " + teams.currency();
    Map<String, Function<Line, @Nullable Object>> byTeam = new LinkedHashMap<>();
    byTeam.put("Team", line -> line.names().get(0));
    byTeam.put("Hours", line -> hours.apply(PricedUsage.hours(line.tally().seconds().capacity())));
    byTeam.put(
        "Cost" + unit,
        line ->
            line.tally().cost() == null
                ? null
                : money.apply(line.tally().cost()) + (line.tally().unpriced() > 0 ? "+" : ""));
    byTeam.put("Idle cost", idleCost);
    byTeam.put("Used", time.apply(UsageRow::used));
    byTeam.put("Idle", time.apply(UsageRow::idle));
    byTeam.put("Unmeasured", time.apply(UsageRow::unmeasured));
    byTeam.put("Illegal", time.apply(UsageRow::illegal));
    byTeam.put("kWh", line -> hours.apply(line.tally().kilowattHours()));
    Map<String, Function<Line, @Nullable Object>> byWorkload = new LinkedHashMap<>();
    byWorkload.put("Workload", line -> line.names().get(0));
    byWorkload.put("Idle cost" + unit, idleCost);
    byWorkload.put("Idle hours", time.apply(UsageRow::idle));
    byWorkload.put("Hours held", time.apply(UsageRow::allocated));
    byWorkload.put("Team", line -> line.names().get(1));
    List<Line> idlest =
        workloads.lines().stream()
            .filter(line -> line.tally().seconds().idle() > 0)
            .sorted(
                Comparator.comparing((Line line) -> line.tally().idlePrice())
                    .thenComparingLong(line -> line.tally().seconds().idle())
                    .reversed())
            .limit(MOST_WORKLOADS)
            .toList();
    return new StringSubstitutor(
            Map.of(
                "title", text(title),
                "headlines",
                    headline(
                            hours.apply(PricedUsage.hours(total.seconds().capacity())), "GPU hours")
                        + headline(
                            hours.apply(PricedUsage.hours(total.seconds().idle())), "held and idle")
                        + headline(money.apply(total.cost()), "cost" + unit)
                        + headline(money.apply(total.idleCost()), "cost of idle hours"),
                "notes",
                    notes.stream()
                        .map(note -> "<p class=note>" + text(note) + "</p>")
                        .collect(joining()),
                "chart", chart(period),
                "teams",
                    table(
                        byTeam,
                        Stream.concat(
                                teams.lines().stream(),
                                Stream.of(new Line(List.of("Total"), State.ALLOCATED, total)))
                            .toList()),
                "workloads",
                    idlest.isEmpty()
                        ? "<p>No idle hours are listed.</p>"
                        : table(byWorkload, idlest)))
        .setDisableSubstitutionInValues(true)
        .replace(Resources.text(UsagePage.class, "usage.html"));
  }

  private static String headline(@Nullable String figure, String what) {
    return figure == null ? "" : "<div><b>" + figure + "</b>" + text(what) + "</div>";
  }

  /** A bar for each day, which is empty where the ledger has none. */
  private String chart(Period period) {
    Map<String, UsageRow> byDay = new HashMap<>();
    days.lines()
        .forEach(line -> byDay.merge(line.names().get(0), line.tally().seconds(), UsageRow::plus));
    long most = byDay.values().stream().mapToLong(UsageRow::capacity).max().orElse(0);
    if (most == 0) {
      return "<p>No hours are listed by day.</p>";
    }
    var figures = Cells.figures(PricedUsage.hours(most));
    var bars = new StringBuilder();
    period
        .first
        .datesUntil(period.last.plusDays(1))
        .forEach(
            day -> {
              UsageRow sum = byDay.getOrDefault(day.toString(), PricedUsage.ZERO.seconds());
              bars.append("<div>");
              BANDS.stream()
                  .filter(band -> band.seconds().applyAsLong(sum) > 0)
                  .forEach(
                      band ->
                          bars.append(
                              String.format(
                                  Locale.ROOT,
                                  "<i class=%s style=\"height:%.2f%%\" title=\"%s: %s hours"
                                      + " %s\"></i>",
                                  band.name(),
                                  100.0 * (double) band.seconds().applyAsLong(sum) / (double) most,
                                  day,
                                  figures.apply(PricedUsage.hours(band.seconds().applyAsLong(sum))),
                                  band.name())));
              bars.append("</div>\n");
            });
    return "<p class=legend>"
        + BANDS.stream()
            .map(band -> "<span><i class=" + band.name() + "></i>" + band.name() + "</span>")
            .collect(joining())
        + "</p>\n<p class=axis>"
        + figures.apply(PricedUsage.hours(most))
        + " hours</p>\n"
        + "<div class=chart role=img aria-label=\"GPU hours by day\">\n"
        + bars
        + "</div>\n<p class=axis><span>"
        + period.first
        + "</span><span>"
        + period.last
        + "</span></p>";
  }

  private static String table(
      Map<String, Function<Line, @Nullable Object>> columns, List<Line> lines) {
    return "<div class=scroll><table>\n<tr>"
        + columns.keySet().stream().map(header -> "<th>" + text(header)).collect(joining())
        + "\n"
        + lines.stream()
            .map(
                line ->
                    "<tr>"
                        + columns.values().stream()
                            .map(column -> "<td>" + text(Objects.toString(column.apply(line), "-")))
                            .collect(joining())
                        + "\n")
            .collect(joining())
        + "</table></div>";
  }

  private static String text(String raw) {
    return StringEscapeUtils.escapeHtml4(Text.printable(raw));
  }
}
