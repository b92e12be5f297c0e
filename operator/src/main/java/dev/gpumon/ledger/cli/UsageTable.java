package dev.gpumon.ledger.cli;

import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Columns;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.Grouping;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.State;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** The table that {@code gpumon usage} prints for people, with its totals and notes. */
final class UsageTable {

  private final Statement statement;
  private final List<Line> lines;
  private final List<Line> totals;
  private final Bill bill;
  private final UsageCells cells;

  UsageTable(Statement statement, List<Line> lines, Bill bill) {
    this.statement = statement;
    this.lines = lines;
    this.bill = bill;
    totals = Statement.totals(lines);
    cells = new UsageCells(totals);
  }

  void print(Output output) {
    if (lines.isEmpty()) {
      output.printParagraph(
          bill.title() + ": none is recorded. Agents report their hours every 15 minutes.");
    } else {
      output.printRows(columns(), Stream.concat(lines.stream(), totals.stream()).toList());
      output.println();
      boolean oneCurrency = totals.size() == 1 && hasCost();
      output.printParagraph(
          bill.title() + (oneCurrency ? "; costs in " + totals.get(0).currency() : "") + ".");
      BigDecimal availability = statement.availability();
      output.printParagraph(
          bill.clusterLine()
              + (availability == null ? "" : "; availability " + UsageCells.percent(availability))
              + ".");
    }
    bill.notes().forEach(output::printParagraph);
  }

  private boolean hasCost() {
    return totals.stream().anyMatch(total -> total.usage().cost() != null);
  }

  private Columns<Line> columns() {
    var columns = new Columns<Line>();
    for (Grouping by : statement.groups()) {
      int index = statement.groups().indexOf(by);
      Columns.TableColumn<Line> column =
          columns.addCell(by.title().toUpperCase(Locale.ROOT), line -> nameCell(line, index));
      if (!by.isTime()) {
        column.shortenToFit();
      }
    }
    columns
        .addCell("HOURS", cells::capacity)
        .onlyIf(cells.hasAny(row -> row.capacity() - row.allocated()));
    addHeldHours(columns, "ALLOCATED", UsageRow::allocated);
    addHeldHours(columns, "USED", UsageRow::used);
    addHeldHours(columns, "UNDERUSED", UsageRow::underused);
    addHeldHours(columns, "IDLE", UsageRow::idle);
    addHeldHours(columns, "UNMEASURED", UsageRow::unmeasured)
        .onlyIf(cells.hasAny(UsageRow::unmeasured));
    addHeldHours(columns, "ILLEGAL", UsageRow::illegal).onlyIf(cells.hasAny(UsageRow::illegal));
    columns.addCell("KWH", cells::kilowattHours).onlyWide();
    columns.addCell("COST", cells::cost);
    columns.addCell("SPREAD", cells::spreadCost).onlyIf(bill.spread());
    columns.addCell("CHARGE", cells::charge).onlyIf(bill.spread());
    columns.addCell("IDLE COST", cells::idleCost);
    columns.addCell("UNDERUSED COST", cells::underusedCost).onlyWide();
    columns.addCell("CURRENCY", Line::currency).onlyIf(totals.size() > 1);
    return columns;
  }

  private Columns.TableColumn<Line> addHeldHours(
      Columns<Line> columns, String header, ToLongFunction<UsageRow> seconds) {
    return columns.addCell(header, line -> cells.heldHours(line, seconds));
  }

  /**
   * A team, namespace, workload or label shows by its name that a line is no team's. With none of
   * those groupings, that state is added to the last grouping's cell.
   */
  private String nameCell(Line line, int index) {
    if (line.names().isEmpty()) {
      // A blank keeps a cell from being shown as a dash.
      return index == 0 ? "Total" : " ";
    }
    String name = line.names().get(index);
    boolean namesNoOwner = statement.groups().stream().noneMatch(Grouping::namesOwner);
    boolean last = index == line.names().size() - 1;
    return namesNoOwner && last && line.state() != State.ALLOCATED
        ? name + " (" + Cells.lower(line.state()) + ")"
        : name;
  }
}
