package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.settings.Prices;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.Resources;
import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.Statement.By;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.State;
import java.time.LocalDate;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.commons.text.StringSubstitutor;
import org.jspecify.annotations.Nullable;

/**
 * The HTML page that {@code gpumon usage -o html} prints, for someone who will not run a command.
 * It fills in the template usage.html, and loads nothing from elsewhere.
 */
final class UsagePage {

  private static final int MAX_WORKLOADS = 15;

  /** One colour in a day's bar. Its name is also its CSS class. */
  private record Band(String name, ToLongFunction<UsageRow> seconds) {}

  private static final List<Band> BANDS =
      List.of(
          new Band("used", UsageRow::used),
          new Band("idle", UsageRow::idle),
          new Band("unmeasured", UsageRow::unmeasured),
          new Band("unallocated", UsageRow::unallocated),
          new Band("unseen", UsageRow::unseen));

  private record Column(String header, Function<Line, @Nullable String> cell) {}

  private final Statement teams;
  private final Statement days;
  private final Statement workloads;

  UsagePage(@Nullable String namespace, Prices overrides) {
    teams = new Statement(List.of(By.TEAM), namespace, overrides);
    days = new Statement(List.of(By.DAY), namespace, overrides);
    workloads = new Statement(List.of(By.WORKLOAD, By.TEAM), namespace, overrides);
  }

  /** The statement by team, which the page's totals and notes come from. */
  Statement teams() {
    return teams;
  }

  void add(UsageDay day) {
    Stream.of(teams, days, workloads).forEach(statement -> statement.add(day));
  }

  String html(String title, BillingPeriod period, List<String> notes) {
    var total = new Line(List.of("Total"), State.ALLOCATED, teams.total());
    var cells = new UsageCells(total.usage());
    String currency = total.usage().cost() == null ? "" : ", " + teams.currency();
    Map<String, String> sections =
        Map.of(
            "title", escape(title),
            "headlines", headlines(total, cells, currency),
            "notes", notes.stream().map(UsagePage::note).collect(joining()),
            "chart", chart(period),
            "teams", teamTable(total, cells, currency),
            "workloads", idleWorkloadTable(cells, currency));
    return new StringSubstitutor(sections)
        .setDisableSubstitutionInValues(true)
        .replace(Resources.text(UsagePage.class, "usage.html"));
  }

  private static String headlines(Line total, UsageCells cells, String currency) {
    return headline(cells.capacity(total), "GPU hours")
        + headline(cells.heldHours(total, UsageRow::idle), "held and idle")
        + headline(cells.money(total.usage().cost()), "cost" + currency)
        + headline(cells.idleCost(total), "cost of idle hours");
  }

  private static String headline(@Nullable String figure, String caption) {
    return figure == null ? "" : "<div><b>" + figure + "</b>" + escape(caption) + "</div>";
  }

  private static String note(String text) {
    return "<p class=note>" + escape(text) + "</p>";
  }

  private String teamTable(Line total, UsageCells cells, String currency) {
    return table(
        List.of(
            new Column("Team", line -> line.names().get(0)),
            new Column("Hours", cells::capacity),
            new Column("Cost" + currency, cells::cost),
            new Column("Idle cost", cells::idleCost),
            new Column("Used", line -> cells.heldHours(line, UsageRow::used)),
            new Column("Idle", line -> cells.heldHours(line, UsageRow::idle)),
            new Column("Unmeasured", line -> cells.heldHours(line, UsageRow::unmeasured)),
            new Column("Illegal", line -> cells.heldHours(line, UsageRow::illegal)),
            new Column("kWh", cells::kilowattHours)),
        Stream.concat(teams.lines().stream(), Stream.of(total)).toList());
  }

  /** The workloads whose idle time cost the most. */
  private String idleWorkloadTable(UsageCells cells, String currency) {
    Comparator<Line> byIdleCost =
        Comparator.comparing((Line line) -> line.usage().idlePrice())
            .thenComparingLong(line -> line.usage().seconds().idle());
    List<Line> idlest =
        workloads.lines().stream()
            .filter(line -> line.usage().seconds().idle() > 0)
            .sorted(byIdleCost.reversed())
            .limit(MAX_WORKLOADS)
            .toList();
    if (idlest.isEmpty()) {
      return "<p>No idle hours are listed.</p>";
    }
    return table(
        List.of(
            new Column("Workload", line -> line.names().get(0)),
            new Column("Idle cost" + currency, cells::idleCost),
            new Column("Idle hours", line -> cells.heldHours(line, UsageRow::idle)),
            new Column("Hours held", line -> cells.heldHours(line, UsageRow::allocated)),
            new Column("Team", line -> line.names().get(1))),
        idlest);
  }

  private static String table(List<Column> columns, List<Line> lines) {
    var html = new StringBuilder("<div class=scroll><table>\n<tr>");
    columns.forEach(column -> html.append("<th>").append(escape(column.header())));
    html.append("\n");
    for (Line line : lines) {
      html.append("<tr>");
      for (Column column : columns) {
        html.append("<td>").append(escape(requireNonNullElse(column.cell().apply(line), "-")));
      }
      html.append("\n");
    }
    return html.append("</table></div>").toString();
  }

  /** A bar for each day of the period. It is empty where the ledger has no day. */
  private String chart(BillingPeriod period) {
    Map<String, UsageRow> byDay = new HashMap<>();
    for (Line line : days.lines()) {
      byDay.merge(line.names().get(0), line.usage().seconds(), UsageRow::plus);
    }
    long tallest = byDay.values().stream().mapToLong(UsageRow::capacity).max().orElse(0);
    if (tallest == 0) {
      return "<p>No hours are listed by day.</p>";
    }
    String legend =
        BANDS.stream()
            .map(band -> "<span><i class=" + band.name() + "></i>" + band.name() + "</span>")
            .collect(joining());
    String bars =
        period.dates().stream()
            .map(
                day ->
                    bar(
                        day,
                        byDay.getOrDefault(day.toString(), PricedUsage.ZERO.seconds()),
                        tallest))
            .collect(joining());
    return """
    <p class=legend>%s</p>
    <p class=axis>%s hours</p>
    <div class=chart role=img aria-label="GPU hours by day">
    %s</div>
    <p class=axis><span>%s</span><span>%s</span></p>\
    """
        .formatted(legend, chartHours(tallest, tallest), bars, period.first(), period.last());
  }

  private static String bar(LocalDate day, UsageRow sum, long tallest) {
    var html = new StringBuilder("<div>");
    for (Band band : BANDS) {
      long seconds = band.seconds().applyAsLong(sum);
      if (seconds > 0) {
        html.append(
            String.format(
                Locale.ROOT,
                "<i class=%s style=\"height:%.2f%%\" title=\"%s: %s hours %s\"></i>",
                band.name(),
                100.0 * (double) seconds / (double) tallest,
                day,
                chartHours(seconds, tallest),
                band.name()));
      }
    }
    return html.append("</div>\n").toString();
  }

  /** In the chart, the tallest bar decides whether figures have decimals. */
  private static @Nullable String chartHours(long seconds, long tallest) {
    return Cells.figures(PricedUsage.hours(tallest)).apply(PricedUsage.hours(seconds));
  }

  private static String escape(String text) {
    return StringEscapeUtils.escapeHtml4(Text.printable(text));
  }
}
