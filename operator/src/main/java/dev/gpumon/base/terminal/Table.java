package dev.gpumon.base.terminal;

import dev.gpumon.base.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.text.WordUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Help.Ansi.Style;

/**
 * Lays cells out in aligned columns for a terminal. A cell may come from a tenant, so none can move
 * the cursor or break a row. A listing builds its table through {@link Columns}; a summary without
 * headers adds its rows here. {@link Output} prints it.
 */
public final class Table {
  public static final int WIDTH = 120;

  private static final int GAP = 3;

  /** Shortening never makes a column narrower than this. */
  private static final int MIN_SHORTENED_WIDTH = 14;

  /** Other columns are shortened until a wrapped column has this much room. */
  private static final int PREFERRED_WRAPPED_WIDTH = 42;

  private static final int MIN_WRAPPED_WIDTH = 28;

  private record Cell(String text, @Nullable Style style) {
    static Cell of(@Nullable Object value) {
      if (value instanceof Colored colored) {
        return new Cell(Text.printable(colored.text()), colored.style());
      }
      String text = Objects.toString(value, "");
      return new Cell(text.isEmpty() ? "-" : Text.printable(text), null);
    }
  }

  private final List<List<Cell>> rows = new ArrayList<>();
  private Set<String> shortenedHeaders = Set.of();
  private boolean wrapsLastColumn;

  /** Adds a row. A null or empty cell shows as a dash, and a cell may be {@link Colored}. */
  public void row(@Nullable Object... cells) {
    add(Arrays.asList(cells));
  }

  void add(List<? extends @Nullable Object> cells) {
    rows.add(cells.stream().map(Cell::of).toList());
  }

  /** Lets the cells under these headers lose their middle, so that the table fits its width. */
  public Table shortening(String... headers) {
    shortenedHeaders = Set.of(headers);
    return this;
  }

  /** Lets the last column continue on further lines, so that the table fits its width. */
  public Table wrapping() {
    wrapsLastColumn = true;
    return this;
  }

  String render(Ansi ansi) {
    int[] widths = naturalWidths();
    shortenToFit(widths);
    int last = widths.length - 1;
    int lastStart = IntStream.of(widths).limit(last).map(width -> width + GAP).sum();
    var text = new StringBuilder();
    for (List<Cell> row : rows) {
      for (int column = 0; column < last; column++) {
        String shown = shorten(row.get(column), widths[column]);
        text.append(color(shown, row.get(column).style(), ansi));
        text.append(" ".repeat(widths[column] - shown.length() + GAP));
      }
      Cell cell = row.get(last);
      String shown = wrapsLastColumn ? wrap(cell, lastStart) : shorten(cell, widths[last]);
      text.append(color(shown, cell.style(), ansi)).append(System.lineSeparator());
    }
    return text.toString();
  }

  private static String shorten(Cell cell, int width) {
    return StringUtils.abbreviateMiddle(cell.text(), "..", width);
  }

  private static String wrap(Cell cell, int indent) {
    int width = Math.max(MIN_WRAPPED_WIDTH, WIDTH - indent);
    return WordUtils.wrap(cell.text(), width, System.lineSeparator() + " ".repeat(indent), true);
  }

  /** This does not use picocli's markup, because a tenant could put that markup into a name. */
  private static String color(String text, @Nullable Style style, Ansi ansi) {
    return style != null && ansi.enabled() ? style.on() + text + Style.reset.on() : text;
  }

  private int[] naturalWidths() {
    int[] widths = new int[rows.get(0).size()];
    for (List<Cell> row : rows) {
      for (int column = 0; column < widths.length; column++) {
        widths[column] = Math.max(widths[column], row.get(column).text().length());
      }
    }
    return widths;
  }

  /** Takes one character at a time from the widest column that may be shortened. */
  private void shortenToFit(int[] widths) {
    List<Integer> candidates =
        IntStream.range(0, widths.length)
            .filter(column -> shortenedHeaders.contains(rows.get(0).get(column).text()))
            .boxed()
            .toList();
    if (candidates.isEmpty()) {
      return;
    }
    for (int excess = excessWidth(widths); excess > 0; excess--) {
      int widest = Collections.max(candidates, Comparator.comparingInt(column -> widths[column]));
      if (widths[widest] <= MIN_SHORTENED_WIDTH) {
        return;
      }
      widths[widest]--;
    }
  }

  private int excessWidth(int[] widths) {
    int total = IntStream.of(widths).sum() + GAP * (widths.length - 1);
    int savedByWrapping =
        wrapsLastColumn ? Math.max(0, widths[widths.length - 1] - PREFERRED_WRAPPED_WIDTH) : 0;
    return total - savedByWrapping - WIDTH;
  }
}
