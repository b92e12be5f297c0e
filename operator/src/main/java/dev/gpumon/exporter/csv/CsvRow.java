package dev.gpumon.exporter.csv;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * One row of the exporter's CSV: a field to collect. Its name is in the {@link Catalog}, and every
 * version of the exporter accepts its type and its help.
 */
public record CsvRow(String name, String type, String help) {
  private static final List<String> TYPES = List.of("gauge", "counter", "label");

  /** Some exporters exit on these types. They collect the same as gauge, so they become that. */
  private static final Set<String> TYPES_READ_AS_GAUGE = Set.of("untyped", "histogram", "summary");

  /**
   * Checks and cleans a row that a person wrote, in any letter case.
   *
   * @param where the row's place, with which an error message starts
   */
  public static CsvRow of(String where, String name, String type, String help) {
    var row =
        new CsvRow(
            catalogName(where, name), parseType(where, Text.printable(type, 40)), cleanHelp(help));
    Catalog.ValueType values = Catalog.field(row.name()).valueType();
    if (values == Catalog.ValueType.BINARY) {
      throw new BadInputException(
          where
              + ": "
              + row.name()
              + " holds binary data, which would break the whole scrape; remove it");
    }
    if (values == Catalog.ValueType.TEXT && !row.isLabel()) {
      throw new BadInputException(
          where + ": " + row.name() + " holds text, so its type must be label");
    }
    return row;
  }

  private static String catalogName(String where, String name) {
    for (String spelling :
        List.of(name, name.toUpperCase(Locale.ROOT), name.toLowerCase(Locale.ROOT))) {
      if (Catalog.has(spelling)) {
        return spelling;
      }
    }
    String shown = Text.printable(name, 100);
    throw new BadInputException(
        where + ": there is no field '" + shown + "'; the nearest is " + Catalog.nearest(shown));
  }

  private static String parseType(String where, String written) {
    String type = written.toLowerCase(Locale.ROOT);
    if (TYPES.contains(type)) {
      return type;
    }
    if (TYPES_READ_AS_GAUGE.contains(type)) {
      return "gauge";
    }
    String nearest =
        Collections.min(TYPES, Comparator.comparingInt(each -> Catalog.distance(type, each)));
    String error =
        type.isEmpty()
            ? "the type is missing"
            : "there is no type '" + written + "'; the nearest is " + nearest;
    throw new BadInputException(where + ": " + error + " (the types are gauge, counter and label)");
  }

  /** Some exporters cannot parse a comma or a quote in help, and print a backslash unescaped. */
  private static String cleanHelp(String help) {
    String plain =
        help.replace(',', ';')
            .replace('\\', '/')
            .replace("\"", "")
            .replaceAll("[\\h\\v]+", " ")
            .strip();
    return Text.printable(plain, 300);
  }

  /** DCGM's number for the field, which is the same under each of its names. */
  int id() {
    return Catalog.field(name).id();
  }

  /** Whether the field becomes a label on the other series, and has no series of its own. */
  boolean isLabel() {
    return type.equals("label");
  }
}
