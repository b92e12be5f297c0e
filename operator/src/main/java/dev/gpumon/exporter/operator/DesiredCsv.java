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
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The CSV that the spec asks for, or why there is none.
 *
 * @param problem what a person must mend, if {@code csv} is null
 */
record DesiredCsv(@Nullable String csv, List<String> notes, @Nullable String problem) {
  static DesiredCsv wanted(
      ExporterSettings settings,
      @Nullable ExporterVersion version,
      @Nullable FieldTakeover takenOver,
      ExporterState stack,
      String ourNamespace) {
    try {
      List<List<CsvRow>> layers = new ArrayList<>();
      if (takenOver != null && !takenOver.theirCsv().isBlank()) {
        layers.add(
            CsvReader.read(
                "ConfigMap " + takenOver.original() + ", whose fields are kept",
                takenOver.theirCsv()));
      }
      if (settings.csv() != null) {
        layers.add(usersRows(settings.csv(), stack, ourNamespace));
      }
      List<CsvRow> extras = new ArrayList<>();
      settings
          .extraFields()
          .forEach(
              field ->
                  extras.add(
                      CsvRow.of(
                          "spec.exporter.metrics.extraFields[" + extras.size() + "]",
                          requireNonNullElse(field.name(), ""),
                          requireNonNullElse(field.type(), ""),
                          requireNonNullElse(field.help(), ""))));
      layers.add(extras);
      MetricsCsv csv =
          MetricsCsv.of(DefaultFields.without(settings.disabledGroups()), layers, version);
      return new DesiredCsv(csv.text(), csv.notes(), null);
    } catch (BadInputException e) {
      return new DesiredCsv(null, List.of(), e.getMessage());
    }
  }

  /** An earlier content, for the exporter that runs now. */
  static Optional<String> refit(Revision revision, @Nullable ExporterVersion version) {
    try {
      return Optional.of(
          MetricsCsv.of(
                  List.of(), List.of(CsvReader.read(revision.name(), revision.csv())), version)
              .text());
    } catch (BadInputException e) {
      return Optional.empty();
    }
  }

  /** The last resort where we cannot fall back on the exporter's own file. */
  static String plainest(@Nullable ExporterVersion version) {
    return MetricsCsv.of(
            DefaultFields.without(Set.of("Profiling", "Identity", "Violations", "Clocks")),
            List.of(),
            version)
        .text();
  }

  /** kubectl puts a file that is not UTF-8 in binaryData. */
  static Optional<String> textOf(ConfigMap map, String key, Function<byte[], String> decoder) {
    return Optional.ofNullable(map.getData().get(key))
        .or(
            () ->
                Optional.ofNullable(map.getBinaryData().get(key))
                    .map(Base64.getMimeDecoder()::decode)
                    .map(decoder));
  }

  private static List<CsvRow> usersRows(
      KeyRef.Resolved ref, ExporterState stack, String namespace) {
    String source = "ConfigMap " + namespace + "/" + ref.name();
    ConfigMap map =
        stack
            .named(namespace, ref.name())
            .orElseThrow(
                () ->
                    new BadInputException(
                        "spec.exporter.metrics.configMapKeyRef: there is no " + source));
    String text =
        textOf(map, ref.key(), bytes -> InputFile.text(source + ", key " + ref.key(), bytes))
            .orElseThrow(
                () ->
                    new BadInputException(
                        source
                            + " has no key "
                            + ref.key()
                            + "; its keys are "
                            + Stream.concat(
                                    map.getData().keySet().stream(),
                                    map.getBinaryData().keySet().stream())
                                .toList()));
    return CsvReader.read(source + ", key " + ref.key(), text);
  }
}
