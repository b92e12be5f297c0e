package dev.gpumon.ledger.cli;

import static dev.gpumon.base.terminal.Html.headline;
import static dev.gpumon.base.terminal.Html.paragraphs;
import static java.util.Objects.requireNonNull;

import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Html;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.Grouping;
import dev.gpumon.ledger.Grouping.By;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.PriceInForce;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * The HTML page that {@code gpumon usage -o html} prints, for someone who will not run a command.
 * It fills in the template usage.html, and loads nothing from elsewhere.
 */
final class UsagePage implements UsageOutput {

  private static final int MAX_WORKLOADS = 15;

  /** The trend of a longer period is by month. */
  private static final int MAX_DAYS = 125;

  private static final String NO_SPREAD =
      "<p>Nobody pays for unallocated hours, which nobody held.</p>";
  private static final String SPREAD =
      "<p>The cost of unallocated hours, which nobody held, is spread over the rows by the hours"
          + " that they held. A row's charge is its cost plus its spread. The bars leave the spread"
          + " out.</p>";

  private final Grouping payer;
  private final Statement payers;
  private final Statement days;
  private final Statement months;
  private final Statement workloads;

  /** {@code payer} is what its first chart and table group by. */
  UsagePage(Grouping payer, Statement.Selection selection) {
    this.payer = payer;
    payers = new Statement(List.of(payer), selection);
    days = new Statement(Grouping.of(By.DAY), selection);
    months = new Statement(Grouping.of(By.MONTH), selection);
    workloads = new Statement(Grouping.of(By.WORKLOAD, By.TEAM, By.CLUSTER), selection);
  }

  @Override
  public List<Statement> statements() {
    return List.of(payers, days, months, workloads);
  }

  @Override
  public void print(Output output, Bill bill) {
    List<Line> lines = payers.lines();
    List<Line> totals = Statement.totals(lines);
    var cells = new UsageCells(totals);
    var charts = new UsageCharts(totals);
    Map<String, String> sections =
        new HashMap<>(
            Map.of(
                "title",
                Html.escape(bill.title()),
                "clusters",
                Html.escape(bill.clusterLine()),
                "headlines",
                headlines(totals, cells),
                "missing",
                bill.complete()
                    ? ""
                    : "<div class=missing><b>This bill is not complete.</b>"
                        + paragraphs(bill.missing())
                        + "</div>",
                "subject",
                charts.subject(),
                "payer",
                Html.escape(payer.title()),
                "payers",
                charts.byPayer(lines) + payerTable(lines, totals, cells, bill),
                "trend",
                trend(charts, bill.period()),
                "workloads",
                idleWorkloadTable(totals, cells, bill),
                "prices",
                priceTable()));
    sections.put("remarks", paragraphs(bill.remarks()) + (bill.spread() ? SPREAD : NO_SPREAD));
    Html.printPage(output, UsagePage.class, "usage.html", sections);
  }

  private String headlines(List<Line> totals, UsageCells cells) {
    var html = new StringBuilder();
    long allocated = 0;
    long idle = 0;
    for (Line total : totals) {
      html.append(headline(cells.cost(total), "cost, " + total.currency()));
      html.append(headline(cells.idleCost(total), "of that held and idle"));
      allocated += total.usage().seconds().allocated();
      idle += total.usage().seconds().idle();
    }
    BigDecimal availability = payers.availability();
    return html
        + headline(cells.hours(allocated), "GPU hours allocated")
        + headline(cells.hours(idle), "of those idle")
        + headline(
            availability == null ? null : UsageCells.percent(availability),
            "of the fleet available");
  }

  private String payerTable(List<Line> lines, List<Line> totals, UsageCells cells, Bill bill) {
    List<Html.Column<Line>> columns = new ArrayList<>();
    columns.add(
        Html.text(
            StringUtils.capitalize(payer.title()),
            line -> line.names().isEmpty() ? "Total" : line.names().get(0)));
    addCost(columns, "Cost", cells::cost, totals);
    if (bill.spread()) {
      columns.add(Html.number("Spread", cells::spreadCost));
      columns.add(Html.number("Charge", cells::charge));
    }
    columns.add(Html.number("Idle cost", cells::idleCost));
    columns.add(Html.number("Underused cost", cells::underusedCost));
    columns.add(Html.number("Hours", cells::capacity));
    columns.add(Html.number("Used", line -> cells.heldHours(line, UsageRow::used)));
    columns.add(Html.number("Underused", line -> cells.heldHours(line, UsageRow::underused)));
    columns.add(Html.number("Idle", line -> cells.heldHours(line, UsageRow::idle)));
    if (cells.hasAny(UsageRow::unmeasured)) {
      columns.add(Html.number("Unmeasured", line -> cells.heldHours(line, UsageRow::unmeasured)));
    }
    if (cells.hasAny(UsageRow::illegal)) {
      columns.add(Html.number("Illegal", line -> cells.heldHours(line, UsageRow::illegal)));
    }
    columns.add(Html.number("kWh", cells::kilowattHours));
    return Html.table(
        columns,
        Stream.concat(lines.stream(), totals.stream()).toList(),
        line -> line.names().isEmpty());
  }

  /** The currency is in the header if there is only one, and else in a column. */
  private static void addCost(
      List<Html.Column<Line>> columns,
      String header,
      Function<Line, @Nullable String> cost,
      List<Line> totals) {
    boolean one = totals.size() == 1 && totals.get(0).usage().cost() != null;
    columns.add(Html.number(one ? header + ", " + totals.get(0).currency() : header, cost));
    if (totals.size() > 1) {
      columns.add(Html.number("Currency", Line::currency));
    }
  }

  private String trend(UsageCharts charts, BillingPeriod period) {
    List<LocalDate> dates = period.dates();
    if (dates.size() > MAX_DAYS || days.hasWholeMonths()) {
      return charts.overTime(
          months.lines(),
          dates.stream().map(day -> YearMonth.from(day).toString()).distinct().toList());
    }
    return charts.overTime(days.lines(), dates.stream().map(LocalDate::toString).toList());
  }

  /** Costs in different currencies cannot be compared, so those are sorted by hours. */
  private String idleWorkloadTable(List<Line> totals, UsageCells cells, Bill bill) {
    Comparator<Line> bySize =
        Comparator.comparing(
                (Line line) -> totals.size() > 1 ? BigDecimal.ZERO : line.usage().idlePrice())
            .thenComparingLong(line -> line.usage().seconds().idle());
    List<Line> idlest =
        workloads.lines().stream()
            .filter(line -> line.usage().seconds().idle() > 0)
            .sorted(bySize.reversed())
            .limit(MAX_WORKLOADS)
            .toList();
    if (idlest.isEmpty()) {
      return "<p>No idle hours are listed.</p>";
    }
    List<Html.Column<Line>> columns = new ArrayList<>();
    columns.add(Html.text("Workload", line -> line.names().get(0)));
    columns.add(Html.text("Team", line -> line.names().get(1)));
    if (bill.clusters().size() > 1) {
      columns.add(Html.text("Cluster", line -> line.names().get(2)));
    }
    addCost(columns, "Idle cost", cells::idleCost, totals);
    columns.add(Html.number("Idle hours", line -> cells.heldHours(line, UsageRow::idle)));
    columns.add(Html.number("Hours held", line -> cells.heldHours(line, UsageRow::allocated)));
    return Html.table(columns, idlest, line -> false);
  }

  private String priceTable() {
    if (payers.prices().isEmpty()) {
      return "<p>No hour has a price.</p>";
    }
    List<Html.Column<PriceInForce>> columns =
        List.of(
            Html.text("GPU", price -> price.rate().card()),
            Html.text("Cluster", price -> price.rate().cluster()),
            Html.number(
                "An hour",
                price ->
                    requireNonNull(price.rate().perHour()).toPlainString()
                        + " "
                        + price.rate().currency()),
            Html.number("From", price -> price.from().toString()),
            Html.number("To", price -> price.to().toString()));
    return Html.table(columns, payers.prices(), price -> false);
  }
}
