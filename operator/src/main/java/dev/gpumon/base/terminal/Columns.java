package dev.gpumon.base.terminal;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.base.input.Documents;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The columns of a listing, from which {@link Output} prints a table, CSV or JSON. A table is for
 * people and shows cells such as "71/80Gi". CSV and JSON are for programs and hold exact fields. So
 * a column has a header, a field name, or both:
 *
 * <pre>{@code
 * var columns = new Columns<Row>();
 * columns.add("NODE", "node", Row::node).shortenToFit();
 * columns.add("UTIL", "utilization", Row::utilization, Cells::percent);
 * columns.addCell("UUID", Row::uuid).onlyWide();
 * columns.addField("memoryBytes", Row::memoryBytes);
 * }</pre>
 *
 * <p>Null is a dash in a table, an empty cell in CSV, and null in JSON.
 *
 * @param <R> the type of a row
 */
public final class Columns<R> {
  /** A column of the table. Its methods say when and how the table shows it. */
  public static final class TableColumn<R> {
    private final String header;
    private final Function<R, ? extends @Nullable Object> cell;
    private boolean shown = true;
    private boolean onlyWide;
    private boolean shortens;
    private boolean wraps;

    private TableColumn(String header, Function<R, ? extends @Nullable Object> cell) {
      this.header = header;
      this.cell = cell;
    }

    /** Shows the column only with {@code -o wide}. */
    public void onlyWide() {
      onlyWide = true;
    }

    /** Leaves the column out of the table unless the condition holds. Its field always stays. */
    public void onlyIf(boolean condition) {
      shown = condition;
    }

    /** Cuts the middle out of long cells when the table is too wide for the terminal. */
    public TableColumn<R> shortenToFit() {
      shortens = true;
      return this;
    }

    /** Lets cells continue on further lines. This must be the table's last column. */
    public void wrapToFit() {
      wraps = true;
    }
  }

  private record Field<R>(String name, Function<R, ? extends @Nullable Object> value) {}

  private final List<TableColumn<R>> tableColumns = new ArrayList<>();
  private final List<Field<R>> fields = new ArrayList<>();

  /** Adds a column that has the same value in every format. */
  public TableColumn<R> add(String header, String field, Function<R, @Nullable Object> value) {
    addField(field, value);
    return addCell(header, value);
  }

  /** Adds a column to every format. The table shows what {@code toCell} makes of the value. */
  public <V extends @Nullable Object> TableColumn<R> add(
      String header, String field, Function<R, V> value, Function<V, @Nullable Object> toCell) {
    fields.add(new Field<>(field, value));
    return addCell(header, row -> toCell.apply(value.apply(row)));
  }

  /** Adds a column to the table only. A cell may be {@link Colored}. */
  public TableColumn<R> addCell(String header, Function<R, @Nullable Object> cell) {
    var column = new TableColumn<>(header, cell);
    tableColumns.add(column);
    return column;
  }

  /**
   * Adds a column to CSV and JSON only. Give numbers and times in their own types: in CSV, a String
   * that looks like a number or a formula gets an apostrophe before it.
   */
  public void addField(String name, Function<R, @Nullable Object> value) {
    fields.add(new Field<>(name, value));
  }

  /** Returns an object for each row, to put into the document for {@link Output#printJson}. */
  public ArrayNode toJson(List<R> rows) {
    ArrayNode array = Documents.JSON.createArrayNode();
    for (R row : rows) {
      ObjectNode object = array.addObject();
      for (Field<R> field : fields) {
        Object value = field.value().apply(row);
        object.putPOJO(field.name(), value instanceof Temporal ? value.toString() : value);
      }
    }
    return array;
  }

  String toCsv(List<R> rows, boolean forImport) {
    var csv = new Csv(fields.stream().map(Field::name).toList(), forImport);
    for (R row : rows) {
      csv.add(fields.stream().map(field -> field.value().apply(row)).toList());
    }
    return csv.text();
  }

  Table toTable(List<R> rows, boolean wide) {
    List<TableColumn<R>> shown =
        tableColumns.stream().filter(column -> column.shown && (wide || !column.onlyWide)).toList();
    var table = new Table();
    table.add(shown.stream().map(column -> column.header).toList());
    for (R row : rows) {
      table.add(shown.stream().map(column -> column.cell.apply(row)).toList());
    }
    if (wide) {
      return table;
    }
    table.shortening(
        shown.stream()
            .filter(column -> column.shortens)
            .map(column -> column.header)
            .toArray(String[]::new));
    return shown.get(shown.size() - 1).wraps ? table.wrapping() : table;
  }
}
