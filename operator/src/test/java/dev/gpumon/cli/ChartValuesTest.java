package dev.gpumon.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.InstallMode;
import dev.gpumon.api.Settings;
import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Documents;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChartValuesTest {
  @TempDir Path dir;

  @Test
  void itKnowsEveryValueOfTheChartAndItsDefaults() throws IOException {
    assertThat(
            Documents.JSON
                .readTree(Path.of("helm/gpu-monitoring/values.schema.json").toFile())
                .path("properties")
                .fieldNames())
        .toIterable()
        .containsExactlyInAnyOrderElementsOf(ChartValues.KEYS);
    assertThat(ChartValues.read(Path.of("helm/gpu-monitoring/values.yaml"), InstallMode.Observe))
        .usingRecursiveComparison()
        .isEqualTo(ChartValues.of(InstallMode.Manage, Settings.of(null)));
  }

  @Test
  void aResourceKeepsTheModeThatIsInstalled() {
    ChartValues read = ChartValues.read(Path.of("config/samples/slurm.yaml"), InstallMode.Observe);
    assertThat(read.mode()).isEqualTo(InstallMode.Observe);
    assertThat(read.settings().slurm()).isNotNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          mdoe: Observe | mdoe: the chart has no such value
          spec: {} | a GpuMonitoring would have a kind
          mode: observe | mode: must be one of
          mode: Observe;prevention: {mode: Deny} | cannot go with
          gpuMonitoring: {spec: {agent: {selector: {}}}} | gpuMonitoring.spec.agent.selector: unknown field
          gpuMonitoring: {spec: {agent: {nodeSelectorTerms: [{}]}}} | a term is empty
          kind: Pod | expected one object of kind GpuMonitoring
          """)
  void aMistakeIsNamed(String text, String message) throws IOException {
    Path file = Files.writeString(dir.resolve("values.yaml"), text.replace(';', '\n'));
    assertThatThrownBy(() -> ChartValues.read(file, InstallMode.Manage))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("values.yaml", message);
  }
}
