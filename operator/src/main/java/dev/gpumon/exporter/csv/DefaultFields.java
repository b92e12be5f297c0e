package dev.gpumon.exporter.csv;

import dev.gpumon.base.Resources;
import java.util.List;
import java.util.Set;

/**
 * The fields that the exporter collects by default, from default-fields.tsv. Each belongs to a
 * group that the user can disable. {@link MetricsCsv} also asks here what our dashboards and alerts
 * need, so that a user's rows do not break them.
 */
public final class DefaultFields {
  /**
   * One line of the table.
   *
   * @param names the spellings that our queries can read
   * @param queried whether a panel or an alert may read the field's series
   */
  private record Entry(String group, List<String> names, CsvRow row, boolean queried) {}

  private static final List<Entry> ENTRIES =
      Resources.table(DefaultFields.class, "default-fields.tsv").stream()
          .map(DefaultFields::entry)
          .toList();

  private DefaultFields() {}

  public static List<CsvRow> all() {
    return without(Set.of());
  }

  /** The fields that are in none of these groups. */
  public static List<CsvRow> without(Set<String> groups) {
    return ENTRIES.stream()
        .filter(entry -> !groups.contains(entry.group()))
        .map(Entry::row)
        .toList();
  }

  /** Whether our queries can read this spelling. */
  static boolean isQueryableAs(String name) {
    return ENTRIES.stream().anyMatch(entry -> entry.names().contains(name));
  }

  /** Whether a panel or an alert, of this release or an earlier one, reads this field's series. */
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
    var row = new CsvRow(names.get(0), cells.get(2), cells.get(3));
    boolean markedUnread = cells.size() > 4;
    return new Entry(cells.get(0), names, row, !markedUnread && !row.isLabel());
  }
}
