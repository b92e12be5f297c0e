package dev.gpumon.base.terminal;

import static java.util.stream.Collectors.joining;

import dev.gpumon.base.Text;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Rows for a spreadsheet, in which text stays text. */
public final class Csv {

  /** What a spreadsheet would run as a formula, or respell as a number or a date. */
  private static final Pattern MISREAD = Pattern.compile("\\s*[-=+@].*|[0-9.][-0-9.,:/eE%]*");

  private final StringBuilder lines = new StringBuilder();

  Csv(List<String> headers) {
    lines.append(String.join(",", headers)).append("\r\n");
  }

  public static <T> void print(
      Map<String, Function<T, @Nullable Object>> columns, List<T> items, PrintWriter out) {
    var csv = new Csv(List.copyOf(columns.keySet()));
    items.forEach(
        item -> csv.add(columns.values().stream().map(column -> column.apply(item)).toList()));
    out.print(csv.text());
    out.flush();
  }

  void add(List<? extends @Nullable Object> values) {
    lines.append(values.stream().map(Csv::cell).collect(joining(","))).append("\r\n");
  }

  String text() {
    boolean ascii = lines.chars().allMatch(letter -> letter < 128);
    // Without a byte order mark, Excel reads the file in a Windows code page.
    return (ascii ? "" : "\uFEFF") + lines;
  }

  private static String cell(@Nullable Object value) {
    if (value instanceof String raw) {
      String text = Text.printable(raw);
      String guarded = MISREAD.matcher(text).matches() ? "'" + text : text;
      // In much of the world a spreadsheet splits at semicolons.
      return guarded.matches("[^\",;]*") ? guarded : '"' + guarded.replace("\"", "\"\"") + '"';
    }
    return value == null
        ? ""
        : value instanceof Number number
            ? new BigDecimal(number.toString()).toPlainString()
            : value.toString();
  }
}
