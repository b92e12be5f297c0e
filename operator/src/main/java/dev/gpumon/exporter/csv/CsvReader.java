package dev.gpumon.exporter.csv;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.input.BadInputException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads an exporter CSV as people keep it. It goes line by line and not through a CSV library:
 * these files have unquoted commas in help and stray quotes in comments, which would swallow rows.
 */
public final class CsvReader {
  public static final int MAX_CHARACTERS = 256 << 10;
  private static final String CELL = "[\"']?+([^,;|\t\"'#]*+)[\"']?+ *+";
  private static final String SEPARATOR = "(?:\\s*+[,;|]|\t)\\s*+";
  private static final Pattern RECORD =
      Pattern.compile(
          CELL + "(?:" + SEPARATOR + CELL + "(?:" + SEPARATOR + "(.*))?)?\\s*+(?:#.*)?",
          Pattern.DOTALL);
  private static final Pattern NO_RECORD = Pattern.compile("(?is)[\\s\"',;|]*+(#.*)?|\"?sep=.*");
  private static final Pattern FIELD_LINE = Pattern.compile("(?i)^\\W*dcgm_");
  private static final Pattern HEADER =
      Pattern.compile(
          "(?i)^(?!\\W*dcgm_\\w+_)[^,;|\t#]*\\b(field|name|metric)[^,;|\t]*[,;|\t][^,;|\t]*type");

  private CsvReader() {}

  /** Its rows in order, repeats included. {@code source} names the file in an error. */
  public static List<CsvRow> read(String source, String text) {
    if (text.length() > MAX_CHARACTERS) {
      throw new BadInputException(
          source + ": larger than the limit of " + (MAX_CHARACTERS >> 10) + " KiB");
    }
    List<String> lines =
        text.replaceAll("[\\uFEFF\\u200B\\x1A]", "")
            .replaceAll("[\\h&&[^\t]]", " ")
            .lines()
            .map(String::strip)
            .toList();
    List<CsvRow> rows = new ArrayList<>();
    for (int at = afterHeader(lines); at < lines.size(); at++) {
      String where = source + ", line " + (at + 1);
      String line = lines.get(at);
      if (NO_RECORD.matcher(line).matches() || isHeader(line)) {
        continue;
      }
      int last = endOfQuote(lines, at);
      Matcher record = RECORD.matcher(String.join(" ", lines.subList(at, last + 1)));
      if (!record.matches()) {
        throw new BadInputException(
            where + ": expected a field, a type and help, separated by commas");
      }
      rows.add(
          CsvRow.of(
              where,
              record.group(1).strip(),
              requireNonNullElse(record.group(2), "").strip(),
              withoutEmptyCells(requireNonNullElse(record.group(3), ""))));
      at = last;
    }
    if (rows.isEmpty()) {
      throw new BadInputException(source + ": it names no field");
    }
    // The 1.x profiling names are today's in lower case. They mean 1.x only beside other 1.x names.
    return rows.stream().anyMatch(row -> !Catalog.has(upper(row)))
        ? rows
        : rows.stream().map(row -> new CsvRow(upper(row), row.type(), row.help())).toList();
  }

  private static String upper(CsvRow row) {
    return row.name().toUpperCase(Locale.ROOT);
  }

  /** Whatever stands above a header row is a title. */
  private static int afterHeader(List<String> lines) {
    for (int at = 0; at < lines.size() && !FIELD_LINE.matcher(lines.get(at)).find(); at++) {
      if (isHeader(lines.get(at))) {
        return at + 1;
      }
    }
    return 0;
  }

  private static boolean isHeader(String line) {
    return line.length() < 200 && HEADER.matcher(line).find();
  }

  /** Quoted help may run over a few lines, but never over another field. */
  private static int endOfQuote(List<String> lines, int first) {
    boolean open = oddQuotes(lines.get(first));
    for (int at = first + 1;
        open
            && at < Math.min(lines.size(), first + 10)
            && !FIELD_LINE.matcher(lines.get(at)).find();
        at++) {
      if (oddQuotes(lines.get(at))) {
        return lines.get(at).startsWith("#") ? first : at;
      }
    }
    return first;
  }

  private static boolean oddQuotes(String line) {
    return line.chars().filter(c -> c == '"').count() % 2 == 1;
  }

  private static String withoutEmptyCells(String help) {
    int end = help.length();
    while (end > 0 && ",;|\t \"".indexOf(help.charAt(end - 1)) >= 0) {
      end--;
    }
    return help.substring(0, end);
  }
}
