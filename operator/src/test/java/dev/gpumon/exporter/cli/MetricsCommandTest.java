package dev.gpumon.exporter.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.Resources;
import dev.gpumon.exporter.csv.Catalog;
import dev.gpumon.exporter.csv.CsvReader;
import dev.gpumon.exporter.csv.CsvRow;
import dev.gpumon.exporter.csv.MetricsCsv;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class MetricsCommandTest {
  private static final String CLEAN =
      "DCGM_FI_DEV_GPU_TEMP, gauge, Heat; in °C\n"
          + "DCGM_FI_PROF_SM_ACTIVE, gauge, \n"
          + "DCGM_FI_DRIVER_VERSION, label, Driver\n";
  @TempDir Path dir;

  static Stream<String> asPeopleSaveIt() {
    return Stream.of(
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(", ", ";"),
        CLEAN.replace(", ", "\t"),
        CLEAN.replace(", ", " ,\t"),
        CLEAN.replace(" ", "\u00A0"),
        CLEAN.replace(";", ","),
        CLEAN.replace("Heat; in °C", "\"Heat,\nin °C\""),
        CLEAN.replace("gauge, \n", "gauge  # no help\n"),
        CLEAN.replace(
            "\n", ",,\n,,\n   \n  # 5\" disks, see above\n\"# quoted, by a spreadsheet\",,\n"),
        CLEAN.replaceAll("(?m)^(\\w+), (\\w+), (.*)$", "\"$1\",\"$2\",\"$3\""),
        "sep=,\nOur GPU metrics\nDCGM FIELD, Prometheus metric type, help message\n" + CLEAN,
        "name,type,help\n"
            + CLEAN
                .replace("gauge", "Gauge")
                .replace("DCGM_FI_PROF_SM_ACTIVE", "dcgm_fi_prof_sm_active"),
        CLEAN
            + "DCGM_FI_DEV_GPU_TEMP, counter, Again\n"
            + "DCGM_FI_DEV_GPU_TEMP_CELSIUS, gauge, An alias\n");
  }

  @ParameterizedTest
  @MethodSource("asPeopleSaveIt")
  void everyWayOfSavingTheFileGivesTheSameCsv(String text) throws IOException {
    for (Charset charset : List.of(UTF_8, StandardCharsets.UTF_16BE, StandardCharsets.UTF_16LE)) {
      assertThat(from(("\uFEFF" + text).getBytes(charset), "4.6.0-4.8.3").out()).isEqualTo(CLEAN);
    }
    assertThat(from(text).out()).isEqualTo(CLEAN);
  }

  @Test
  void utf8AmongEnglishProseStaysAsItIsAndACodePageIsNamed() throws IOException {
    String text =
        "# These are the metrics that the platform team wants on all of the training nodes.\n# If you change them, then tell the people who are on call for the cluster.\n"
                .repeat(3)
            + CLEAN;
    assertThat(from(text).out()).isEqualTo(CLEAN);
    from(text.getBytes(ISO_8859_1), "4.6.0-4.8.3").assertRefused("in.csv", "Save it as UTF-8");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          DCGM_FI_DEV_GPU_TMEP, gauge,       | line 2: there is no field 'DCGM_FI_DEV_GPU_TMEP'; the nearest is DCGM_FI_DEV_GPU_TEMP
          DCGM_FI_DEV_GPU_TEMP, guage,       | line 2: there is no type 'guage'; the nearest is gauge
          DCGM_FI_DEV_GPU_TEMP               | line 2: the type is missing
          DCGM_FI_DEV_NAME, gauge,           | its type must be label
          DCGM_FI_DEV_ACCOUNTING_DATA, gauge | binary
          DCGM_FI_DEV_NAME, label,           | no field with a value
          ``                                 | names no field
          """)
  void anInvalidRowIsRefusedWithItsLine(String line, String error) throws IOException {
    from("# Ours\n" + line + "\n").assertRefused(error);
  }

  @Test
  void fieldsAreRenamedOrLeftOutForTheVersionWithANote() throws IOException {
    byte[] file =
        "DCGM_FI_DEV_BOARD_POWER_WATTS, gauge,\nDCGM_EXP_P2P_STATUS, gauge,\nDCGM_FI_PROF_PCIE_TX_BYTES, counter,\nDCGM_FI_DEV_CLOCKS_EVENT_REASONS, untyped,"
            .getBytes(UTF_8);
    CommandRun old = from(file, "3.3.9-3.6.1-ubuntu22.04");
    assertThat(old.out())
        .isEqualTo(
            "DCGM_FI_DEV_POWER_USAGE, gauge, \n"
                + "DCGM_FI_PROF_PCIE_TX_BYTES, gauge, \n"
                + "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS, gauge, \n");
    assertThat(old.err())
        .contains(
            "is spelt DCGM_FI_DEV_POWER_USAGE", "DCGM_EXP_P2P_STATUS is left out", "not a counter");
    CommandRun unknown = from(file, "sha256:00ff");
    assertThat(unknown.out()).hasLineCount(2).doesNotContain("REASONS");
    assertThat(unknown.err()).contains("every version takes");
  }

  @Test
  void theLimitsAreEnforced() throws IOException {
    String many =
        Resources.table(Catalog.class, "catalog.tsv").stream()
            .filter(row -> row.get(1).equals("number") && row.size() == 3)
            .map(row -> row.get(2).split(" ", 2)[0])
            .filter(name -> !name.contains("@"))
            .limit(128)
            .map(name -> name + ", gauge,\n")
            .collect(joining());
    from(many).assertRefused("128 fields", "127");
    assertThat(from(many.getBytes(UTF_8), "4.8.4").out()).hasLineCount(128);
    from("#".repeat(CsvReader.MAX_CHARACTERS + 1)).assertRefused("256 KiB");
  }

  @Test
  void everyPublishedFileWorksWithNoFieldLost() throws IOException {
    List<Path> files = new ArrayList<>(Sysfs.children(Reference.file("data/csv")));
    files.add(Reference.file("spec/baseline-metrics.csv"));
    assertThat(files).hasSizeGreaterThan(5);
    for (Path file : files) {
      CommandRun run = from(Files.readAllBytes(file), "4.6.0-4.8.3");
      assertThat(names(run.out()))
          .as("%s: %s", file, run.err())
          .isEqualTo(names(Files.readString(file)));
      assertThat(from(Files.readAllBytes(file), "3.1.8-3.1.5").code()).isZero();
    }
  }

  @Property(seed = "6")
  void anyHelpComesOutInTheStrictGrammarAndReadsBackUnchanged(
      @ForAll @StringLength(max = 400) String help) {
    String once =
        normalised(List.of(CsvRow.of("here", "DCGM_FI_DEV_GPU_TEMP", "gauge", "a" + help + "z")));
    assertThat(once).matches("DCGM_FI_DEV_GPU_TEMP, gauge, [^,\"\\\\\\p{Cc}]*\n");
    assertThat(normalised(CsvReader.read("again", once))).isEqualTo(once);
  }

  private static String normalised(List<CsvRow> rows) {
    return MetricsCsv.ofOnly(rows, null).text();
  }

  private static List<String> names(String csv) {
    return csv.lines()
        .map(String::strip)
        .filter(line -> !line.isEmpty() && !line.startsWith("#"))
        .map(line -> line.split(",", 2)[0].strip())
        .distinct()
        .toList();
  }

  private CommandRun from(String text) throws IOException {
    return from(text.getBytes(UTF_8), "4.6.0-4.8.3");
  }

  private CommandRun from(byte[] content, String version) throws IOException {
    return CommandRun.gpumon(
        "metrics",
        "--from",
        Files.write(dir.resolve("in.csv"), content),
        "--exporter-version",
        version);
  }
}
