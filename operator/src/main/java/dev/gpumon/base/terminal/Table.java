package dev.gpumon.base.terminal;

import dev.gpumon.base.Text;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.text.WordUtils;
import org.jspecify.annotations.Nullable;

/** Columns for a terminal. No cell can move the cursor or break a row. */
public final class Table {

  public static final int WIDTH = 120;

  private static final int GAP = 3;
  private static final int NARROWEST = 14;

  /** A cell that is coloured on a terminal. */
  public record Tinted(String text, int code) {

    public static Tinted bad(Object text) {
      return new Tinted(text.toString(), 31);
    }

    public static Tinted doubtful(Object text) {
      return new Tinted(text.toString(), 33);
    }
  }

  private final List<List<Tinted>> rows = new ArrayList<>();
  private Set<String> shortened = Set.of();
  private boolean wraps;

  /** With a header row of these columns' names, and a row for each item. */
  public static <T> Table of(Map<String, Function<T, @Nullable Object>> columns, List<T> items) {
    var table = new Table();
    table.add(List.copyOf(columns.keySet()));
    items.forEach(
        item -> table.add(columns.values().stream().map(column -> column.apply(item)).toList()));
    return table;
  }

  void add(List<? extends @Nullable Object> cells) {
    rows.add(
        cells.stream()
            .map(
                cell ->
                    cell instanceof Colored colored
                        ? new Tinted(
                            colored.text(),
                            colored.style() == picocli.CommandLine.Help.Ansi.Style.fg_red ? 31 : 33)
                        : cell)
            .map(
                cell ->
                    cell instanceof Tinted tinted
                        ? new Tinted(Text.printable(tinted.text()), tinted.code())
                        : new Tinted(
                            cell == null || cell.toString().isEmpty()
                                ? "-"
                                : Text.printable(cell.toString()),
                            0))
            .toList());
  }

  public void row(@Nullable Object... cells) {
    add(Arrays.asList(cells));
  }

  /** To fit {@link #WIDTH}, cells under these headers may lose their middle. */
  public Table shortening(String... headers) {
    shortened = Set.of(headers);
    return this;
  }

  /** To fit {@link #WIDTH}, the last column goes on in further lines. */
  public Table wrapping() {
    wraps = true;
    return this;
  }

  public void print(PrintWriter out) {
    print(out, false);
  }

  public void print(PrintWriter out, boolean colour) {
    int[] widths = widths();
    int last = widths.length - 1;
    int indent = IntStream.of(widths).limit(last).map(width -> width + GAP).sum();
    var text = new StringBuilder();
    for (List<Tinted> row : rows) {
      for (int column = 0; column <= last; column++) {
        Tinted cell = row.get(column);
        String shown =
            wraps && column == last
                ? WordUtils.wrap(
                    cell.text(),
                    Math.max(2 * NARROWEST, WIDTH - indent),
                    System.lineSeparator() + " ".repeat(indent),
                    true)
                : StringUtils.abbreviateMiddle(cell.text(), "..", widths[column]);
        text.append(
            colour && cell.code() != 0 ? "\033[" + cell.code() + "m" + shown + "\033[0m" : shown);
        text.append(
            column == last
                ? System.lineSeparator()
                : " ".repeat(widths[column] - shown.length() + GAP));
      }
    }
    out.print(text);
    out.flush();
  }

  private int[] widths() {
    int[] widths =
        IntStream.range(0, rows.get(0).size())
            .map(
                column ->
                    rows.stream().mapToInt(row -> row.get(column).text().length()).max().orElse(0))
            .toArray();
    List<Integer> yielding =
        IntStream.range(0, widths.length)
            .filter(column -> shortened.contains(rows.get(0).get(column).text()))
            .boxed()
            .toList();
    int over =
        IntStream.of(widths).sum()
            + GAP * (widths.length - 1)
            - WIDTH
            - (wraps ? Math.max(0, widths[widths.length - 1] - 3 * NARROWEST) : 0);
    for (; over > 0 && !yielding.isEmpty(); over--) {
      int widest = Collections.max(yielding, Comparator.comparingInt(column -> widths[column]));
      widths[widest] -= widths[widest] > NARROWEST ? 1 : 0;
    }
    return widths;
  }
}
