package dev.gpumon.base.terminal;

import static java.util.stream.Collectors.joining;

import dev.gpumon.base.Text;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Rows for a spreadsheet, in which text stays text. */
public final class Csv {

  /** What a spreadsheet would run as a formula, or respell as a number or a date. */
  private static final Pattern MISREAD = Pattern.compile("\\s*[-=+@].*|[0-9.][-0-9.,:/eE%]*");

  private Csv() {}

  /** Figures and times must not come as Strings. Null is an empty cell. */
  public static <T> void print(
      Map<String, Function<T, @Nullable Object>> columns, List<T> items, PrintWriter out) {
    String text =
        Stream.concat(
                Stream.of(String.join(",", columns.keySet())),
                items.stream()
                    .map(
                        item ->
                            columns.values().stream()
                                .map(column -> cell(column.apply(item)))
                                .collect(joining(","))))
            .collect(joining("\r\n", "", "\r\n"));
    // Without the mark, Excel takes the file for a Windows code page.
    out.print(text.chars().allMatch(letter -> letter < 128) ? text : "\uFEFF" + text);
    out.flush();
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
