package dev.gpumon.cli;

import static java.util.stream.Collectors.joining;

import dev.gpumon.support.Text;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Columns for a terminal. No cell can move the cursor or break a row. */
final class Table {
  private final List<List<String>> rows = new ArrayList<>();

  void add(List<? extends @Nullable Object> cells) {
    rows.add(
        cells.stream()
            .map(
                cell ->
                    cell == null || cell.toString().isEmpty()
                        ? "-"
                        : Text.printable(cell.toString()))
            .toList());
  }

  void row(@Nullable Object... cells) {
    add(Arrays.asList(cells));
  }

  void print(PrintWriter out) {
    int[] widths =
        IntStream.range(0, rows.get(0).size())
            .map(column -> rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(0))
            .toArray();
    for (List<String> row : rows) {
      out.println(
          IntStream.range(0, widths.length)
              .mapToObj(
                  column ->
                      row.get(column) + " ".repeat(widths[column] - row.get(column).length() + 3))
              .collect(joining())
              .stripTrailing());
    }
  }
}
