package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.InputFile;
import dev.gpumon.exporter.csv.CsvReader;
import dev.gpumon.exporter.csv.CsvRow;
import dev.gpumon.exporter.csv.DefaultFields;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.exporter.csv.MetricsCsv;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The CSV that the spec asks for, or the error that prevents it.
 *
 * @param notes where the CSV differs from what the user wrote
 * @param error what the user must correct; null unless {@code csv} is null
 */
record DesiredCsv(@Nullable String csv, List<String> notes, @Nullable String error) {
  static DesiredCsv invalid(@Nullable String error) {
    return new DesiredCsv(null, List.of(), error);
  }

  /**
   * Merges four sources, of which a later one wins: our default fields, the CSV that we took over,
   * the user's ConfigMap, and the spec's extraFields.
   *
   * @param takeover null if the CSV that the ClusterPolicy named before us is not to be included
   */
  static DesiredCsv of(
      ExporterSettings settings,
      @Nullable ExporterVersion version,
      @Nullable FieldTakeover takeover,
      ExporterState state,
      String ourNamespace) {
    try {
      List<List<CsvRow>> layers = new ArrayList<>();
      if (takeover != null && !takeover.originalCsv().isBlank()) {
        layers.add(
            CsvReader.read(
                "ConfigMap " + takeover.original() + ", whose fields are kept",
                takeover.originalCsv()));
      }
      if (settings.csv() != null) {
        layers.add(configMapRows(settings.csv(), state, ourNamespace));
      }
      layers.add(extraRows(settings));
      MetricsCsv csv =
          MetricsCsv.of(DefaultFields.without(settings.disabledGroups()), layers, version);
      return new DesiredCsv(csv.text(), csv.notes(), null);
    } catch (BadInputException e) {
      return invalid(e.getMessage());
    }
  }

  /** Reads a key from data or from binaryData, where kubectl puts a file that is not UTF-8. */
  static Optional<String> textOf(ConfigMap map, String key, Function<byte[], String> decoder) {
    return Optional.ofNullable(map.getData().get(key))
        .or(
            () ->
                Optional.ofNullable(map.getBinaryData().get(key))
                    .map(Base64.getMimeDecoder()::decode)
                    .map(decoder));
  }

  private static List<CsvRow> extraRows(ExporterSettings settings) {
    List<CsvRow> rows = new ArrayList<>();
    for (var field : settings.extraFields()) {
      rows.add(
          CsvRow.of(
              "spec.exporter.metrics.extraFields[" + rows.size() + "]",
              requireNonNullElse(field.name(), ""),
              requireNonNullElse(field.type(), ""),
              requireNonNullElse(field.help(), "")));
    }
    return rows;
  }

  private static List<CsvRow> configMapRows(
      KeyRef.Resolved ref, ExporterState state, String namespace) {
    String mapName = "ConfigMap " + namespace + "/" + ref.name();
    ConfigMap map = state.otherConfigMap(namespace, ref.name()).orElse(null);
    if (map == null) {
      throw new BadInputException("spec.exporter.metrics.configMapKeyRef: there is no " + mapName);
    }
    String source = mapName + ", key " + ref.key();
    Optional<String> text = textOf(map, ref.key(), bytes -> InputFile.text(source, bytes));
    if (text.isEmpty()) {
      List<String> keys = new ArrayList<>(map.getData().keySet());
      keys.addAll(map.getBinaryData().keySet());
      throw new BadInputException(mapName + " has no key " + ref.key() + "; its keys are " + keys);
    }
    return CsvReader.read(source, text.get());
  }
}
