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

  /** Matches text that a spreadsheet would run as a formula. */
  private static final Pattern FORMULA = Pattern.compile("\\s*[-=+@].*");

  /** Matches text that a spreadsheet would turn into a number or a date. */
  private static final Pattern NUMBER = Pattern.compile("[0-9.][-0-9.,:/eE%]*");

  private final StringBuilder lines = new StringBuilder();
  private final boolean forImport;

  /**
   * A CSV {@code forImport} is for a program that knows its columns' types. It keeps an id like 123
   * as it is, and has no byte order mark.
   */
  Csv(List<String> headers, boolean forImport) {
    this.forImport = forImport;
    lines.append(String.join(",", headers)).append("\r\n");
  }

  void add(List<? extends @Nullable Object> values) {
    lines.append(values.stream().map(this::cell).collect(joining(","))).append("\r\n");
  }

  String text() {
    boolean ascii = lines.chars().allMatch(letter -> letter < 128);
    // Without a byte order mark, Excel reads the file in a Windows code page.
    return (ascii || forImport ? "" : "\uFEFF") + lines;
  }

  private String cell(@Nullable Object value) {
    if (value instanceof String text) {
      return textCell(Text.printable(text));
    }
    if (value instanceof Number number) {
      return new BigDecimal(number.toString()).toPlainString();
    }
    return Objects.toString(value, "");
  }

  private String textCell(String text) {
    boolean misread =
        FORMULA.matcher(text).matches() || (!forImport && NUMBER.matcher(text).matches());
    String guarded = misread ? "'" + text : text;
    // In much of the world a spreadsheet splits at semicolons, so those need quotes too.
    return guarded.matches("[^\",;]*") ? guarded : '"' + guarded.replace("\"", "\"\"") + '"';
  }
}
