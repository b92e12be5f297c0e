package dev.gpumon.app.cli.install;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How gpumon plan reads Helm values and a GpuMonitoring. */
class ValuesFileTest {
  @TempDir Path dir;

  @Test
  void keysAndDefaultsAreThoseOfTheChart() throws IOException {
    assertThat(
            Documents.JSON
                .readTree(Path.of("helm/gpu-monitoring/values.schema.json").toFile())
                .path("properties")
                .fieldNames())
        .toIterable()
        .containsExactlyInAnyOrderElementsOf(ValuesFile.KEYS);
    assertThat(read(Path.of("helm/gpu-monitoring/values.yaml")))
        .usingRecursiveComparison()
        .isEqualTo(ChartValues.DEFAULTS);
  }

  @Test
  void whatTheFileDoesNotCoverStaysAsInstalled() throws IOException {
    ChartValues resource = read(Path.of("config/samples/slurm.yaml"));
    assertThat(resource.nodeActions()).isEqualTo(NodeActions.Cordon);
    assertThat(resource.agent().privileged()).isFalse();
    assertThat(resource.settings().slurm()).isNotNull();
    assertThat(
            read(Files.writeString(dir.resolve("a"), "gpuMonitoring: {create: false}"))
                .settings()
                .suspend())
        .isTrue();
    assertThat(read(Files.writeString(dir.resolve("b"), "mode: Manage")).settings().suspend())
        .isFalse();
  }

  @Test
  void tagThatLooksLikeANumberIsKeptAsWritten() throws IOException {
    Path file = Files.writeString(dir.resolve("a"), "image: {tag: 0.10, repository: mine}");
    assertThat(read(file).image().tag()).isEqualTo("0.10");
  }

  private static ChartValues read(Path file) {
    return ValuesFile.read(
        file,
        InstalledChart.valuesOf(
            List.of(
                "operator",
                "--namespace=$(POD_NAMESPACE)",
                "--node-actions=Cordon",
                "--agent-unprivileged",
                "--of-a-newer-release"),
            ChartValues.Prevention.OFF),
        () -> Settings.of(Kube.SERIALIZATION.unmarshal("suspend: true", GpuMonitoringSpec.class)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          mdoe: Observe | mdoe: the chart has no such value
          spec: {} | If this file is a GpuMonitoring
          gpuMonitoring: {spec: {usage: {prices: [{model: a, perHour: 2.90}]}}} | put the price in quotes
          gpuMonitoring: {spec: {usage: {retentionDays: 4.5}}} | usage.retentionDays: the value is missing or has the wrong type
          prevention: {mode: deny} | : prevention.mode: must be one of
          agent: {privileged: maybe} | : agent.privileged: the value is missing or has the wrong type
          mode: observe | mode: must be one of
          mode: Observe;prevention: {mode: Deny} | cannot go with
          gpuMonitoring: {spec: {agent: {selector: {}}}} | gpuMonitoring.spec.agent.selector: unknown field
          gpuMonitoring: {spec: {agent: {nodeSelectorTerms: [{}]}}} | a term is empty
          kind: Pod | expected one object of kind GpuMonitoring
          """)
  void errorNamesTheFileAndTheValue(String text, String message) throws IOException {
    Path file = Files.writeString(dir.resolve("values.yaml"), text.replace(';', '\n'));
    assertThatThrownBy(() -> read(file))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("values.yaml", message);
  }
}
