package dev.gpumon.app.cli.inspect;

import static dev.gpumon.testing.Scene.cgroup;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reference;
import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code gpumon scan} prints and returns for a node that is saved on disk. */
class ScanTest {
  private Scene scene;

  @BeforeEach
  void setUp(@TempDir Path dir) {
    scene = new Scene(dir);
  }

  @Test
  void eachWayToAGpuWithoutAGrantHasItsOwnReason() {
    scene
        .process(0, Scene.SESSION)
        .process(0, "/system.slice/docker-" + "ab".repeat(32) + ".scope");
    scene
        .container("env", "env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]")
        .process(0, cgroup("env", "main"));
    scene
        .container("root", "securityContext: {privileged: true}")
        .process(0, cgroup("root", "main"));
    scene
        .container("image", "image: cuda")
        .process(0, cgroup("image", "main"), 1, "NVIDIA_VISIBLE_DEVICES=all", "");

    CommandRun run = scene.scan();

    assertThat(run.verdicts())
        .containsExactly(
            "illegal HostProcess",
            "illegal UnmanagedContainer",
            "illegal VisibleDevicesEnv",
            "illegal Privileged",
            "illegal VisibleDevicesInherited");
    assertThat(run.code()).isEqualTo(1);
    assertThat(run.out() + run.err() + scene.scanWithout("--output").out())
        .doesNotContain("hunter2");
  }

  @Test
  void aPodWithALimitIsAllowedAndNamed() {
    scene
        .container("ok", "resources: {limits: {nvidia.com/gpu: 1}}")
        .assign("ok", "main", "nvidia.com/gpu", Scene.GPU1)
        .process(1, cgroup("ok", "main"));

    CommandRun run = scene.scan();

    assertThat(run.code()).isZero();
    assertThat(run.processes().get(0).toString())
        .startsWith(
            """
            {"pid":101,"gpuUuid":"%s","name":"python","type":"C","usedMemoryBytes":10485760,"namespace":"ml","pod":"ok","container":"main","verdict":"allowed","reason":"Granted","message":\
            """
                .formatted(Scene.GPU1));
    assertThat(scene.scanWithout("--pod-resources").verdicts())
        .containsExactly("allowed DeviceUnverified");
  }

  @Test
  void withoutThePodListAPodsProcessIsUnknownAndTheExitCodeSaysSo() {
    CommandRun run =
        scene.container("a", "image: x").process(0, cgroup("a", "main")).scanWithout("--pods");

    assertThat(run.verdicts()).containsExactly("unknown PodsUnavailable");
    assertThat(run.processes().get(0).get("pod").isNull()).isTrue();
    assertThat(run.code()).isEqualTo(3);
    assertThat(run.err()).contains("coverage is incomplete");
  }

  @Test
  void theTableNamesTheOwnerAndTheFix() {
    assertThat(scene.process(0, Scene.SESSION).scanWithout("--output").out())
        .isEqualTo(
            """
            GPU   PID   NAME     TYPE   MEMORY   OWNER                            VERDICT   REASON
            0     101   python   C      10 MiB   user ubuntu in session-3.scope   illegal   HostProcess

            HostProcess: runs directly on the node. Run it as a pod with a GPU limit or as a Slurm job, or exempt its systemd unit. To prevent it, limit who can log in to the node.
            """);
  }

  @Test
  void aPidFromACaptureIsNotTakenForTheLocalProcessOfThatPid() {
    scene.process(0, Scene.SESSION).write("proc/101/cmdline", "/usr/sbin/sshd\0");
    assertThat(scene.scanWithout("--proc-root").verdicts())
        .containsExactly("unknown OwnerUnreadable");

    scene.write("proc/101/cmdline", "/bin/python\0--key=hunter2\0");
    assertThat(scene.scanWithout("--proc-root").verdicts()).containsExactly("illegal HostProcess");
  }

  @Test
  void aFileThatIsNoLibraryIsABlindSpotAndNotACleanNode() {
    CommandRun run =
        CommandRun.gpumon(
            "scan", "--nvml-library", scene.write("libnvidia-ml.so.1", "not a library"));

    assertThat(run.code()).isEqualTo(3);
    assertThat(run.out()).isEmpty();
    assertThat(run.err()).contains("cannot load", "libnvidia-ml.so.1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          tesla-t4.xml             | 3 | 675 Xorg G 22; 5762 python C 1005
          rtx-4000-sff-ada-v13.xml | 3 | 1842 cosmic-comp G 410; 3190 code G 451; 4937 python C 160; 34626 chromium C+G 183
          a100-sxm4-v12.xml        | 0 | ''
          quadro-p400.xml          | 0 | ''
          """)
  void realCapturesAreRead(String file, int code, String expected) {
    CommandRun run =
        CommandRun.gpumon(
            "scan",
            "-o",
            "json",
            "--nvidia-smi-xml",
            Reference.file("data/nvidia-smi/" + file),
            "--proc-root",
            scene.dir.resolve("proc"));

    assertThat(
            run.processes().stream()
                .map(
                    process ->
                        "%s %s %s %d"
                            .formatted(
                                process.get("pid"),
                                process.get("name").asText(),
                                process.get("type").asText(),
                                process.get("usedMemoryBytes").asLong() >> 20))
                .collect(joining("; ")))
        .isEqualTo(expected);
    assertThat(run.code()).as(run.err()).isEqualTo(code);
  }

  /** CDI sets the variable to void once it has injected the devices. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          image: cuda                                        | VisibleDevicesInherited
          securityContext: {privileged: true}                | Privileged
          env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]  | VisibleDevicesEnv
          env: [{name: NVIDIA_VISIBLE_DEVICES, value: void}] | NoGpuLimit
          """)
  void underCdiTheReasonIsStillExact(String fields, String reason) {
    scene
        .container("a", fields)
        .process(0, cgroup("a", "main"), 1, "NVIDIA_VISIBLE_DEVICES=void", "");
    assertThat(scene.scan().verdicts()).containsExactly("illegal " + reason);
  }
}
