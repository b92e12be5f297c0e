package dev.gpumon.app.cli.inspect;

import static dev.gpumon.testing.Scene.cgroup;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Scene;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The files that scan reads, as people save and damage them. */
class ScanInputTest {
  private static final List<String> FILES =
      List.of("--nvidia-smi-xml", "--pods", "--pod-resources", "--config");

  private Scene scene;

  @BeforeEach
  void setUp(@TempDir Path dir) {
    scene =
        new Scene(dir)
            .container("a", "resources: {limits: {nvidia.com/gpu: 1}}")
            .assign("a", "main", "nvidia.com/gpu", Scene.GPU0)
            .process(0, cgroup("a", "main"))
            .process(1, cgroup("a", "main"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void aByteOrderMarkAndWindowsLineEndsChangeNothing(String charset) throws IOException {
    CommandRun clean = scene.scan();
    Map<String, Object> options = scene.files();
    for (String option : FILES) {
      Path file = (Path) options.get(option);
      Files.writeString(
          file, "\uFEFF" + Files.readString(file).replace("\n", "\r\n"), Charset.forName(charset));
    }

    assertThat(clean.verdicts()).containsExactly("allowed Granted", "illegal WrongDevice");
    assertThat(Scene.scan(options)).isEqualTo(clean);
  }

  @Test
  void yamlPodsAndSnakeCaseAreTheSameAsJsonAndCamelCase() throws IOException {
    CommandRun clean = scene.scan();
    Map<String, Object> options = scene.files();
    scene.write(
        "pods.json",
        Kube.SERIALIZATION.asYaml(Documents.read(scene.dir.resolve("pods.json")).get(0)));
    scene.write(
        "kubelet.json",
        Files.readString(scene.dir.resolve("kubelet.json"))
            .replace("podResources", "pod_resources")
            .replace("resourceName", "resource_name")
            .replace("deviceIds", "device_ids"));

    assertThat(Scene.scan(options)).isEqualTo(clean);
  }

  @ParameterizedTest
  @ValueSource(strings = {"--nvidia-smi-xml", "--pods", "--pod-resources"})
  void aFileCutAnywhereIsRefused(String option) throws IOException {
    Map<String, Object> options = scene.files();
    Path file = (Path) options.get(option);
    String whole = Files.readString(file).strip();
    for (int length = 0; length < whole.length(); length += 7) {
      Files.writeString(file, whole.substring(0, length));
      Scene.scan(options).assertRefused(file.toString());
    }
  }

  /** kubectl writes "kind: List" after the items, so a YAML list without it has lost its end. */
  @Test
  void aYamlPodListCutBetweenItemsIsRefused() {
    with(
            "--pods",
            "apiVersion: v1\n"
                + "items:\n"
                + "- kind: Pod\n"
                + "  metadata: {name: b, uid: c}\n"
                + "  spec: {containers: [{name: d}]}\n")
        .assertRefused("cut short");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --pods           | '{"kind": "NodeList", "items": [{}]}'                              | found a Node
          --pods           | '{}'                                                               | no kind
          --pods           | '{"kind": "PodList", "metadata": {"continue": "x"}, "items": []}'  | one page
          --pods           | '{"kind": "Pod", "metadata": {"name": "a"}}'                       | has no metadata.uid
          --pods           | 'NAME READY STATUS'                                                | expected a JSON or YAML object
          --pods           | '{"kind": "Pod", "metadata": {"name": "a", "uid": "b"}, "spec": {"containers": [{"name": "c", "resources": {"limits": {"nvidia.com/gpu": "many"}}}]}}' | not a quantity
          --pods           | '{"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": 3}}' | Pod a: spec.containers
          --pod-resources  | '{"podResources": [{"name": "a", "containers": [{}]}]}'            | has no name
          --pod-resources  | '{"podResources": [{"name": "a", "containers": "b"}]}'             | must be a list
          --pod-resources  | '{"items": []}'                                                    | podResources
          --pod-resources  | '{"podResources": {"name": "a"}}'                                  | must be a list
          --nvidia-smi-xml | '<html/>'                                                          | not the output of nvidia-smi
          --nvidia-smi-xml | 'NVIDIA-SMI has failed'                                            | line 1
          """)
  void theWrongFileIsRefusedWithItsCause(String option, String content, String error) {
    with(option, content).assertRefused(error);
  }

  @Test
  void noExternalEntityOrDtdIsEverLoaded() {
    Path secret = scene.write("secret", "hunter2");
    Path brokenDtd = scene.write("broken.dtd", "<!not a DTD");
    String body = "<nvidia_smi_log><gpu><uuid>%s</uuid><processes/></gpu></nvidia_smi_log>";

    with(
            "--nvidia-smi-xml",
            "<!DOCTYPE nvidia_smi_log [<!ENTITY x SYSTEM '"
                + secret.toUri()
                + "'>]>"
                + body.formatted("&x;"))
        .assertRefused("entities");
    assertThat(
            with(
                    "--nvidia-smi-xml",
                    "<!DOCTYPE nvidia_smi_log SYSTEM '"
                        + brokenDtd.toUri()
                        + "'>"
                        + body.formatted("a"))
                .code())
        .isZero();
    assertThat(
            with(
                    "--nvidia-smi-xml",
                    "<!DOCTYPE nvidia_smi_log [<!ENTITY % x SYSTEM '"
                        + brokenDtd.toUri()
                        + "'> %x;]>"
                        + body.formatted("a"))
                .code())
        .isZero();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "<processes>Insufficient Permissions</processes>",
        "<processes><process_info><pid>N/A</pid></process_info></processes>"
      })
  void aCaptureWithoutAProcessListIsNotACleanNode(String processes) {
    assertThat(
            with(
                    "--nvidia-smi-xml",
                    "<nvidia_smi_log><gpu><uuid>a</uuid>" + processes + "</gpu></nvidia_smi_log>")
                .code())
        .isEqualTo(3);
  }

  @ParameterizedTest
  @CsvSource({"--pods, 1024", "--nvidia-smi-xml, 32", "--pod-resources, 32", "--config, 1"})
  void aFilePastItsLimitIsRefused(String option, long mebibytes) throws IOException {
    Map<String, Object> options = scene.files();
    try (var file = new RandomAccessFile(options.get(option).toString(), "rw")) {
      file.setLength((mebibytes << 20) + 1);
    }
    Scene.scan(options).assertRefused(mebibytes + " MiB");
  }

  /** A surrogate pair may lie across the end of any buffer. */
  @ParameterizedTest
  @ValueSource(ints = {1024, 4096, 8192, 128 << 10})
  void anEmojiMayStandAnywhere(int place) {
    for (int before = place - 4; before <= place; before++) {
      assertThat(
              with("--pods", "#" + "x".repeat(before) + "\uD83D\uDE00\nkind: List\nitems: []\n")
                  .verdicts())
          .containsExactly("illegal Orphaned", "illegal Orphaned");
    }
  }

  @Test
  void aCodePageIsNamedInAUsersFileAndCostsOneCharacterInAProgramsOutput() throws IOException {
    CommandRun clean = scene.scan();
    Map<String, Object> options = scene.files();
    Files.writeString(
        (Path) options.get("--nvidia-smi-xml"),
        "<!-- José -->",
        StandardCharsets.ISO_8859_1,
        StandardOpenOption.APPEND);
    assertThat(Scene.scan(options)).isEqualTo(clean);

    Files.writeString(
        (Path) options.get("--config"),
        "\n#" + " ".repeat(20_000) + "José\n",
        StandardCharsets.ISO_8859_1,
        StandardOpenOption.APPEND);
    Scene.scan(options).assertRefused("Save it as UTF-8");
  }

  @Test
  void badOptionsAreRefused() {
    CommandRun.gpumon("scan", "--nvidia-smi-xml", scene.dir.resolve("absent"))
        .assertRefused("no such file");
    CommandRun.gpumon("scan", "--nvidia-smi-xml", scene.dir).assertRefused("directory");
    CommandRun.gpumon("scan", "--nvml-library", scene.dir.resolve("absent"))
        .assertRefused("no such file");
    CommandRun.gpumon("scan", "--nvml-library=a", "--nvidia-smi-xml=b").assertRefused("not both");
    CommandRun.gpumon("scan", "--proc-root", scene.dir.resolve("absent"))
        .assertRefused("--proc-root");
    CommandRun.gpumon("scan", "-o", "xml").assertRefused("xml");
    CommandRun.gpumon("agent", "--listen=9402").assertRefused("HOST:PORT");
    CommandRun.gpumon("agent", "--interval=5").assertRefused("like 5s");
  }

  private CommandRun with(String option, String content) {
    Map<String, Object> options = scene.files();
    options.put(option, scene.write("other", content));
    return Scene.scan(options);
  }
}
