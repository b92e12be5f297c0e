package dev.gpumon.base.terminal;

import static java.util.stream.Collectors.joining;

import dev.gpumon.base.Text;
import java.math.BigDecimal;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Writes the CSV of a listing, in such a way that a spreadsheet keeps text as text. */
final class Csv {

  /** Matches text that a spreadsheet would run as a formula, or turn into a number or a date. */
  private static final Pattern NEEDS_APOSTROPHE =
      Pattern.compile("\\s*[-=+@].*|[0-9.][-0-9.,:/eE%]*");

  private final StringBuilder lines = new StringBuilder();

  Csv(List<String> headers) {
    lines.append(String.join(",", headers)).append("\r\n");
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
    if (value instanceof String text) {
      return textCell(Text.printable(text));
    }
    if (value instanceof Number number) {
      return new BigDecimal(number.toString()).toPlainString();
    }
    return Objects.toString(value, "");
  }

  private static String textCell(String text) {
    String guarded = NEEDS_APOSTROPHE.matcher(text).matches() ? "'" + text : text;
    // In much of the world a spreadsheet splits at semicolons, so those need quotes too.
    return guarded.matches("[^\",;]*") ? guarded : '"' + guarded.replace("\"", "\"\"") + '"';
  }
}
