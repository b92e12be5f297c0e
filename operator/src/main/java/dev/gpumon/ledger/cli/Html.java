package dev.gpumon.ledger.cli;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.Text;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.commons.text.StringEscapeUtils;
import org.jspecify.annotations.Nullable;

/** The few pieces of HTML that {@link UsagePage} and {@link UsageCharts} are made of. */
final class Html {

  /** A column of a table. Its cells are text, and null is a dash. */
  record Column<R>(String header, boolean numeric, Function<R, @Nullable String> cell) {}

  private Html() {}

  static <R> Column<R> text(String header, Function<R, @Nullable String> cell) {
    return new Column<>(header, /* numeric= */ false, cell);
  }

  static <R> Column<R> number(String header, Function<R, @Nullable String> cell) {
    return new Column<>(header, /* numeric= */ true, cell);
  }

  static <R> String table(List<Column<R>> columns, List<R> rows, Predicate<R> isTotal) {
    var html = new StringBuilder("<div class=scroll><table>\n<tr>");
    columns.forEach(column -> html.append(cell("th", column, column.header())));
    for (R row : rows) {
      html.append(isTotal.test(row) ? "\n<tr class=total>" : "\n<tr>");
      columns.forEach(column -> html.append(cell("td", column, column.cell().apply(row))));
    }
    return html.append("\n</table></div>").toString();
  }

  private static String cell(String tag, Column<?> column, @Nullable String text) {
    return "<"
        + tag
        + (column.numeric() ? ">" : " class=text>")
        + escape(requireNonNullElse(text, "-"));
  }

  /** One colour of a bar, whose length is the CSS property {@code size}. */
  static String segment(String colour, String size, double part, String tooltip) {
    return String.format(
        Locale.ROOT,
        "<i class=%s style=\"%s:%.2f%%\" title=\"%s\"></i>",
        colour,
        size,
        100 * part,
        escape(tooltip));
  }

  static String escape(String text) {
    return StringEscapeUtils.escapeHtml4(Text.printable(text));
  }
}
