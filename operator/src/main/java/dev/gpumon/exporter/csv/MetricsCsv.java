package dev.gpumon.exporter.csv;

import static java.util.stream.Collectors.joining;

import dev.gpumon.base.input.BadInputException;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The file that tells dcgm-exporter what to collect, fitted to one release: a single name that it
 * does not know makes it exit.
 *
 * @param notes where it differs from what was asked for
 */
public record MetricsCsv(String text, List<String> notes) {
  /** The ConfigMap key that the GPU Operator mounts. */
  public static final String KEY = "dcgm-metrics.csv";

  private static final int MAX_FIELDS = 127;
  private static final ExporterVersion LIMIT_LIFTED = new ExporterVersion(4, 8, 4);

  /**
   * The exporter gives all of a node's NVSwitches the same labels. From this release, equal series
   * fail the whole scrape. The release that mends it is not known.
   */
  private static final ExporterVersion REFUSES_EQUAL_SERIES = new ExporterVersion(4, 8, 3);

  private static final int GPU_COUNT = Catalog.field("DCGM_FI_DEV_COUNT").id();

  /**
   * Lays each list of {@code layers} over the ones before it, and all over {@code ours}. Within one
   * list, the first row for a field counts, as in the exporter.
   */
  public static MetricsCsv of(
      List<CsvRow> ours, List<List<CsvRow>> layers, @Nullable ExporterVersion version) {
    Set<String> notes = new LinkedHashSet<>();
    if (!Catalog.covers(version)) {
      notes.add(
          "The exporter's version is not one that we know, so it gets only fields that every"
              + " version takes.");
      ours.stream()
          .filter(row -> fit(row, version, new HashSet<>()).isEmpty())
          .forEach(
              row ->
                  notes.add(
                      row.name()
                          + " is left out, so its panels and alerts are blank; set"
                          + " spec.exporter.versionOverride to the exporter's version."));
    }
    Map<Integer, CsvRow> byId = new LinkedHashMap<>();
    ours.forEach(
        row ->
            fit(row, version, new HashSet<>()).ifPresent(fitted -> byId.put(fitted.id(), fitted)));
    Set<Integer> ourIds = Set.copyOf(byId.keySet());
    for (List<CsvRow> layer : layers) {
      Set<Integer> seen = new HashSet<>();
      for (CsvRow row :
          layer.stream().flatMap(each -> fit(each, version, notes).stream()).toList()) {
        if (seen.add(row.id())) {
          byId.merge(
              row.id(),
              row,
              (below, above) -> over(below, above, ourIds.contains(row.id()), notes));
        } else {
          notes.add(row.name() + " repeats an earlier row's field; the first is used.");
        }
      }
    }
    check(byId.values(), version);
    return new MetricsCsv(
        byId.values().stream()
            .map(row -> row.name() + ", " + row.type() + ", " + row.help() + "\n")
            .collect(joining()),
        List.copyOf(notes));
  }

  private static Optional<CsvRow> fit(
      CsvRow row, @Nullable ExporterVersion version, Set<String> notes) {
    Optional<String> name = Catalog.field(row.name()).spell(row.name(), version);
    if (name.isEmpty()) {
      notes.add(
          row.name()
              + " is left out: "
              + (Catalog.covers(version)
                  ? "exporter " + version + " does not know it."
                  : "not every exporter knows it."));
      return Optional.empty();
    }
    if (breaksOnSwitches(row, version)) {
      notes.add(
          row.name()
              + " is left out: on a node with NVSwitches it makes exporter "
              + REFUSES_EQUAL_SERIES
              + " fail every scrape.");
      return Optional.empty();
    }
    if (!name.get().equals(row.name())) {
      notes.add(row.name() + " is spelt " + name.get() + " for this exporter.");
    }
    return Optional.of(new CsvRow(name.get(), type(row, notes), row.help()));
  }

  private static boolean breaksOnSwitches(CsvRow row, @Nullable ExporterVersion version) {
    Catalog.Entity entity = Catalog.field(row.name()).entity();
    boolean series = !row.type().equals("label") && row.id() != GPU_COUNT;
    return (entity == Catalog.Entity.SWITCH || (entity == Catalog.Entity.NONE && series))
        && (version == null
            || !Catalog.covers(version)
            || version.compareTo(REFUSES_EQUAL_SERIES) >= 0);
  }

  private static String type(CsvRow row, Set<String> notes) {
    if (row.id() == GPU_COUNT && !row.type().equals("label")) {
      notes.add(
          row.name()
              + " is a label: as a number it makes exporter "
              + REFUSES_EQUAL_SERIES
              + " fail every scrape on a node with NVSwitches.");
      return "label";
    }
    // Commonly copied files call several rates and amounts counters.
    if (row.type().equals("counter") && DefaultFields.hasType(row.id(), "gauge")) {
      notes.add(row.name() + " can go down, so it is a gauge and not a counter.");
      return "gauge";
    }
    return row.type();
  }

  /** A field is exported under one name, and our dashboards and alerts must not go blank. */
  private static CsvRow over(CsvRow below, CsvRow above, boolean ours, Set<String> notes) {
    boolean keepName = ours && !DefaultFields.readable(above.name());
    if (keepName) {
      notes.add(
          above.name()
              + " is exported as "
              + below.name()
              + "; disable its group to keep your name.");
    }
    boolean keepType = ours && above.type().equals("label") && DefaultFields.isQueried(above.id());
    if (keepType) {
      notes.add(
          above.name()
              + " stays a "
              + below.type()
              + " and is not a label, since our panels or alerts read it; disable its group to make"
              + " it one.");
    }
    return new CsvRow(
        keepName ? below.name() : above.name(),
        keepType ? below.type() : above.type(),
        above.help().isEmpty() ? below.help() : above.help());
  }

  private static void check(Collection<CsvRow> rows, @Nullable ExporterVersion version) {
    if (rows.stream().allMatch(row -> row.type().equals("label"))) {
      throw new BadInputException("no field with a value is left for this exporter to collect");
    }
    long watched = rows.stream().filter(row -> row.id() >= 0).count();
    if (watched > MAX_FIELDS
        && (version == null || !Catalog.covers(version) || version.compareTo(LIMIT_LIFTED) < 0)) {
      throw new BadInputException(
          "that makes "
              + watched
              + " fields, and exporters before "
              + LIMIT_LIFTED
              + " take at most "
              + MAX_FIELDS
              + "; remove some, or disable a group");
    }
  }
}
