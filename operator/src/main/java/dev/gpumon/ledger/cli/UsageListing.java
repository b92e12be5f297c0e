package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.Grouping;
import dev.gpumon.ledger.Grouping.By;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Rate;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.State;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Prints a {@link Statement} for {@code gpumon usage}, as a table, CSV or JSON. Programs may read
 * CSV by position, so a new field goes at the end. {@link UsageCells} formats the table's cells.
 */
record UsageListing(Statement statement) implements UsageOutput {

  /** What {@code -o json} prints. With several currencies, it has no currency and no total cost. */
  private record Document(
      String from,
      String to,
      boolean complete,
      @Nullable String currency,
      JsonNode rows,
      JsonNode total,
      List<String> notes,
      List<String> clusters,
      @Nullable String namespace,
      @Nullable String team,
      List<String> missing,
      JsonNode prices,
      JsonNode totalByCurrency,
      @Nullable BigDecimal availability) {}

  @Override
  public List<Statement> statements() {
    return List.of(statement);
  }

  @Override
  public void print(Output output, Bill bill) {
    List<Line> lines = statement.lines();
    switch (output.format()) {
      case JSON -> output.printJson(document(lines, bill));
      case CSV -> printCsv(output, lines, bill);
      default -> new UsageTable(statement, lines, bill).print(output);
    }
  }

  /** A CSV has no place but its rows for what the file is. With no hours, one empty row says it. */
  private void printCsv(Output output, List<Line> lines, Bill bill) {
    Columns<Line> columns = rowFields(bill);
    if (statement.groups().stream().noneMatch(each -> each.by() == By.CLUSTER)) {
      columns.addField("cluster", line -> String.join("; ", bill.clusters()));
    }
    columns.addField("from", line -> bill.period().first());
    columns.addField("to", line -> bill.period().last());
    columns.addField("prices", this::pricesOf);
    columns.addField("complete", line -> bill.complete());
    String notes = String.join(" ", bill.notes());
    columns.addField("notes", line -> notes);
    output.printRows(columns, lines.isEmpty() ? List.of(sumOfHours(List.of())) : lines);
  }

  private String pricesOf(Line line) {
    // A tenant's lines come priced, so they have the prices of their model and pool.
    return line.rates().stream()
        .flatMap(rate -> rate.perHour() != null ? Stream.of(rate) : pricesLike(rate, line))
        .map(rate -> rate.card() + ": " + requireNonNull(rate.perHour()).toPlainString())
        .distinct()
        .sorted()
        .collect(joining("; "));
  }

  private Stream<Rate> pricesLike(Rate unknown, Line line) {
    if (line.usage().pricedSeconds() == 0) {
      return Stream.empty();
    }
    return statement.prices().stream()
        .map(Statement.PriceInForce::rate)
        .filter(
            rate -> rate.cluster().equals(unknown.cluster()) && rate.card().equals(unknown.card()));
  }

  private Document document(List<Line> lines, Bill bill) {
    List<Line> totals = Statement.totals(lines);
    Line total = totals.size() == 1 ? totals.get(0) : sumOfHours(totals);
    var figures = new Columns<Line>();
    addFigures(figures, bill);
    String currency =
        totals.isEmpty() ? statement.currencyOf(bill.clusters().get(0)) : totals.get(0).currency();
    return new Document(
        bill.period().first().toString(),
        bill.period().last().toString(),
        bill.complete(),
        totals.size() > 1 ? null : currency,
        rowFields(bill).toJson(lines),
        figures.toJson(List.of(total)).get(0),
        bill.notes(),
        bill.clusters(),
        bill.selection().namespace(),
        bill.selection().team(),
        bill.missing(),
        priceFields().toJson(statement.prices()),
        figures.toJson(totals),
        statement.availability());
  }

  /** A line with no names and no cost. */
  private static Line sumOfHours(List<Line> totals) {
    PricedUsage sum = PricedUsage.ZERO;
    for (Line total : totals) {
      sum = sum.plus(PricedUsage.withoutPrice(total.usage().seconds()));
    }
    return new Line(List.of(), State.ALLOCATED, "", sum, BigDecimal.ZERO, List.of());
  }

  private static Columns<Statement.PriceInForce> priceFields() {
    var columns = new Columns<Statement.PriceInForce>();
    columns.addField("cluster", price -> price.rate().cluster());
    columns.addField("model", price -> price.rate().model());
    columns.addField("pool", price -> StringUtils.defaultIfEmpty(price.rate().pool(), null));
    columns.addField("perHour", price -> price.rate().perHour());
    columns.addField("currency", price -> price.rate().currency());
    columns.addField("from", Statement.PriceInForce::from);
    columns.addField("to", Statement.PriceInForce::to);
    return columns;
  }

  private Columns<Line> rowFields(Bill bill) {
    var columns = new Columns<Line>();
    for (Grouping by : statement.groups()) {
      int index = statement.groups().indexOf(by);
      columns.addField(
          by.id(), line -> line.names().isEmpty() ? null : typed(by, line.names().get(index)));
    }
    columns.addField("state", line -> line.names().isEmpty() ? null : Cells.lower(line.state()));
    addFigures(columns, bill);
    return columns;
  }

  /** CSV would mark a String that looks like a date as text. */
  private static Object typed(Grouping grouping, String name) {
    return switch (grouping.by()) {
      case DAY -> LocalDate.parse(name);
      case MONTH -> YearMonth.parse(name);
      default -> name;
    };
  }

  private static void addFigures(Columns<Line> columns, Bill bill) {
    columns.addField("capacityHours", hours(UsageRow::capacity));
    columns.addField("allocatedHours", hours(UsageRow::allocated));
    columns.addField("usedHours", hours(UsageRow::used));
    columns.addField("idleHours", hours(UsageRow::idle));
    columns.addField("unmeasuredHours", hours(UsageRow::unmeasured));
    columns.addField("unallocatedHours", hours(UsageRow::unallocated));
    columns.addField("unseenHours", hours(UsageRow::unseen));
    columns.addField("illegalHours", hours(UsageRow::illegal));
    columns.addField("kilowattHours", line -> line.usage().kilowattHours());
    columns.addField("cost", line -> line.usage().cost());
    columns.addField("idleCost", line -> line.usage().idleCost());
    columns.addField("unpricedHours", line -> PricedUsage.hours(line.usage().unpricedSeconds()));
    columns.addField("currency", line -> line.usage().cost() == null ? null : line.currency());
    columns.addField("underusedHours", hours(UsageRow::underused));
    columns.addField("unavailableHours", hours(UsageRow::unavailable));
    columns.addField("underusedCost", line -> line.usage().underusedCost());
    if (bill.spread()) {
      columns.addField("spreadCost", Line::spreadCost);
      columns.addField("charge", Line::charge);
    }
  }

  private static Function<Line, @Nullable Object> hours(ToLongFunction<UsageRow> seconds) {
    return line -> PricedUsage.hours(seconds.applyAsLong(line.usage().seconds()));
  }
}
