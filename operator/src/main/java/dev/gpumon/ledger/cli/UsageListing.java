package dev.gpumon.ledger.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.BillingPeriod;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.Statement.By;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.State;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Prints a {@link Statement} for {@code gpumon usage}, as a table, CSV or JSON. A new column goes
 * in {@link #addFigures}. {@link UsageCells} formats its cells, and {@link UsagePage} has the
 * columns of the HTML page.
 */
final class UsageListing {
  /** What {@code -o json} prints. */
  private record Document(
      String from,
      String to,
      boolean complete,
      String currency,
      JsonNode rows,
      JsonNode total,
      List<String> notes) {}

  private final Statement statement;
  private final List<Line> lines;
  private final PricedUsage total;
  private final UsageCells cells;

  UsageListing(Statement statement) {
    this.statement = statement;
    lines = statement.lines();
    total = statement.total();
    cells = new UsageCells(total);
  }

  private Columns<Line> columns() {
    var columns = new Columns<Line>();
    statement.groups().forEach(by -> addGroup(columns, by));
    columns.addField("state", line -> Cells.lower(line.state()));
    addFigures(columns);
    columns.addField("currency", line -> line.usage().cost() == null ? null : statement.currency());
    return columns;
  }

  private void addFigures(Columns<Line> columns) {
    // The table has unallocated and unseen time in this column too, on lines of their own.
    columns.addCell("ALLOCATED", cells::capacity);
    columns.addField("capacityHours", hours(UsageRow::capacity));
    columns.addField("allocatedHours", hours(UsageRow::allocated));
    addHeldHours(columns, "USED", "usedHours", UsageRow::used);
    addHeldHours(columns, "IDLE", "idleHours", UsageRow::idle);
    addHeldHours(columns, "UNMEASURED", "unmeasuredHours", UsageRow::unmeasured)
        .onlyIf(total.seconds().unmeasured() > 0);
    columns.addField("unallocatedHours", hours(UsageRow::unallocated));
    columns.addField("unseenHours", hours(UsageRow::unseen));
    addHeldHours(columns, "ILLEGAL", "illegalHours", UsageRow::illegal);
    addFigure(columns, "KWH", "kilowattHours", PricedUsage::kilowattHours, cells::kilowattHours);
    addFigure(columns, "COST", "cost", PricedUsage::cost, cells::cost);
    addFigure(columns, "IDLE COST", "idleCost", PricedUsage::idleCost, cells::idleCost);
    columns.addField("unpricedHours", line -> PricedUsage.hours(line.usage().unpricedSeconds()));
  }

  private Columns.TableColumn<Line> addHeldHours(
      Columns<Line> columns, String header, String field, ToLongFunction<UsageRow> seconds) {
    columns.addField(field, hours(seconds));
    return columns.addCell(header, line -> cells.heldHours(line, seconds));
  }

  private static void addFigure(
      Columns<Line> columns,
      String header,
      String field,
      Function<PricedUsage, @Nullable Object> exact,
      Function<Line, @Nullable Object> cell) {
    columns.addField(field, line -> exact.apply(line.usage()));
    columns.addCell(header, cell);
  }

  private static Function<Line, @Nullable Object> hours(ToLongFunction<UsageRow> seconds) {
    return line -> PricedUsage.hours(seconds.applyAsLong(line.usage().seconds()));
  }

  private void addGroup(Columns<Line> columns, By by) {
    int index = statement.groups().indexOf(by);
    Columns.TableColumn<Line> column = columns.addCell(by.name(), line -> nameCell(line, index));
    if (by == By.DAY) {
      // CSV would mark a String that looks like a date as text.
      columns.addField(Cells.lower(by), line -> LocalDate.parse(line.names().get(index)));
    } else {
      columns.addField(Cells.lower(by), line -> line.names().get(index));
      column.shortenToFit();
    }
  }

  /**
   * A team, namespace or workload shows by its name that a line is unallocated or unseen time. With
   * none of those groupings, that state is added to the last grouping's cell.
   */
  private String nameCell(Line line, int index) {
    String name = line.names().get(index);
    boolean namesNoOwner = Set.of(By.MODEL, By.DAY).containsAll(statement.groups());
    boolean last = index == line.names().size() - 1;
    return namesNoOwner && last && line.state() != State.ALLOCATED
        ? name + " (" + Cells.lower(line.state()) + ")"
        : name;
  }

  private Line totalLine() {
    // A blank keeps a cell from being shown as a dash.
    List<String> names = new ArrayList<>(Collections.nCopies(statement.groups().size(), " "));
    names.set(0, "Total");
    return new Line(names, State.ALLOCATED, total);
  }

  void printTable(Output output, String title, List<String> notes) {
    if (lines.isEmpty()) {
      output.println(title + ": none is recorded. Agents report their hours every 15 minutes.");
    } else {
      output.printRows(columns(), Stream.concat(lines.stream(), Stream.of(totalLine())).toList());
      output.println();
      output.println(
          title + (total.cost() == null ? "" : "; costs in " + statement.currency()) + ".");
    }
    notes.forEach(output::printParagraph);
  }

  void printCsv(Output output, List<String> notes) {
    output.printRows(columns(), lines);
    notes.forEach(output::warn);
  }

  /** {@code complete} says whether the ledger has every day of the period, whole and closed. */
  void printJson(Output output, BillingPeriod period, boolean complete, List<String> notes) {
    var figures = new Columns<Line>();
    addFigures(figures);
    output.printJson(
        new Document(
            period.first().toString(),
            period.last().toString(),
            complete,
            statement.currency(),
            columns().toJson(lines),
            figures.toJson(List.of(totalLine())).get(0),
            notes));
  }
}
