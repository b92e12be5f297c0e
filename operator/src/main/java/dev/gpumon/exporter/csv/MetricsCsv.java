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
 * The file that tells dcgm-exporter what to collect. It is written for one version of the exporter,
 * since a single name that this version does not know makes it exit. The operator and the command
 * {@code gpumon metrics} both build it here.
 *
 * @param notes sentences that tell the user where the file differs from what was asked for
 */
public record MetricsCsv(String text, List<String> notes) {
  /** The ConfigMap key that the GPU Operator mounts. */
  public static final String KEY = "dcgm-metrics.csv";

  private static final int MAX_FIELDS = 127;
  private static final ExporterVersion FIRST_WITHOUT_FIELD_LIMIT = new ExporterVersion(4, 8, 4);

  /**
   * The exporter gives all of a node's NVSwitches the same labels. From this release on, equal
   * series fail the whole scrape. We know of no later release that corrects this.
   */
  private static final ExporterVersion FIRST_TO_REFUSE_EQUAL_SERIES = new ExporterVersion(4, 8, 3);

  private static final int GPU_COUNT_ID = Catalog.field("DCGM_FI_DEV_COUNT").id();

  /** Builds the file from these rows alone, without our default fields. */
  public static MetricsCsv ofOnly(List<CsvRow> rows, @Nullable ExporterVersion version) {
    return of(List.of(), List.of(rows), version);
  }

  /**
   * Merges the user's rows with our defaults. For each field, a later layer wins over an earlier
   * one, and every layer over the defaults. Within a layer the first row wins, as in the exporter.
   *
   * @param version null if it is not known
   * @throws BadInputException if the exporter could not run with the result
   */
  public static MetricsCsv of(
      List<CsvRow> defaults, List<List<CsvRow>> layers, @Nullable ExporterVersion version) {
    Set<String> notes = new LinkedHashSet<>();
    Map<Integer, CsvRow> rowsById = fitDefaults(defaults, version, notes);
    Set<Integer> defaultIds = Set.copyOf(rowsById.keySet());
    for (List<CsvRow> layer : layers) {
      List<CsvRow> fitted =
          layer.stream().flatMap(row -> fit(row, version, notes).stream()).toList();
      Set<Integer> seen = new HashSet<>();
      for (CsvRow row : fitted) {
        if (seen.add(row.id())) {
          boolean isDefault = defaultIds.contains(row.id());
          rowsById.merge(
              row.id(), row, (earlier, later) -> merge(earlier, later, isDefault, notes));
        } else {
          notes.add(row.name() + " repeats an earlier row's field; the first is used.");
        }
      }
    }
    checkUsable(rowsById.values(), version);
    return new MetricsCsv(
        rowsById.values().stream()
            .map(row -> row.name() + ", " + row.type() + ", " + row.help() + "\n")
            .collect(joining()),
        List.copyOf(notes));
  }

  /** The user did not write these rows, so only a loss that the user can prevent gets a note. */
  private static Map<Integer, CsvRow> fitDefaults(
      List<CsvRow> defaults, @Nullable ExporterVersion version, Set<String> notes) {
    boolean unknownVersion = !Catalog.covers(version);
    if (unknownVersion) {
      notes.add(
          "The exporter's version is not one that we know, so it gets only fields that every"
              + " version takes.");
    }
    Map<Integer, CsvRow> rowsById = new LinkedHashMap<>();
    for (CsvRow row : defaults) {
      Optional<CsvRow> fitted = fit(row, version, /* notes= */ new HashSet<>());
      if (fitted.isPresent()) {
        rowsById.put(row.id(), fitted.get());
      } else if (unknownVersion) {
        notes.add(
            row.name()
                + " is left out, so its panels and alerts are blank; set"
                + " spec.exporter.versionOverride to the exporter's version.");
      }
    }
    return rowsById;
  }

  /** Rewrites a row for this version. It returns empty if the row must be left out. */
  private static Optional<CsvRow> fit(
      CsvRow row, @Nullable ExporterVersion version, Set<String> notes) {
    Optional<String> name = Catalog.field(row.name()).nameFor(row.name(), version);
    if (name.isEmpty()) {
      notes.add(
          row.name()
              + " is left out: "
              + (Catalog.covers(version)
                  ? "exporter " + version + " does not know it."
                  : "not every exporter knows it."));
      return Optional.empty();
    }
    if (givesSwitchesEqualSeries(row) && mayRefuseEqualSeries(version)) {
      notes.add(
          row.name()
              + " is left out: on a node with NVSwitches it makes exporter "
              + FIRST_TO_REFUSE_EQUAL_SERIES
              + " fail every scrape.");
      return Optional.empty();
    }
    if (!name.get().equals(row.name())) {
      notes.add(row.name() + " is spelt " + name.get() + " for this exporter.");
    }
    return Optional.of(new CsvRow(name.get(), correctedType(row, notes), row.help()));
  }

  private static boolean givesSwitchesEqualSeries(CsvRow row) {
    return switch (Catalog.field(row.name()).entity()) {
      case SWITCH -> true;
      // The count of GPUs is kept, since correctedType turns it into a label.
      case NONE -> !row.isLabel() && row.id() != GPU_COUNT_ID;
      case OTHER -> false;
    };
  }

  private static boolean mayRefuseEqualSeries(@Nullable ExporterVersion version) {
    return version == null
        || !Catalog.covers(version)
        || version.compareTo(FIRST_TO_REFUSE_EQUAL_SERIES) >= 0;
  }

  private static boolean mayHaveFieldLimit(@Nullable ExporterVersion version) {
    return version == null
        || !Catalog.covers(version)
        || version.compareTo(FIRST_WITHOUT_FIELD_LIMIT) < 0;
  }

  private static String correctedType(CsvRow row, Set<String> notes) {
    if (row.id() == GPU_COUNT_ID && !row.isLabel()) {
      notes.add(
          row.name()
              + " is a label: as a number it makes exporter "
              + FIRST_TO_REFUSE_EQUAL_SERIES
              + " fail every scrape on a node with NVSwitches.");
      return "label";
    }
    // Files that people commonly copy declare several rates and amounts as counters.
    if (row.type().equals("counter") && DefaultFields.hasType(row.id(), "gauge")) {
      notes.add(row.name() + " can go down, so it is a gauge and not a counter.");
      return "gauge";
    }
    return row.type();
  }

  /**
   * Merges two rows for one field, which the exporter can export under only one name. The later row
   * wins, except where that would leave our dashboards and alerts without their series.
   */
  private static CsvRow merge(CsvRow earlier, CsvRow later, boolean isDefault, Set<String> notes) {
    boolean keepName = isDefault && !DefaultFields.isQueryableAs(later.name());
    if (keepName) {
      notes.add(
          later.name()
              + " is exported as "
              + earlier.name()
              + "; disable its group to keep your name.");
    }
    boolean keepType = isDefault && later.isLabel() && DefaultFields.isQueried(later.id());
    if (keepType) {
      notes.add(
          later.name()
              + " stays a "
              + earlier.type()
              + " and is not a label, since panels or alerts may read it; disable its group to make"
              + " it one.");
    }
    return new CsvRow(
        keepName ? earlier.name() : later.name(),
        keepType ? earlier.type() : later.type(),
        later.help().isEmpty() ? earlier.help() : later.help());
  }

  private static void checkUsable(Collection<CsvRow> rows, @Nullable ExporterVersion version) {
    if (rows.stream().allMatch(CsvRow::isLabel)) {
      throw new BadInputException("no field with a value is left for this exporter to collect");
    }
    // The limit is on DCGM's fields. Those that the exporter computes itself have negative ids.
    long dcgmFields = rows.stream().filter(row -> row.id() >= 0).count();
    if (dcgmFields > MAX_FIELDS && mayHaveFieldLimit(version)) {
      throw new BadInputException(
          "that makes "
              + dcgmFields
              + " fields, and exporters before "
              + FIRST_WITHOUT_FIELD_LIMIT
              + " take at most "
              + MAX_FIELDS
              + "; remove some, or disable a group");
    }
  }
}
