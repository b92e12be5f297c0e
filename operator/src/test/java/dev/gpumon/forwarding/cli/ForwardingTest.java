package dev.gpumon.forwarding.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.settings.ForwardingSettings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ForwardingTest {
  private static final String REMOTE = "remoteWrite: {url: 'http://store/write'}";
  private static final String UNIFIED = "unifiedAgent: {url: 'https://cloud/write', folderId: f}";
  @TempDir Path dir;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          interval: 5s                                   | exactly one of
          $R, $U                                         | exactly one of
          remoteWrite: {url: 'store:9090'}               | must be like https://
          remoteWrite: {url: 'http://a b'}               | not a URL
          remoteWrite: {url: 'http://me:hunter2@store'}  | credentials go in a Secret
          remoteWrite: {url: 'http://a', bufferMegabytes: 100} | must be at least 500
          $R, dropLabels: [UUID]                         | would merge them
          $R, dropLabels: [pod_name]                     | would merge them
          $R, dropLabels: [GPU_I_ID]                     | would merge them
          $R, dropLabels: ['.*']                         | a label name
          $R, addLabels: {reason: x}                     | series have it already
          $R, addLabels: {vm_id: x}                      | vm_id
          $U, dropUsualLabels: false                     | this service takes 13
          $U, addLabels: {service: x}                    | does not suit this service
          """)
  void anInvalidSettingIsRefusedByName(String forwarding, String error) throws IOException {
    CommandRun run = render(forwarding.replace("$R", REMOTE).replace("$U", UNIFIED));
    run.assertRefused(error);
    assertThat(run.err()).doesNotContain("hunter2");
  }

  @Test
  void theUsualLabelsAreThoseOfTheBaselineAndOfTheExporter() throws IOException {
    assertThat(ForwardingSettings.USUAL_LABELS)
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(
                    Stream.of(
                        "DCGM_FI_DEV_COUNT",
                        "gpu",
                        "device",
                        "modelName",
                        "Hostname",
                        "hostname",
                        "pod",
                        "container",
                        "namespace"),
                    Files.readAllLines(Reference.file("spec/baseline-metrics.csv")).stream()
                        .filter(line -> line.matches("DCGM\\w+ *, *label.*"))
                        .map(line -> line.replaceFirst("\\W.*", "")))
                .toList());
  }

  @Test
  void labelsAndTheUrlStayTextForTheUnifiedAgent() throws IOException {
    CommandRun run =
        render(
            "unifiedAgent: {url: 'https://cloud/w?a=*b&c=%23', folderId: '007'}, addLabels: {team:"
                + " 'a: [b] # \"c\"', on: 'yes'}");
    assertThat(run.code()).as(run.err()).isZero();
    String text =
        Documents.objects(Files.writeString(dir.resolve("out"), run.out())).stream()
            .filter(object -> object.at("/metadata/name").asText().equals("gpumon-forwarder"))
            .map(object -> object.at("/data/config.yaml").asText())
            .collect(joining());
    JsonNode channel = Kube.SERIALIZATION.unmarshal(text, JsonNode.class).at("/channels/0/channel");
    assertThat(channel.at("/output/config/url").textValue())
        .isEqualTo("https://cloud/w?a=*b&c=%23");
    assertThat(channel.at("/output/config/folder_id").textValue()).isEqualTo("007");
    assertThat(channel.at("/pipe/1/filter/config/labels/team").textValue())
        .isEqualTo("a: [b] # \"c\"");
  }

  private CommandRun render(String forwarding) throws IOException {
    return CommandRun.gpumon(
        "render",
        "-f",
        Files.writeString(
            dir.resolve("in"), "kind: GpuMonitoring\nspec: {forwarding: {" + forwarding + "}}"));
  }
}
