package dev.gpumon.exporter.csv;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.ExporterSpec;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.observability.rules.Rules;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MetricsCsvTest {
  private static final String THROTTLE = "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS";
  private static final String EVENT = "DCGM_FI_DEV_CLOCKS_EVENT_REASONS";

  @ParameterizedTest
  @CsvSource({
    "a/b:3.3.9-3.6.1-ubuntu22.04," + THROTTLE,
    "host:5000/b:4.5.1-4.8.0-distroless," + EVENT,
    "b:4.5.2-4.8.1@sha256:00," + EVENT,
    "b:4.5.3-4.8.2," + THROTTLE,
    "b:4.8.4," + THROTTLE,
    "b@sha256:00,",
    "host:5000/b,",
    "b:latest,",
    "b:4.9.0," + THROTTLE,
    "b:4.4.2-4.7.1," + EVENT,
    "b:7.0.0,"
  })
  void throttleReasonsAreSpeltAsTheImageKnowsThemOrLeftOut(String image, String expected) {
    assertThat(types(ExporterVersion.ofImage(image).orElse(null)).keySet())
        .filteredOn(name -> name.endsWith("_REASONS"))
        .isEqualTo(Stream.ofNullable(expected).toList());
  }

  @Test
  void everyLineIsInTheExportersStrictGrammar() {
    assertThat(csv(null).lines())
        .hasSizeBetween(45, 127)
        .allMatch(line -> line.matches("DCGM_FI_[A-Z0-9_]+, (gauge|counter|label), [^,\"\\\\]+"));
  }

  @Test
  void everyBaselineFieldIsThereAndOnlyItsWrongTypesAreCorrected() throws IOException {
    Map<String, String> baseline =
        parse(Files.readString(Reference.file("spec/baseline-metrics.csv")));
    Stream.of("PROF_PCIE_TX_BYTES", "PROF_PCIE_RX_BYTES", "DEV_NVLINK_BANDWIDTH_TOTAL")
        .forEach(rate -> baseline.put("DCGM_FI_" + rate, "gauge"));
    baseline.put("DCGM_FI_DEV_COUNT", "label");

    assertThat(types(new ExporterVersion(4, 8, 2))).containsAllEntriesOf(baseline);
  }

  @Test
  void everyReleasedExporterKnowsEveryNameThatItGets() throws IOException {
    List<Map<String, String>> fields = Reference.table("data/gpu-operator/dcgm-fields.tsv");
    List<String> columns =
        fields.get(0).keySet().stream().filter(column -> column.matches("in_[0-9].*")).toList();
    assertThat(columns).hasSizeGreaterThan(10);
    for (String column : columns) {
      List<String> known =
          fields.stream()
              .filter(row -> row.get(column).equals("y"))
              .map(row -> row.get("name"))
              .toList();
      ExporterVersion version =
          ExporterVersion.ofTag(column.substring(3).replace("3.3.x", "3.3.9-3.6.1")).orElseThrow();
      assertThat(known)
          .as(column)
          .containsAll(types(version).keySet())
          .containsAll(types(null).keySet());
    }
  }

  @Test
  void theCatalogAgreesWithTheReferenceOnEveryNameAndRelease() throws IOException {
    List<String> differences = new ArrayList<>();
    for (Map<String, String> row : Reference.table("data/gpu-operator/dcgm-fields.tsv")) {
      String name = row.get("name");
      row.forEach(
          (column, known) -> {
            if (column.startsWith("in_")
                && (Catalog.has(name) || !row.get("value_type").isEmpty())) {
              var version =
                  ExporterVersion.ofTag(
                          column
                              .substring(3)
                              .replace("3.3.x", "3.6.1")
                              .replace("go-dcgm-1.4611.0", "4.8.4"))
                      .orElseThrow();
              if (Catalog.field(name).nameFor(name, version).equals(Optional.of(name))
                      != known.equals("y")
                  || Catalog.field(name).id() != Integer.parseInt(row.get("id"))) {
                differences.add(name + " " + column);
              }
            }
          });
    }
    assertThat(differences).isEmpty();
  }

  @Test
  void everyGroupCanBeDisabledAndTogetherTheyAreAllFields() {
    Set<String> groups =
        Stream.of(ExporterSpec.Group.values())
            .map(group -> Documents.JSON.valueToTree(group).asText())
            .collect(toSet());
    assertThat(groups)
        .allSatisfy(
            group ->
                assertThat(DefaultFields.without(Set.of(group)))
                    .hasSizeLessThan(DefaultFields.all().size()));
    assertThat(DefaultFields.without(groups)).isEmpty();
  }

  @Test
  void dashboardsAndRulesReadOnlyFieldsThatAreCollected() {
    assertThat(
            Pattern.compile("DCGM_\\w+")
                .matcher(Dashboards.ALL.toString() + Rules.of(Settings.of(null)))
                .results()
                .map(match -> match.group()))
        .isNotEmpty()
        .isSubsetOf(
            Stream.of(new ExporterVersion(3, 6, 1), new ExporterVersion(4, 8, 0))
                .flatMap(version -> types(version).keySet().stream())
                .toList());
  }

  @ParameterizedTest
  @CsvSource({
    "4.8.3, DCGM_FI_DEV_COUNT, gauge, label",
    "4.8.2, DCGM_FI_DEV_COUNT, counter, label",
    "4.8.3, DCGM_FI_SYSTEM_GPU_QUANTITY, gauge, label",
    "4.8.3, DCGM_FI_CUDA_DRIVER_VERSION, gauge,",
    "latest, DCGM_FI_CUDA_DRIVER_VERSION, gauge,",
    "4.8.3, DCGM_FI_DEV_DIAG_PCIE_RESULT, gauge,",
    "4.9.0, DCGM_FI_IMEX_DAEMON_STATUS, gauge,",
    "4.8.3, DCGM_FI_DEV_NVSWITCH_TEMPERATURE_CURRENT, gauge,",
    "4.8.3, DCGM_FI_DEV_NVSWITCH_FIRMWARE_VERSION, label,",
    "4.8.3, DCGM_FI_CUDA_DRIVER_VERSION, label, label",
    "4.8.3, DCGM_FI_DEV_NVSWITCH_LINK_ID, gauge, gauge",
    "4.8.2, DCGM_FI_DEV_NVSWITCH_TEMPERATURE_CURRENT, gauge, gauge"
  })
  void noRowGivesTheSwitchesOfANodeEqualSeries(
      String tag, String name, String type, String expected) {
    MetricsCsv csv =
        MetricsCsv.of(
            List.of(),
            List.of(
                List.of(
                    CsvRow.of("", "DCGM_FI_DEV_GPU_UTIL", "gauge", ""),
                    CsvRow.of("", name, type, ""))),
            ExporterVersion.ofTag(tag).orElse(null));

    assertThat(parse(csv.text()).get(name)).isEqualTo(expected);
    assertThat(
            csv.notes().stream()
                .anyMatch(note -> note.startsWith(name) && note.contains("NVSwitch")))
        .isEqualTo(!type.equals(expected));
  }

  @ParameterizedTest
  @CsvSource({
    "DCGM_FI_DEV_BAR1_TOTAL, label, , DCGM_FI_DEV_BAR1_TOTAL, gauge",
    "DCGM_FI_DEV_ROW_REMAP_FAILED, label, , DCGM_FI_DEV_ROW_REMAP_FAILURE, gauge",
    "DCGM_FI_DEV_RETIRED_DBE, label, , DCGM_FI_DEV_RETIRED_DBE, counter",
    "DCGM_FI_DEV_BAR1_TOTAL, label, Memory, DCGM_FI_DEV_BAR1_TOTAL, label",
    "DCGM_FI_DEV_FB_TOTAL, label, , DCGM_FI_DEV_FB_TOTAL, label",
    "DCGM_FI_DEV_MAX_SM_CLOCK, label, , DCGM_FI_DEV_MAX_SM_CLOCK, label"
  })
  void aLabelRowTakesNoSeriesFromOurQueries(
      String name, String type, String disabled, String exported, String expected) {
    List<CsvRow> layer = List.of(CsvRow.of("", name, type, ""));
    MetricsCsv csv =
        MetricsCsv.of(
            DefaultFields.without(Set.of(String.valueOf(disabled))),
            List.of(layer, layer),
            new ExporterVersion(4, 8, 3));

    assertThat(parse(csv.text())).containsEntry(exported, expected);
    assertThat(csv.notes().stream().anyMatch(note -> note.contains("not a label")))
        .isEqualTo(!type.equals(expected));
  }

  @Test
  void theTableProtectsEveryFieldThatOurQueriesRead() {
    String queries = Dashboards.ALL.toString() + Rules.of(Settings.of(null));

    assertThat(DefaultFields.all())
        .filteredOn(row -> Pattern.compile(row.name() + "\\b").matcher(queries).find())
        .isNotEmpty()
        .allMatch(row -> DefaultFields.isQueried(row.id()));
  }

  private static Map<String, String> types(ExporterVersion version) {
    return parse(csv(version));
  }

  private static String csv(ExporterVersion version) {
    return MetricsCsv.of(DefaultFields.all(), List.of(), version).text();
  }

  private static Map<String, String> parse(String csv) {
    return csv.lines()
        .filter(line -> !line.startsWith("#"))
        .map(line -> line.split(",", 3))
        .collect(Collectors.toMap(row -> row[0].strip(), row -> row[1].strip()));
  }
}
