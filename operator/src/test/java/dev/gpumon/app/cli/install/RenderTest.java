package dev.gpumon.app.cli.install;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.input.Documents;
import dev.gpumon.testing.CommandRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What gpumon render prints for a GpuMonitoring, and which ones it refuses. */
class RenderTest {
  @TempDir Path dir;

  @Test
  void theOutputIsKubernetesObjectsInTheNamespacesAskedFor() throws IOException {
    CommandRun run =
        render(
            "kind: ConfigMap\n---\nkind: GpuMonitoring\nspec:\n",
            "--namespace=ours",
            "--exporter-namespace=theirs");

    assertThat(Documents.objects(Files.writeString(dir.resolve("out"), run.out())))
        .extracting(
            object ->
                object.path("kind").asText() + " " + object.at("/metadata/namespace").asText())
        .startsWith("ConfigMap theirs", "ClusterPolicy ")
        .contains("DaemonSet ours", "ConfigMap ours", "PodMonitor ours")
        .filteredOn(each -> !each.endsWith(" ours"))
        .hasSize(2);
  }

  @Test
  void theAgentReadsBackTheConfigurationThatTheOperatorWrote() throws IOException {
    Path sample = Path.of("config/samples/everything.yaml");
    String written =
        Documents.objects(
                Files.writeString(
                    dir.resolve("out"), CommandRun.gpumon("render", "-f", sample).out()))
            .stream()
            .map(object -> object.at("/data/config.yaml").asText())
            .collect(joining());

    AgentConfig config =
        AgentConfig.of(GpuMonitoringFile.read(Files.writeString(dir.resolve("config"), written)));

    assertThat(config.policy().stackNamespace()).isEqualTo("gpu-operator");
    assertThat(config)
        .usingRecursiveComparison()
        .ignoringFields(
            "policy.stackNamespace",
            "health.uncordonAfter",
            "usage.cluster",
            "usage.currency",
            "usage.prices",
            "usage.retentionDays",
            "usage.sharedNamespaces")
        .isEqualTo(AgentConfig.of(GpuMonitoringFile.read(sample)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          kind: Pod                                                               | found 0
          kind: GpuMonitoring\\n---\\nkind: GpuMonitoring                         | found 2
          kind: GpuMonitoring\\nagent: {}                                         | go under spec
          kind: GpuMonitoring\\napiVersion: gpumon.dev/v2                         | gpumon.dev/v1alpha1
          kind: GpuMonitoring\\nspec: {suspend: true, suspend: false}             | line 2
          kind: GpuMonitoring\\nspec: [1]                                         | wrong type
          kind: GpuMonitoring\\nspec: {agent: {intervall: 5s}}                    | spec.agent.intervall: unknown field
          kind: GpuMonitoring\\nspec: {agent: {interval: 5}}                      | not a duration
          kind: GpuMonitoring\\nspec: {health: {kernelErrorWindow: 1d}}            | ms, s, m or h
          kind: GpuMonitoring\\nspec: {agent: {tolerations: [null]}}              | spec.agent.tolerations
          kind: GpuMonitoring\\nspec: {agent: {resources: {limits: {cpu: lots}}}} | not a quantity
          kind: GpuMonitoring\\nspec: &a {agent: *a}                              | nested too deeply
          """)
  void invalidResourceIsRefusedWithTheCause(String yaml, String error) throws IOException {
    render(yaml.replace("\\n", "\n")).assertRefused(error);
  }

  @Test
  void fieldThatIsLeftOutForAnUnknownExporterIsNamed() throws IOException {
    assertThat(render("kind: GpuMonitoring", "--exporter-version=99.0.0").err())
        .containsPattern("_REASONS is left out, .*versionOverride");
    assertThat(render("kind: GpuMonitoring", "--exporter-version=4.5.3-4.8.2").err()).isEmpty();
  }

  @Test
  void anExporterVersionThatIsNoTagIsRefused() throws IOException {
    render("kind: GpuMonitoring", "--exporter-version=4,8").assertRefused("4,8");
  }

  @Test
  void usersCsvAndExtraFieldsOverrideOursButKeepOurMetricNames() throws IOException {
    CommandRun run =
        render(
            """
            kind: GpuMonitoring
            spec:
              exporter:
                mode: ConfigMapOnly
                metrics:
                  disabledGroups: [Profiling]
                  configMapKeyRef: {name: mine}
                  extraFields: [{name: DCGM_FI_DEV_BAR1_FREE, type: gauge, help: Last word}]
            ---
            kind: ConfigMap
            metadata: {name: mine}
            data:
              dcgm-metrics.csv: |
                DCGM_FI_DEV_BAR1_FREE, gauge, First word
                dcgm_gpu_temp, gauge, My help
                DCGM_FI_DEV_CLOCKS_EVENT_REASONS, gauge,
            """,
            "--exporter-version=4.5.3-4.8.2");
    assertThat(run.out())
        .contains(
            "name: \"gpumon-dcgm-metrics\"",
            "DCGM_FI_DEV_BAR1_FREE, gauge, Last word",
            "DCGM_FI_DEV_GPU_TEMP, gauge, My help",
            "DCGM_FI_DEV_CLOCKS_EVENT_REASONS, gauge, Why")
        .doesNotContain(
            "ClusterPolicy\"", "SM_ACTIVE, gauge", "THROTTLE_REASONS, gauge", "First word");
    assertThat(run.err()).contains("dcgm_gpu_temp is exported as DCGM_FI_DEV_GPU_TEMP");
  }

  @Test
  void labelsThatLookLikeNumbersReachTheAgentAsTheyWereWritten() throws IOException {
    String out =
        render(
                "kind: GpuMonitoring\n"
                    + "spec: {agent: {nodeSelector: {cuda: 12.10}}, illegalProcesses: {exemptions:"
                    + " [{name: a, pod: {namespace: ml, selector: {matchLabels: {007: 12.10, 1e3:"
                    + " 0x1F, no: on}}}}]}}")
            .out();
    List<JsonNode> objects = Documents.objects(Files.writeString(dir.resolve("out"), out));
    String config =
        objects.stream().map(object -> object.at("/data/config.yaml").asText()).collect(joining());
    assertThat(out).contains("\"12.10\"").doesNotContain("\"12.1\"");
    assertThat(
            AgentConfig.of(GpuMonitoringFile.read(Files.writeString(dir.resolve("config"), config)))
                .policy()
                .exemptions())
        .hasSize(1);
    assertThat(Documents.read(dir.resolve("config")).get(0).findValue("matchLabels"))
        .hasToString("{\"007\":\"12.10\",\"1e3\":\"0x1F\",\"no\":\"on\"}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {}                          | -Xmx96m
          {limits: {memory: 128Mi}}   | -Xmx48m
          {limits: {memory: 1Gi}}     | -Xmx864m
          {limits: null}              | -Xmx
          {limits: {memory: null}}    | -Xmx
          """)
  void theAgentsHeapFollowsItsLimit(String resources, String heap) throws IOException {
    assertThat(render("kind: GpuMonitoring\nspec: {agent: {resources: " + resources + "}}").out())
        .contains(heap);
  }

  private CommandRun render(String yaml, String... options) throws IOException {
    return CommandRun.gpumon(
        Stream.concat(
                Stream.of("render", "-f", Files.writeString(dir.resolve("in"), yaml)),
                Stream.of(options))
            .toArray());
  }
}
