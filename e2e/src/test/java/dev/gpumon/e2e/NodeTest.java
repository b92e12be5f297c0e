package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.agent.kubelet.Assignments;
import dev.gpumon.agent.kubelet.KubeletClient;
import dev.gpumon.api.IllegalProcess;
import dev.gpumon.api.Names;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.controller.observe.Kind;
import dev.gpumon.e2e.harness.Alertmanager;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.harness.RealNode;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.DevicePluginStandIn;
import dev.gpumon.e2e.standin.DraDriverStandIn;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.GrafanaStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/**
 * The node tier: our image, installed by the chart, under a real kubelet. The tests tell one story,
 * in order.
 */
@Tag("node")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class NodeTest {
  private static final String RULE = "gpuMonitoring.spec.alerts.rules[0].";
  private ControlPlane cluster;
  private RealNode node;
  private Probe probe;
  private Chart chart;
  private GpuOperatorStandIn gpuOperator;
  private JsonNode originalPolicy;
  private Process hostProcess;
  private String dockerContainer;
  private Alertmanager alerts;

  @BeforeAll
  void startNode() {
    if (RealNode.address().isEmpty()) {
      String why =
          "The node tier is SKIPPED: "
              + requireNonNullElse(System.getenv("GPUMON_NO_NODE"), "it runs only under mvn verify")
              + ".";
      assertThat(System.getenv("GPUMON_REQUIRE_NODE")).as(why).isNull();
      System.err.println(why);
      return;
    }
    cluster = ControlPlane.onNode(RealNode.address().get());
    node = new RealNode(cluster, RealNode.address().get());
    probe = new Probe(cluster);
    chart = new Chart(cluster, 4);
    cluster.own(
        new DevicePluginStandIn("nvidia.com/gpu", List.of(Hardware.uuid(0), Hardware.uuid(1))));
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    cluster.installCrd(Kind.POD_MONITOR);
    originalPolicy = gpuOperator.policy().path("spec");
  }

  @BeforeEach
  void needsTheNode() {
    assumeTrue(cluster != null);
  }

  @AfterAll
  void stopNode() {
    if (cluster != null) {
      cluster.keepLogs("NodeTest");
      cluster.close();
    }
  }

  @AfterEach
  void keepPodLogs() {
    if (cluster != null) {
      Disk.write(
          cluster.programs.log("pods"),
          cluster.tryKubectl("", "get", "pods,events", "-A").text()
              + cluster
                  .tryKubectl(
                      "",
                      "logs",
                      "-n",
                      "gpumon",
                      "-l",
                      "app.kubernetes.io/name=gpumon",
                      "--prefix",
                      "--tail=200")
                  .text());
    }
  }

  @Test
  @Order(1)
  void helmInstallRestartsTheExporterWithOurFields() {
    eventually(
        () ->
            assertThat(exporter())
                .contains("DCGM_FI_DEV_GPU_UTIL")
                .doesNotContain("DCGM_FI_DEV_BAR1_USED"));

    chart.install(
        Probe.FAST[0],
        Probe.FAST[1],
        RULE + "name=TooHot",
        RULE + "metric=GpuTemperature",
        RULE + "operator=Above",
        RULE + "threshold=83",
        RULE + "for=0s",
        RULE + "labels.team=gpu");

    assertThat(probe.condition("Ready").getStatus()).isEqualTo("True");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    assertThat(exporter())
        .contains(
            "DCGM_FI_DEV_BAR1_USED{",
            "DCGM_FI_DEV_CLOCKS_EVENT_REASONS{",
            "# TYPE DCGM_FI_PROF_PCIE_TX_BYTES gauge");
    probe.awaitCondition("IllegalProcesses", "False NoneFound");
    assertThat(probe.status().gpus()).isEqualTo(2);
  }

  @Test
  @Order(2)
  void allFiveWaysAreFlaggedAndTheProperPodIsNot() {
    Workload.start(cluster, Workload.cast());
    hostProcess = node.runOnHost(0);
    dockerContainer = node.dockerRun(1);

    eventually(
        () ->
            assertThat(probe.findings())
                .containsExactlyInAnyOrder(
                    "HostProcess user root",
                    "UnmanagedContainer docker container " + dockerContainer.substring(0, 12),
                    "VisibleDevicesEnv Pod research/env-all",
                    "VisibleDevicesEnv Pod research/env-one",
                    "Privileged Pod research/privileged",
                    "VisibleDevicesInherited Pod research/cuda-image"));
    assertThat(probe.report().illegalProcesses())
        .filteredOn(process -> process.reason().equals("HostProcess"))
        .extracting(IllegalProcess::pid)
        .containsExactly((int) hostProcess.pid());
    eventually(
        () ->
            assertThat(agent().label("reason", "gpumon_process_info", "pod_name=proper"))
                .containsExactly("Granted"));
    assertThat(agent().values("gpumon_illegal_processes", "reason=VisibleDevicesEnv"))
        .containsExactly(2.0);
    eventually(() -> assertThat(probe.status().illegalProcesses()).isEqualTo(6));
    eventually(
        () ->
            assertThat(probe.events("IllegalGpuProcess"))
                .extracting(event -> event.getInvolvedObject().getName())
                .containsExactlyInAnyOrder(
                    "env-all", "env-one", "privileged", "cuda-image", "cluster", "cluster"));
    assertThat(cluster.kubectl("describe", "pod", "env-all", "-n", Workload.NAMESPACE))
        .contains("IllegalGpuProcess");
  }

  @Test
  @Order(3)
  void withTheAgentExporterAndKubeletScrapedOnlyPanelsWithAReasonAreEmpty() {
    String jobs =
        Disk.read(Path.of("config/prometheus/scrape.yaml"))
            .replace("- role: pod", "- role: pod\n        kubeconfig_file: " + cluster.kubeconfig);
    alerts = cluster.own(new Alertmanager(cluster.programs));
    Path rules =
        Disk.write(
            cluster.dir.resolve("rules.yaml"),
            cluster
                .client
                .configMaps()
                .inNamespace(Chart.NAMESPACE)
                .withName("gpumon-rules")
                .require()
                .getData()
                .get("gpumon-rules.yaml"));
    var prometheus =
        new Prometheus(
            cluster.programs,
            "global: {scrape_interval: 1s, evaluation_interval: 3s}\nrule_files: ["
                + rules
                + "]\nalerting: {alertmanagers: [{static_configs: [{targets: ['"
                + alerts.address
                + "']}]}]}\n"
                + jobs
                + "  - {job_name: cadvisor, scheme: https, metrics_path: /metrics/cadvisor,"
                + " tls_config: {insecure_skip_verify: true}, static_configs: [{targets: ['"
                + RealNode.address().orElseThrow()
                + ":10250']}]}\n");
    var grafana = new GrafanaStandIn(prometheus, cluster.programs);
    eventually(
        () ->
            assertThat(
                    prometheus.query(
                        "count_over_time((max(DCGM_FI_DEV_POWER_VIOLATION))[4m:30s]) > 1",
                        Instant.now()))
                .isNotEmpty());
    eventually(
        () ->
            assertThat(
                    Stream.of("cluster", "nodes", "pods", "efficiency")
                        .flatMap(
                            name ->
                                grafana.open(name, Instant.now(), Map.of()).emptyPanels().stream())
                        .distinct())
                .containsExactlyInAnyOrder(
                    "Allocated Computing Power: None requested",
                    "Clock Throttle Reasons: None, or no exporter",
                    "Current Diagnoses: No clear pattern, or under half an hour of data",
                    "Idle Allocated GPUs: None",
                    "File System: cAdvisor does not report this under containerd"));
  }

  @Test
  @Order(4)
  void anIllegalProcessAndAnOverheatingGpuReachAWebhook() {
    assertThat(
            Http.get(
                gpuOperator.exporterPods().get(0).getStatus().getPodIP() + ":9400", "/overheat"))
        .isPresent();
    eventually(
        () ->
            assertThat(alerts.received())
                .anySatisfy(
                    labels ->
                        assertThat(labels)
                            .containsAllEntriesOf(
                                Map.of(
                                    "alertname",
                                    "GpuIllegalProcess",
                                    "namespace",
                                    "research",
                                    "reason",
                                    "Privileged",
                                    "node",
                                    Hardware.NODE)))
                .anySatisfy(
                    labels ->
                        assertThat(labels)
                            .containsAllEntriesOf(
                                Map.of(
                                    "alertname",
                                    "TooHot",
                                    "gpu",
                                    "0",
                                    "team",
                                    "gpu",
                                    "severity",
                                    "warning"))));
    assertThat(alerts.received())
        .noneMatch(
            labels ->
                labels.toString().contains("proper")
                    || (labels.containsValue("TooHot") && "1".equals(labels.get("gpu"))));
  }

  @Test
  @Order(8)
  void findingsClearWhenTheProcessesEnd() {
    hostProcess.destroy();
    node.docker("rm", "--force", dockerContainer);
    endWorkloads();
    assertThat(probe.report().illegalProcesses()).isEmpty();
    assertThat(probe.report().endedProcesses()).hasSize(6);
    assertThat(agent().values("gpumon_illegal_processes")).isNotEmpty().containsOnly(0.0);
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
    assertThat(agentPod().getStatus().getContainerStatuses().get(0).getRestartCount()).isZero();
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
  @Order(30)
  void helmUninstallLeavesNothingBehind() {
    assertThat(probe.refusals()).isEmpty();
    assertThat(chart.leftovers())
        .contains(
            "daemonset.apps/gpumon-agent",
            "lease.coordination.k8s.io/gpumon-operator",
            "podmonitor.monitoring.coreos.com/gpumon-agent");

    chart.uninstall();

    assertThat(gpuOperator.policy().path("spec")).isEqualTo(originalPolicy);
    eventually(() -> assertThat(chart.leftovers()).isEmpty());
    eventually(
        () ->
            assertThat(exporter())
                .contains("DCGM_FI_DEV_GPU_UTIL")
                .doesNotContain("DCGM_FI_DEV_BAR1_USED"));
  }

  private void endWorkloads() {
    cluster.kubectl("delete", "pods", "--all", "-n", Workload.NAMESPACE);
    probe.awaitCondition("IllegalProcesses", "False NoneFound");
  }

  private List<String> reasons(String... labels) {
    return agent().label("reason", "gpumon_process_info", labels);
  }

  private String exporter() {
    return gpuOperator.exporterPods().stream()
        .filter(Kube::isReady)
        .flatMap(pod -> Http.get(pod.getStatus().getPodIP() + ":9400", "/metrics").stream())
        .collect(joining());
  }

  private Pod agentPod() {
    return cluster
        .client
        .pods()
        .inNamespace(Chart.NAMESPACE)
        .withLabel(Names.COMPONENT_LABEL, "agent")
        .list()
        .getItems()
        .get(0);
  }

  private Scrape agent() {
    return Scrape.of(agentPod().getStatus().getPodIP() + ":9402");
  }
}
