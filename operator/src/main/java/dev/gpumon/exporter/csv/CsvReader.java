package dev.gpumon.exporter.csv;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.input.BadInputException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a user's CSV for dcgm-exporter, also one that a spreadsheet has saved. It goes line by line
 * and uses no CSV library: these files have unquoted commas in the help and stray quotes in
 * comments, which would make a library swallow rows.
 */
public final class CsvReader {
  public static final int MAX_CHARACTERS = 256 << 10;
  private static final int MAX_LINES_OF_A_ROW = 10;
  private static final int MAX_HEADER_LENGTH = 200;

  private static final String CELL = "[\"']?+([^,;|\t\"'#]*+)[\"']?+ *+";
  private static final String SEPARATOR = "(?:\\s*+[,;|]|\t)\\s*+";

  /** The groups are the field, the type and the help. The last two may be missing. */
  private static final Pattern ROW =
      Pattern.compile(
          CELL + "(?:" + SEPARATOR + CELL + "(?:" + SEPARATOR + "(.*))?)?\\s*+(?:#.*)?",
          Pattern.DOTALL);

  /** A line of empty cells, a comment, or the line sep=, that Excel understands. */
  private static final Pattern NO_ROW = Pattern.compile("(?is)[\\s\"',;|]*+(#.*)?|\"?sep=.*");

  private static final Pattern STARTS_WITH_FIELD = Pattern.compile("(?i)^\\W*dcgm_");

  /** A line of column titles, such as "DCGM FIELD, Prometheus metric type, help message". */
  private static final Pattern HEADER =
      Pattern.compile(
          "(?i)^(?!\\W*dcgm_\\w+_)[^,;|\t#]*\\b(field|name|metric)[^,;|\t]*[,;|\t][^,;|\t]*type");

  private CsvReader() {}

  /**
   * Returns the rows in their order, with any repeats.
   *
   * @param source names the file in an error message
   * @throws BadInputException at the first row that is not valid
   */
  public static List<CsvRow> read(String source, String text) {
    if (text.length() > MAX_CHARACTERS) {
      throw new BadInputException(
          source + ": larger than the limit of " + (MAX_CHARACTERS >> 10) + " KiB");
    }
    List<String> lines = cleanLines(text);
    List<CsvRow> rows = new ArrayList<>();
    for (int at = firstLineAfterHeader(lines); at < lines.size(); at++) {
      String line = lines.get(at);
      if (!NO_ROW.matcher(line).matches() && !isHeader(line)) {
        int last = lastLineOfRow(lines, at);
        String where = source + ", line " + (at + 1);
        rows.add(parseRow(where, String.join(" ", lines.subList(at, last + 1))));
        at = last;
      }
    }
    if (rows.isEmpty()) {
      throw new BadInputException(source + ": it names no field");
    }
    return withCurrentNames(rows);
  }

  /** Removes the invisible characters that editors leave, and makes every kind of space plain. */
  private static List<String> cleanLines(String text) {
    return text.replaceAll("[\\uFEFF\\u200B\\x1A]", "")
        .replaceAll("[\\h&&[^\t]]", " ")
        .lines()
        .map(String::strip)
        .toList();
  }

  private static CsvRow parseRow(String where, String text) {
    Matcher row = ROW.matcher(text);
    if (!row.matches()) {
      throw new BadInputException(
          where + ": expected a field, a type and help, separated by commas");
    }
    return CsvRow.of(
        where,
        row.group(1).strip(),
        requireNonNullElse(row.group(2), "").strip(),
        withoutEmptyCells(requireNonNullElse(row.group(3), "")));
  }

  /**
   * The profiling names of exporter 1.x are today's names in lower case. We take them for 1.x names
   * only in a file that has other 1.x names too. Otherwise someone has just typed in lower case.
   */
  private static List<CsvRow> withCurrentNames(List<CsvRow> rows) {
    List<CsvRow> upperCase =
        rows.stream()
            .map(row -> new CsvRow(row.name().toUpperCase(Locale.ROOT), row.type(), row.help()))
            .toList();
    return upperCase.stream().allMatch(row -> Catalog.has(row.name())) ? upperCase : rows;
  }

  /** Any text above a header is a title, and is skipped. Returns 0 if there is no header. */
  private static int firstLineAfterHeader(List<String> lines) {
    for (int at = 0; at < lines.size() && !startsWithField(lines.get(at)); at++) {
      if (isHeader(lines.get(at))) {
        return at + 1;
      }
    }
    return 0;
  }

  private static boolean isHeader(String line) {
    return line.length() < MAX_HEADER_LENGTH && HEADER.matcher(line).find();
  }

  private static boolean startsWithField(String line) {
    return STARTS_WITH_FIELD.matcher(line).find();
  }

  /** Quoted help may run over a few lines, but never over another field or into a comment. */
  private static int lastLineOfRow(List<String> lines, int first) {
    if (!hasUnpairedQuote(lines.get(first))) {
      return first;
    }
    int end = Math.min(lines.size(), first + MAX_LINES_OF_A_ROW);
    for (int at = first + 1; at < end && !startsWithField(lines.get(at)); at++) {
      if (hasUnpairedQuote(lines.get(at))) {
        return lines.get(at).startsWith("#") ? first : at;
      }
    }
    return first;
  }

  private static boolean hasUnpairedQuote(String line) {
    return line.chars().filter(c -> c == '"').count() % 2 == 1;
  }

  /** A spreadsheet pads each row with empty cells, which would end up in the help. */
  private static String withoutEmptyCells(String help) {
    int end = help.length();
    while (end > 0 && ",;|\t \"".indexOf(help.charAt(end - 1)) >= 0) {
      end--;
    }
    return help.substring(0, end);
  }
}
