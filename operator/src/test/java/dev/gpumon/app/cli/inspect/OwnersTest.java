package dev.gpumon.app.cli.inspect;

import static dev.gpumon.testing.Scene.cgroup;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.Text;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Scene;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Who a process is found to belong to, and who is exempt. */
class OwnersTest {
  private static final String LIMIT = "resources: {limits: {nvidia.com/gpu: 1}}";
  private static final String DOCKER = "/docker/" + "ab".repeat(32);
  private Scene scene;

  @BeforeEach
  void setUp(@TempDir Path dir) {
    scene = new Scene(dir);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ReplicaSet | web-5d8f | Deployment ml/web
          ReplicaSet | bare     | ReplicaSet ml/bare
          Job        | train    | Job ml/train
          Node       | node-1   | Pod ml/a
          """)
  void theWorkloadIsNamed(String kind, String name, String expected) {
    scene.pod(
        "a",
        "{metadata: {labels: {pod-template-hash: 5d8f}, ownerReferences: [{kind: %s, name: %s}]}, spec: {containers: [{name: main}]}}"
            .formatted(kind, name));
    assertThat(scene.process(0, cgroup("a", "main")).scan().field("owner"))
        .containsExactly(expected);
  }

  @Test
  void aStaticPodIsKnownByItsMirrorAnnotation() {
    String hash = "1f".repeat(16);
    scene.pod(
        "a",
        "{metadata: {annotations: {kubernetes.io/config.mirror: "
            + hash
            + "}}, spec: {containers: [{name: main, "
            + LIMIT
            + "}]}}");
    assertThat(
            scene
                .process(0, "/kubepods/pod" + hash + "/" + Scene.containerId("a", "main"))
                .scan()
                .verdicts())
        .containsExactly("allowed DeviceUnverified");
  }

  @Test
  void eachContainerIsJudgedOnItsOwn() {
    scene
        .pod(
            "a",
            "spec: {initContainers: [{name: init, %1$s}, {name: sidecar, restartPolicy: Always}], containers: [{name: main, %1$s}], ephemeralContainers: [{name: debug}]}"
                .formatted(LIMIT))
        .assign("a", "main", "nvidia.com/gpu", Scene.GPU0);
    Stream.of("init", "sidecar", "main", "debug")
        .forEach(container -> scene.process(0, cgroup("a", container)));
    CommandRun run = scene.process(1, cgroup("a", "debug")).scan();
    assertThat(run.verdicts())
        .containsExactly(
            "allowed DeviceUnverified",
            "illegal SiblingContainer",
            "allowed Granted",
            "illegal SiblingContainer",
            "illegal NoGpuLimit");
    assertThat(run.field("gpuHolder")).containsExactly("null", "ml/a", "null", "ml/a", "null");
  }

  @Test
  void aRestartedContainerThatTheStatusDoesNotNameYetGetsItsPodsGrant() {
    scene
        .pod("a", "spec: {containers: [{name: log}, {name: main, " + LIMIT + "}]}")
        .assign("a", "main", "nvidia.com/gpu", Scene.GPU0);
    assertThat(scene.process(0, cgroup("a", "restarted")).scan().verdicts())
        .containsExactly("allowed Granted");
  }

  @Test
  void dockerInsideAPodBelongsToThatPodWhereverItsCgroupIs() {
    scene
        .container("a", LIMIT)
        .assign("a", "main", "nvidia.com/gpu", Scene.GPU0)
        .process(0, cgroup("a", "main") + DOCKER);
    scene.process(0, DOCKER, scene.spawn(DOCKER, scene.spawn(cgroup("a", "main"), 1)), "", "");
    scene.process(0, DOCKER, scene.spawn("/system.slice/containerd.service", 1), "", "");
    assertThat(scene.scan().verdicts())
        .containsExactly("allowed Granted", "allowed Granted", "illegal UnmanagedContainer");
  }

  @Test
  void onlyASlurmJobOutsideAPodFollowsTheSlurmSetting() {
    String job = "/system.slice/slurmstepd.scope/job_42/step_0";
    scene.container("slurmd", LIMIT).process(0, job).process(0, cgroup("slurmd", "main") + job);
    assertThat(scene.scan().verdicts())
        .containsExactly("allowed SlurmJob", "allowed DeviceUnverified");
    CommandRun flagged = scene.spec("{illegalProcesses: {slurmJobs: Flag}}").scan();
    assertThat(flagged.verdicts()).containsExactly("illegal SlurmJob", "allowed DeviceUnverified");
    assertThat(flagged.field("slurmJob")).containsExactly("42", "42");
    assertThat(flagged.field("owner")).first().isEqualTo("Slurm job 42 of user ubuntu");
  }

  @Test
  void aPodThatAWholeListLacksIsOrphaned() {
    assertThat(scene.process(0, cgroup("gone", "main")).scan().verdicts())
        .containsExactly("illegal Orphaned");
  }

  @ParameterizedTest
  @CsvSource({
    "Running, allowed DeviceUnverified",
    "Succeeded, illegal Orphaned",
    "Failed, illegal Orphaned"
  })
  void aGrantEndsWithItsPod(String phase, String expected) {
    scene.pod(
        "a",
        "{status: {phase: %s}, spec: {containers: [{name: main, %s}]}}".formatted(phase, LIMIT));
    CommandRun run = scene.process(0, cgroup("a", "main")).scan();
    assertThat(run.verdicts()).containsExactly(expected);
    assertThat(run.field("owner")).containsExactly("Pod ml/a");
  }

  @Test
  void aStaticPodWithNoMirrorIsNotAccused() {
    scene.process(0, "/kubepods/pod" + "1f".repeat(16) + "/" + Scene.containerId("a", "main"));
    assertThat(scene.scan().verdicts()).containsExactly("unknown OwnerUnreadable");
  }

  @Test
  void aJobOfASlurmWithoutCgroupsIsKnownByTheDaemonsUnit() {
    CommandRun run =
        scene
            .process(0, "/system.slice/slurmd.service")
            .process(0, "/user.slice/user-1000.slice/user@1000.service/slurmd.service")
            .scan();
    assertThat(run.verdicts()).containsExactly("allowed SlurmJob", "illegal HostProcess");
    assertThat(run.field("owner")).first().isEqualTo("Slurm job of user ubuntu");
  }

  @Test
  void anExemptionCoversOnlyWhatItNamesAndOnlyUntilItExpires() {
    scene.spec(
        """
        {illegalProcesses: {exemptions: [
          {name: a, pod: {namespace: ml, selector: {matchLabels: {app: profiler}}}, expires: "2999-01-01T00:00:00Z"},
          {name: b, pod: {namespace: ml}, expires: "2020-01-01T00:00:00Z"},
          {name: c, host: {systemdUnit: backup.service}}]}}
        """);
    Stream.of("{labels: {app: profiler}}", "{}", "{namespace: other, labels: {app: profiler}}")
        .forEach(
            metadata -> {
              String name = Text.hash(metadata);
              scene
                  .pod(name, "{metadata: " + metadata + ", spec: {containers: [{name: main}]}}")
                  .process(0, cgroup(name, "main"));
            });
    scene
        .process(0, "/system.slice/backup.service")
        .process(0, "/user.slice/user-1000.slice/user@1000.service/backup.service");
    assertThat(scene.scan().verdicts())
        .containsExactly(
            "exempt ExemptByRule",
            "illegal NoGpuLimit",
            "illegal NoGpuLimit",
            "exempt ExemptByRule",
            "illegal HostProcess");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          gpu-operator | ClusterPolicy | cluster-policy                          | exempt SystemComponent
          gpu-operator | DaemonSet     | nvidia-device-plugin-mps-control-daemon | exempt SystemComponent
          dra-driver-nvidia-gpu | Deployment | mps-control-daemon-1f              | exempt SystemComponent
          gpu-operator | Job           | miner                                   | illegal NoGpuLimit
          ml           | DaemonSet     | nvidia-dcgm                             | illegal NoGpuLimit
          nebuly-nvidia     | DaemonSet | nvidia-device-plugin-1700000000 | exempt SystemComponent
          gpu-fractioning   | DaemonSet | gpu-fractioning-mpsd            | exempt SystemComponent
          kai-scheduler     | DaemonSet | gpu-fractioning-mpsd            | exempt SystemComponent
          runai             | DaemonSet | gpu-fractioning-mpsd            | exempt SystemComponent
          amazon-cloudwatch | DaemonSet | dcgm-exporter                   | exempt SystemComponent
          kube-amd-gpu      | DaemonSet | default-test-runner             | exempt SystemComponent
          openshift-amd-gpu | DaemonSet | mine-test-runner                | exempt SystemComponent
          ml                | DaemonSet | nvidia-device-plugin-1700000000 | illegal NoGpuLimit
          ml                | DaemonSet | gpu-fractioning-mpsd            | illegal NoGpuLimit
          ml                | DaemonSet | dcgm-exporter                   | illegal NoGpuLimit
          ml                | DaemonSet | default-test-runner             | illegal NoGpuLimit
          runai             | DaemonSet | nvidia-miner                    | illegal NoGpuLimit
          amazon-cloudwatch | Job       | dcgm-exporter                   | illegal NoGpuLimit
          kube-amd-gpu      | DaemonSet | miner                           | illegal NoGpuLimit
          """)
  void aSystemPodNeedsBothTheRightNamespaceAndTheRightOwner(
      String namespace, String kind, String name, String expected) {
    scene.pod(
        "a",
        "{metadata: {namespace: %s, ownerReferences: [{kind: %s, name: %s}]}, spec: {containers: [{name: main}]}}"
            .formatted(namespace, kind, name));
    assertThat(scene.process(0, cgroup("a", "main")).scan().verdicts()).containsExactly(expected);
  }

  @Test
  void systemProcessesOnTheHostAreKnownByUnitOrGreeterLogin() {
    scene
        .process(0, "/system.slice/nvidia-persistenced.service")
        .process(0, "/user.slice/user-120.slice/session-c1.scope");
    assertThat(scene.scan().verdicts()).hasSize(2).containsOnly("exempt SystemComponent");
  }

  @ParameterizedTest
  @CsvSource({
    "nvidia-mps-control-daemon, exempt SystemComponent",
    "snap.dcgm.nv-hostengine, exempt SystemComponent",
    "snap.dcgm.dcgm-exporter, exempt SystemComponent",
    "snap.ollama.listener, illegal HostProcess"
  })
  void packagersUnitsCountOnlyUnderTheSystemsSystemd(String unit, String expected) {
    scene
        .process(0, "/system.slice/" + unit + ".service")
        .process(0, "/user.slice/user-1000.slice/user@1000.service/app.slice/" + unit + ".service");
    assertThat(scene.scan().verdicts()).containsExactly(expected, "illegal HostProcess");
  }

  /** A scan does not know the node's labels, so a rule with a node selector never applies in it. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          pod: {namespace: ml, name: a}, reason: It profiles  | exempt illegal
          pod: {namespace: ml, workload: Job/train}           | illegal exempt
          pod: {namespace: ml, workload: job/train}           | illegal exempt
          pod: {namespace: ml, workload: train}               | illegal exempt
          pod: {namespace: ml, workload: Deployment/train}    | illegal illegal
          pod: {namespace: ml, name: a, workload: train}      | illegal illegal
          pod: {namespace: ml}, nodeSelector: {pool: debug}   | illegal illegal
          """)
  void aRuleCoversOnlyThePodOrWorkloadThatItNames(String rule, String expected) {
    scene
        .spec("{illegalProcesses: {exemptions: [{name: r, " + rule + "}]}}")
        .container("a", "image: x")
        .pod(
            "b",
            "{metadata: {ownerReferences: [{kind: Job, name: train}]}, spec: {containers: [{name:"
                + " main}]}}")
        .process(0, cgroup("a", "main"))
        .process(0, cgroup("b", "main"));
    assertThat(String.join(" ", scene.scan().field("verdict"))).isEqualTo(expected);
  }
}
