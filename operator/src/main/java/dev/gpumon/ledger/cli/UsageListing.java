package dev.gpumon.ledger.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Csv;
import dev.gpumon.base.terminal.Json;
import dev.gpumon.base.terminal.Table;
import dev.gpumon.ledger.Period;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.Statement.Line;
import dev.gpumon.ledger.Statement.State;
import java.io.PrintWriter;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Prints a {@link Statement} as a table, CSV or JSON. */
record UsageListing(Statement statement) {

  /** The last row of a table. */
  private static final String TOTAL = "Total";

  Table table() {
    PricedUsage total = statement.total();
    List<Line> lines = new ArrayList<>(statement.lines());
    lines.add(
        new Line(
            IntStream.range(0, statement.groups().size())
                .mapToObj(i -> i == 0 ? TOTAL : " ")
                .toList(),
            State.ALLOCATED,
            total));
    var hours = Cells.figures(PricedUsage.hours(total.seconds().capacity()));
    var money = Cells.figures(total.cost());
    Map<String, Function<Line, @Nullable Object>> columns = new LinkedHashMap<>();
    statement
        .groups()
        .forEach(by -> columns.put(by.name(), line -> name(line, statement.groups().indexOf(by))));
    columns.put(
        "ALLOCATED", line -> hours.apply(PricedUsage.hours(line.tally().seconds().capacity())));
    Map<String, ToLongFunction<UsageRow>> parts = new LinkedHashMap<>();
    parts.put("USED", UsageRow::used);
    parts.put("IDLE", UsageRow::idle);
    if (total.seconds().unmeasured() > 0) {
      parts.put("UNMEASURED", UsageRow::unmeasured);
    }
    parts.put("ILLEGAL", UsageRow::illegal);
    parts.forEach(
        (header, part) ->
            columns.put(
                header,
                line ->
                    line.state() == State.ALLOCATED
                        ? hours.apply(PricedUsage.hours(part.applyAsLong(line.tally().seconds())))
                        : null));
    columns.put("KWH", line -> hours.apply(line.tally().kilowattHours()));
    columns.put(
        "COST",
        line ->
            line.tally().cost() == null
                ? null
                : money.apply(line.tally().cost()) + (line.tally().unpriced() > 0 ? "+" : ""));
    columns.put(
        "IDLE COST",
        line -> line.state() == State.ALLOCATED ? money.apply(line.tally().idleCost()) : null);
    return Table.of(columns, lines).shortening("TEAM", "NAMESPACE", "WORKLOAD", "MODEL");
  }

  /** Where no grouping is by owner, the last name says whose the line is not. */
  private String name(Line line, int index) {
    boolean unnamed =
        line.state() != State.ALLOCATED
            && index == line.names().size() - 1
            && Set.of(Statement.By.MODEL, Statement.By.DAY).containsAll(statement.groups());
    return line.names().get(index) + (unnamed ? " (" + Cells.lower(line.state()) + ")" : "");
  }

  void printCsv(PrintWriter out) {
    Csv.print(fields(), statement.lines(), out);
  }

  ObjectNode json(Period period, List<String> notes, boolean whole) {
    ObjectNode root =
        Documents.JSON
            .createObjectNode()
            .put("from", period.first.toString())
            .put("to", period.last.toString())
            .put("complete", whole)
            .put("currency", statement.currency());
    root.set("rows", Json.of(fields(), statement.lines()));
    root.set(
        "total",
        Json.of(figures(), List.of(new Line(List.of(), State.ALLOCATED, statement.total())))
            .get(0));
    notes.forEach(root.putArray("notes")::add);
    return root;
  }

  private Map<String, Function<Line, @Nullable Object>> fields() {
    Map<String, Function<Line, @Nullable Object>> fields = new LinkedHashMap<>();
    for (Statement.By by : statement.groups()) {
      int index = statement.groups().indexOf(by);
      fields.put(
          Cells.lower(by),
          line ->
              by == Statement.By.DAY
                  ? LocalDate.parse(line.names().get(index))
                  : line.names().get(index));
    }
    fields.put("state", line -> Cells.lower(line.state()));
    fields.putAll(figures());
    fields.put("currency", line -> line.tally().cost() == null ? null : statement.currency());
    return fields;
  }

  private static Map<String, Function<Line, @Nullable Object>> figures() {
    Map<String, ToLongFunction<UsageRow>> times = new LinkedHashMap<>();
    times.put("capacityHours", UsageRow::capacity);
    times.put("allocatedHours", UsageRow::allocated);
    times.put("usedHours", UsageRow::used);
    times.put("idleHours", UsageRow::idle);
    times.put("unmeasuredHours", UsageRow::unmeasured);
    times.put("unallocatedHours", UsageRow::unallocated);
    times.put("unseenHours", UsageRow::unseen);
    times.put("illegalHours", UsageRow::illegal);
    Map<String, Function<Line, @Nullable Object>> fields = new LinkedHashMap<>();
    times.forEach(
        (name, time) ->
            fields.put(name, line -> PricedUsage.hours(time.applyAsLong(line.tally().seconds()))));
    fields.put("kilowattHours", line -> line.tally().kilowattHours());
    fields.put("cost", line -> line.tally().cost());
    fields.put("idleCost", line -> line.tally().idleCost());
    fields.put("unpricedHours", line -> PricedUsage.hours(line.tally().unpriced()));
    return fields;
  }
}
