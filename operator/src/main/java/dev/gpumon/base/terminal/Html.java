package dev.gpumon.base.terminal;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gpumon.base.Resources;
import dev.gpumon.base.Text;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.commons.text.StringSubstitutor;
import org.jspecify.annotations.Nullable;

/**
 * The few pieces of HTML that the commands' pages are made of. A page loads nothing from elsewhere.
 */
public final class Html {

  /** A column of a table. Its cells are text, and null is a dash. */
  public record Column<R>(String header, boolean numeric, Function<R, @Nullable String> cell) {}

  private Html() {}

  public static <R> Column<R> text(String header, Function<R, @Nullable String> cell) {
    return new Column<>(header, /* numeric= */ false, cell);
  }

  public static <R> Column<R> number(String header, Function<R, @Nullable String> cell) {
    return new Column<>(header, /* numeric= */ true, cell);
  }

  public static <R> String table(List<Column<R>> columns, List<R> rows, Predicate<R> isTotal) {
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
  public static String segment(String colour, String size, double part, String tooltip) {
    return String.format(
        Locale.ROOT,
        "<i class=%s style=\"%s:%.2f%%\" title=\"%s\"></i>",
        colour,
        size,
        100 * part,
        escape(tooltip));
  }

  public static String escape(String text) {
    return StringEscapeUtils.escapeHtml4(Text.printable(text));
  }

  /**
   * Prints a page. Its template lies beside {@code owner}, starts with ${head}, and goes on with a
   * style of its own.
   *
   * @param sections the HTML for each of the template's ${names}, which include title
   */
  public static void printPage(
      Output output, Class<?> owner, String template, Map<String, String> sections) {
    String whole =
        Resources.text(owner, template)
            .replace("${head}", Resources.text(Html.class, "head.html").strip());
    output
        .out()
        .print(new StringSubstitutor(sections).setDisableSubstitutionInValues(true).replace(whole));
    output.out().flush();
  }

  /** A large figure with its caption; nothing if the figure is not known. */
  public static String headline(@Nullable String figure, String caption) {
    return figure == null ? "" : "<div><b>" + escape(figure) + "</b>" + escape(caption) + "</div>";
  }

  public static String paragraphs(List<String> texts) {
    return texts.stream().map(text -> "<p>" + escape(text) + "</p>").collect(joining());
  }
}
