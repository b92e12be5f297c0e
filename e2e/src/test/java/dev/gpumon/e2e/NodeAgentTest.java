package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.DevicePluginStandIn;
import dev.gpumon.e2e.standin.DraDriverStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.kubelet.KubeletClient;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The agent under a real kubelet: the hard verdicts, and what it says when it cannot see. */
class NodeAgentTest extends OnRealNode {
  @BeforeAll
  void install() {
    chart.install(Probe.FAST);
    probe.awaitCondition("FullCoverage", "True AllSeen");
  }

  @Test
  @Order(9)
  void staticInitSidecarEphemeralAndRestartedContainersAreEachJudgedRightly() {
    Path manifest =
        Disk.write(
            node.staticPods().resolve("fixed.yaml"),
            Kube.SERIALIZATION.asYaml(
                Workload.pod("fixed", Workload.taking(1, Workload.PLAIN_IMAGE).build())));
    Workload.start(
        cluster,
        List.of(
            new PodBuilder(
                    Workload.pod(
                        "starting", Workload.container("main", Workload.PLAIN_IMAGE).build()))
                .editSpec()
                .addToInitContainers(Workload.asking("init", "nvidia.com/gpu").build())
                .endSpec()
                .build(),
            new PodBuilder(Workload.pod("team", Workload.asking("main", "nvidia.com/gpu").build()))
                .editSpec()
                .addToInitContainers(
                    Workload.taking(0, Workload.PLAIN_IMAGE)
                        .withName("sidecar")
                        .withRestartPolicy("Always")
                        .build())
                .endSpec()
                .build()));
    eventually(
        () ->
            assertThat(reasons("container_name=main", "pod_name=team")).containsExactly("Granted"));
    String granted =
        agent().label("UUID", "gpumon_process_info", "container_name=main", "pod_name=team").get(0);
    cluster.kubectl(
        "debug",
        "team",
        "-n",
        Workload.NAMESPACE,
        "--profile=general",
        "--container=debug",
        "--image=" + Workload.PLAIN_IMAGE,
        "--",
        "sh",
        "-c",
        "exec 3>/" + granted + "; exec sleep 86400");
    eventually(
        () -> {
          assertThat(reasons("container_name=init")).containsExactly("DeviceUnverified");
          assertThat(reasons("container_name=debug")).containsExactly("SiblingContainer");
          assertThat(reasons("container_name=sidecar"))
              .containsExactly(
                  granted.equals(Hardware.uuid(0)) ? "SiblingContainer" : "NoGpuLimit");
          assertThat(probe.findings())
              .contains("NoGpuLimit Pod research/fixed-" + Hardware.NODE)
              .hasSize(3);
        });

    String pid =
        agent().label("pid", "gpumon_process_info", "container_name=main", "pod_name=team").get(0);
    ProcessHandle.of(Long.parseLong(pid)).orElseThrow().destroyForcibly();
    eventually(
        () ->
            assertThat(
                    agent()
                        .label(
                            "pid",
                            "gpumon_process_info",
                            "container_name=main",
                            "pod_name=team",
                            "reason=Granted"))
                .hasSize(1)
                .doesNotContain(pid));
    Disk.delete(manifest);
    endWorkloads();
    assertThat(probe.report().endedProcesses())
        .noneMatch(process -> "team".equals(process.pod()) && "main".equals(process.container()));
  }

  @Test
  @Order(10)
  void timeSlicesAndClaimsAreReadFromTheRealKubeletAndScheduler() throws IOException {
    cluster.own(
        new DevicePluginStandIn(
            "nvidia.com/gpu.shared",
            IntStream.range(0, 4).mapToObj(replica -> Hardware.uuid(0) + "::" + replica).toList()));
    cluster.own(new DraDriverStandIn(cluster, 1));
    Workload.start(
        cluster,
        List.of(
            Workload.pod("slice", Workload.asking("main", "nvidia.com/gpu.shared").build()),
            DraDriverStandIn.claiming(
                cluster,
                Workload.pod(
                    "claim",
                    Workload.taking(1, Workload.PLAIN_IMAGE).build(),
                    Workload.taking(0, Workload.PLAIN_IMAGE).withName("stray").build()))));
    eventually(
        () -> {
          assertThat(reasons("container_name=main")).containsExactly("Granted", "Granted");
          assertThat(reasons("container_name=stray")).containsExactly("WrongDevice");
          assertThat(
                  agent()
                      .values(
                          "gpumon_container_gpu_allocated_ratio", "pod_name=slice", "mode=Share"))
              .containsExactly(0.25);
          assertThat(agent().label("mode", "gpumon_gpu_mode"))
              .containsExactly("Share", "Exclusive");
        });
    try (var kubelet = new KubeletClient(Path.of("/var/lib/kubelet/pod-resources/kubelet.sock"))) {
      assertThat(kubelet.read().to(Workload.NAMESPACE, "claim", "main").claimed())
          .containsExactly(new Assignments.DraDevice("gpu.nvidia.com", Hardware.NODE, "gpu-1"));
    }
    endWorkloads();
  }

  @Test
  @Order(20)
  void withoutTheDriverTheAgentStaysUpAndSaysItIsBlind() {
    node.driver.add("init 9");

    probe.awaitCondition("IllegalProcesses", "Unknown CoverageIncomplete");
    assertThat(probe.condition("FullCoverage").getMessage())
        .contains(Hardware.NODE, "driver is not loaded");
    assertThat(probe.status().illegalProcesses()).isNull();
    assertThat(probe.condition("Ready").getStatus()).isEqualTo("True");

    node.driver.remove("init 9");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    assertThat(pod("agent").getStatus().getContainerStatuses().get(0).getRestartCount()).isZero();
  }

  @Test
  @Order(21)
  void withoutHostPidTheAgentStaysUpAndSaysItIsBlind() {
    Process hidden = node.runOnHost(0);
    probe.spec("{suspend: true, agent: {interval: 1s}, illegalProcesses: {gracePeriod: 2s}}");
    cluster.kubectl(
        "patch",
        "daemonset",
        "gpumon-agent",
        "-n",
        "gpumon",
        "--patch=spec: {template: {spec: {hostPID: false}}}");

    eventually(
        () ->
            assertThat(probe.condition("FullCoverage").getMessage())
                .contains("hostPID is not set"));
    throughout(
        3,
        () -> {
          assertThat(probe.report().coverage()).isEqualTo(NodeStatus.Coverage.NONE);
          assertThat(agent().values("gpumon_source_up", "source=proc")).containsExactly(0.0);
          assertThat(agent().values("gpumon_illegal_processes")).isEmpty();
        });

    probe.spec("{agent: {interval: 1s}, illegalProcesses: {gracePeriod: 2s}}");
    eventually(() -> assertThat(probe.findings()).containsExactly("HostProcess user root"));
    hidden.destroy();
  }

  @Test
  @Order(11)
  void aRestartOfTheKubeletAccusesNobody() {
    Workload.start(cluster, Workload.cast().subList(0, 2));
    eventually(
        () -> assertThat(reasons()).containsExactlyInAnyOrder("Granted", "VisibleDevicesEnv"));
    node.stopKubelet();
    cluster.kubectl("label", "pod", "proper", "-n", Workload.NAMESPACE, "poke=1");
    eventually(
        () ->
            assertThat(reasons())
                .containsExactlyInAnyOrder("DeviceUnverified", "VisibleDevicesEnv"));
    node.startKubelet();
    eventually(
        () -> assertThat(reasons()).containsExactlyInAnyOrder("Granted", "VisibleDevicesEnv"));
    endWorkloads();
    assertThat(probe.report().endedProcesses())
        .noneMatch(process -> "proper".equals(process.pod()));
  }

  /** No runtime injects the library here, so this is all that such an agent can say. */
  @Test
  @Order(30)
  void anUnprivilegedAgentSaysWhatItCannotSeeAndPullsWithTheChartsSecret() {
    chart.install(
        Probe.FAST[0], Probe.FAST[1], "agent.privileged=false", "imagePullSecrets[0].name=mine");
    eventually(
        () -> {
          assertThat(
                  pod("agent")
                      .getSpec()
                      .getContainers()
                      .get(0)
                      .getSecurityContext()
                      .getCapabilities()
                      .getDrop())
              .containsExactly("ALL");
          assertThat(probe.report().agentPod()).isEqualTo(pod("agent").getMetadata().getName());
        });
    assertThat(pod("agent").getSpec().getImagePullSecrets())
        .containsExactly(new LocalObjectReference("mine"));
    probe.awaitCondition("IllegalProcesses", "Unknown CoverageIncomplete");
    eventually(
        () -> assertThat(probe.condition("FullCoverage").getMessage()).contains("libnvidia-ml"));
    eventually(
        () ->
            assertThat(probe.report().health())
                .filteredOn(
                    check ->
                        Set.of("Smart", "LoggedInUsers", "KernelErrors", "BeeGfs")
                            .contains(check.check()))
                .hasSize(4)
                .allMatch(check -> check.result() == CheckResult.Result.UNKNOWN));
    assertThat(agent().values("gpumon_source_up", "source=kubelet")).containsExactly(1.0);
  }
}
