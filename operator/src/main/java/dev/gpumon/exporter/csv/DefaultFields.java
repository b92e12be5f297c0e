package dev.gpumon.exporter.csv;

import dev.gpumon.base.Resources;
import java.util.List;
import java.util.Set;

/** The fields that we collect, and how a user's are laid over them. */
public final class DefaultFields {
  /** {@code names} are the spellings that our queries read. */
  private record Entry(String group, List<String> names, CsvRow row, boolean queried) {}

  private static final List<Entry> ENTRIES =
      Resources.table(DefaultFields.class, "default-fields.tsv").stream()
          .map(DefaultFields::entry)
          .toList();

  private DefaultFields() {}

  public static List<CsvRow> all() {
    return without(Set.of());
  }

  public static List<CsvRow> without(Set<String> groups) {
    return ENTRIES.stream()
        .filter(entry -> !groups.contains(entry.group()))
        .map(Entry::row)
        .toList();
  }

  /** Whether our queries can read this spelling. */
  static boolean readable(String name) {
    return ENTRIES.stream().anyMatch(entry -> entry.names().contains(name));
  }

  /** Whether a panel or an alert reads this field's series. */
  static boolean isQueried(int id) {
    return ENTRIES.stream().anyMatch(entry -> entry.row().id() == id && entry.queried());
  }

  /** Whether we collect this field as this type. */
  static boolean hasType(int id, String type) {
    return ENTRIES.stream()
        .anyMatch(entry -> entry.row().id() == id && entry.row().type().equals(type));
  }

  private static Entry entry(List<String> cells) {
    List<String> names = List.of(cells.get(1).split(" ", -1));
    return new Entry(
        cells.get(0),
        names,
        new CsvRow(names.get(0), cells.get(2), cells.get(3)),
        cells.size() == 4 && !cells.get(2).equals("label"));
  }
}
