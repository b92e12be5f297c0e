package dev.gpumon.exporter.csv;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;

/** A field to collect. Its name is in the catalog, and its type and help suit every exporter. */
public record CsvRow(String name, String type, String help) {
  private static final List<String> TYPES = List.of("gauge", "counter", "label");

  /** Some exporters take these and some exit on them. None changes what is collected. */
  private static final Set<String> UNPORTABLE = Set.of("untyped", "histogram", "summary");

  /** Checks what a person wrote, in any letter case. {@code where} starts an error. */
  public static CsvRow of(String where, String name, String type, String help) {
    String shown = Text.printable(name, 100);
    String known =
        Stream.of(name, name.toUpperCase(Locale.ROOT), name.toLowerCase(Locale.ROOT))
            .filter(Catalog::has)
            .findFirst()
            .orElseThrow(
                () ->
                    new BadInputException(
                        where
                            + ": there is no field '"
                            + shown
                            + "'; the nearest is "
                            + Catalog.nearest(shown)));
    String portable = type(where, Text.printable(type, 40));
    Catalog.Values values = Catalog.field(known).values();
    if (values == Catalog.Values.BINARY) {
      throw new BadInputException(
          where
              + ": "
              + known
              + " holds binary data, which would break the whole scrape; remove it");
    }
    if (values == Catalog.Values.TEXT && !portable.equals("label")) {
      throw new BadInputException(where + ": " + known + " holds text, so its type must be label");
    }
    // Some exporters cannot parse a comma or a quote in help, and print a backslash unescaped.
    String plain =
        help.replace(',', ';')
            .replace('\\', '/')
            .replace("\"", "")
            .replaceAll("[\\h\\v]+", " ")
            .strip();
    return new CsvRow(known, portable, Text.printable(plain, 300));
  }

  private static String type(String where, String written) {
    String type = written.toLowerCase(Locale.ROOT);
    if (TYPES.contains(type) || UNPORTABLE.contains(type)) {
      return TYPES.contains(type) ? type : "gauge";
    }
    throw new BadInputException(
        where
            + (type.isEmpty()
                ? ": the type is missing"
                : ": there is no type '"
                    + written
                    + "'; the nearest is "
                    + Collections.min(
                        TYPES, Comparator.comparingInt(each -> Catalog.distance(type, each))))
            + " (the types are gauge, counter and label)");
  }

  int id() {
    return Catalog.field(name).id();
  }
}
