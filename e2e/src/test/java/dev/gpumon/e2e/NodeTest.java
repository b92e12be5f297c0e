package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.Build;
import dev.gpumon.e2e.harness.Alertmanager;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Pods;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.harness.RealNode;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.GrafanaStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.reconcile.install.ForeignKind;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The main job. The tests tell one story, in order. */
class NodeTest extends OnRealNode {
  private static final String RULE = "gpuMonitoring.spec.alerts.rules[0].";
  private JsonNode originalPolicy;
  private Process hostProcess;
  private String dockerContainer;
  private Alertmanager alerts;

  @BeforeAll
  void prepare() {
    cluster.crds.install(ForeignKind.POD_MONITOR);
    originalPolicy = gpuOperator.policy().path("spec");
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
    assertThat(Http.get(pod("agent").getStatus().getPodIP() + ":9402", "/metrics")).isEmpty();
    assertThat(
            cluster.kubectl(
                "get",
                "podmonitor/gpumon-agent",
                "-n",
                Chart.NAMESPACE,
                "-o=jsonpath={.spec.podMetricsEndpoints[0].authorization.credentials}"))
        .isEqualTo("{\"key\":\"token\",\"name\":\"gpumon-metrics-token\"}");
    // Found through the real containerd's command line. It has only runc.
    assertThat(probe.report().visibleDevices())
        .extracting(VisibleDevicesExposure::grantsTo, VisibleDevicesExposure::file)
        .as("%s", probe.report().visibleDevices())
        .containsExactly(
            VisibleDevicesExposure.Level.Never, cluster.dir.resolve("containerd.toml").toString());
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
    // Only the agent knows a holder's memory, so this came through the API server's proxy.
    eventually(
        () ->
            assertThat(probe.gpumon("top").out())
                .containsPattern("research/Pod/proper .* [0-9.]+/80Gi"));
  }

  @Test
  @Order(3)
  void withTheAgentExporterAndKubeletScrapedOnlyPanelsWithAReasonAreEmpty() {
    String jobs =
        Disk.read(Path.of("config/prometheus/scrape.yaml"))
            .replace(
                "/etc/gpumon/token",
                Disk.write(cluster.dir.resolve("token"), probe.token()).toString())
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
                        .distinct()
                        .filter(
                            panel ->
                                !panel.matches(
                                    "(Current Diagnoses|Who Wastes the Most|Firing Alerts|.* GPU"
                                        + " Hours): .*")))
                .containsExactlyInAnyOrder(
                    "Allocated Computing Power: None requested",
                    "Clock Throttle Reasons: None, or no agent data",
                    "Idle Allocated GPUs: None",
                    "Cordons: Cordons are off",
                    "File System: cAdvisor does not report this under containerd"));
  }

  @Test
  @Order(4)
  void anIllegalProcessAndAnOverheatingGpuReachAWebhook() {
    node.driver.heat(0, 95);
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
  @Order(5)
  void helmTestPassesAndABundleHasTheLogsWithoutTheEnvironment() {
    assertThat(chart.helm(List.of("test", "gpumon", "--logs")))
        .contains("Succeeded", "1: 1 fully seen");
    Path file = cluster.dir.resolve("bundle.zip");
    assertThat(probe.gpumon("bundle", "-o", file.toString()).err()).isEmpty();
    assertThat(logs()).contains("JAVA_TOOL_OPTIONS");
    assertThat(Disk.unzip(file).toString())
        .contains("gpumon agent " + Build.VERSION, "gpumon operator " + Build.VERSION)
        .doesNotContain("JAVA_TOOL_OPTIONS");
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
  void withInjectVoidAnImagesAllIsVoidAndALimitStillGetsItsDevice() {
    chart.install(Probe.FAST[0], Probe.FAST[1], "prevention.mode=Deny,prevention.injectVoid=true");
    String say = "echo $NVIDIA_VISIBLE_DEVICES; exec sleep 86400";
    Function<String, Pod> pair =
        name ->
            Workload.pod(
                name,
                Workload.asking("asks", "nvidia.com/gpu").withCommand("sh", "-c", say).build(),
                Workload.container("sidecar", Workload.CUDA_IMAGE)
                    .withCommand("sh", "-c", say)
                    .build());
    BiFunction<String, String, String> said =
        (pod, container) ->
            cluster.kubectl("logs", "-n", Workload.NAMESPACE, pod, "-c", container).strip();
    Workload.start(cluster, List.of(pair.apply("before")));
    eventually(() -> assertThat(said.apply("before", "sidecar")).isEqualTo("all"));

    cluster.kubectl("label", "namespace", Workload.NAMESPACE, "gpumon.dev/inject-void=true");
    eventually(
        () ->
            assertThat(
                    cluster
                        .client
                        .resource(pair.apply("after"))
                        .dryRun()
                        .create()
                        .getSpec()
                        .getContainers()
                        .get(1)
                        .getEnv())
                .isNotEmpty());
    Workload.start(cluster, List.of(pair.apply("after")));
    eventually(() -> assertThat(said.apply("after", "sidecar")).isEqualTo("void"));
    eventually(
        () -> assertThat(said.apply("after", "asks")).isIn(Hardware.uuid(0), Hardware.uuid(1)));
    endWorkloads();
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

  private String exporter() {
    return gpuOperator.exporterPods().stream()
        .filter(Pods::isReady)
        .flatMap(pod -> Http.get(pod.getStatus().getPodIP() + ":9400", "/metrics").stream())
        .collect(joining());
  }
}
