package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.reconcile.install.ForeignKind;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/**
 * Status is true, or says that it is not known, whatever the cluster holds. One node has five
 * findings throughout.
 */
class TruthTest extends OnSimulatedNode {
  private static final String PADDING = "x".repeat(300_000);
  private static final String FINDING =
      "{id: a, pid: %s, name: n, gpuUuid: g, gpuIndex: 0, owner: o, reason: HostProcess, message:"
          + " m, fix: f, firstSeen: '%s'}";

  @BeforeAll
  void install() {
    cluster.crds.install(ForeignKind.POD_MONITOR);
    cluster.own(new GpuOperatorStandIn(cluster));
    // A watch notices that it lost its rights only when it is renewed.
    node.timings.put("watchPeriod", Duration.ofSeconds(6));
    new Chart(cluster, 4).install(Probe.FAST);
    IntStream.range(0, 5).forEach(i -> node.host.run(1, "miner", FakeHost.LOGIN));
    allIsKnown();
  }

  @AfterEach
  void allIsKnown() {
    probe.awaitCondition("Ready", "True Applied");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    eventually(() -> assertThat(probe.status().illegalProcesses()).isEqualTo(5));
  }

  @Test
  void anOddReportCostsOnlyItsOwnNode() {
    // As the CRD of a newer release would.
    cluster.kubectl(
        "patch",
        "crd",
        "gpunodereports.gpumon.dev",
        "--type=json",
        "--patch=- {op: remove, path:"
            + " /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/coverage/enum}");
    addNodeWithIdleAgent("odd");
    Map.of(
            "illegalProcessCount: -5",
            "illegalProcessCount is negative",
            "illegalProcessCount: 1, illegalProcesses: ["
                + FINDING.formatted(4_294_967_295L, "2026-01-01T00:00:00Z")
                + "]",
            "pid: the number is too large",
            "illegalProcessCount: 1, illegalProcesses: [" + FINDING.formatted(1, "yesterday") + "]",
            "firstSeen is not a time",
            "illegalProcessCount: 0, coverage: Degraded",
            "the coverage Degraded")
        .forEach(
            (fields, error) -> {
              eventually(() -> report("odd", fields));
              eventually(
                  () ->
                      assertThat(probe.condition("FullCoverage").getMessage())
                          .contains("odd (", error)
                          .doesNotContain(Hardware.NODE));
              assertThat(probe.condition("IllegalProcesses").getMessage())
                  .isEqualTo("5 found, on " + Hardware.NODE + ".");
              Programs.Result ps = probe.gpumon("ps");
              assertThat(ps.code()).isZero();
              assertThat(ps.out().lines().filter(line -> line.startsWith(Hardware.NODE)))
                  .hasSize(5);
              assertThat(ps.err()).contains("odd (", error);
            });
    removeNode("odd");
  }

  @Test
  void nothingThatATenantCreatesEndsTheOperatorOrIsDeletedByIt() {
    node.heldNodes.add("tenant-node");
    cluster.createNamespaces("tenant");
    for (int i = 0; i < 200; i++) {
      create(
          "/api/v1/namespaces/tenant/pods",
          "{metadata: {name: p"
              + i
              + ", labels: {app: nvidia-dcgm-exporter}}, spec: {nodeName: tenant-node, containers:"
              + " [{name: a, image: a, env: [{name: A, value: PAD}]}]}}");
      create(
          "/api/v1/namespaces/tenant/configmaps",
          "{metadata: {name: gpumon-dcgm-metrics-%010d, labels: {gpumon.dev/component: metrics}}, data: {a: PAD, b: PAD}}"
              .formatted(i));
    }
    for (int i = 0; i < 210; i++) {
      create(
          "/apis/monitoring.coreos.com/v1/namespaces/tenant/podmonitors",
          "{apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: m"
              + i
              + "}, spec: {jobLabel: PAD, namespaceSelector: {any: true}, selector: {},"
              + " podMetricsEndpoints: [{port: metrics}]}}");
    }
    Process operator = restartOperator();

    probe.awaitCondition("ExporterScraped", "Unknown NotKnown");
    eventually(
        () ->
            assertThat(probe.condition("ExporterScraped").getMessage()).contains("more than 200"));
    eventually(
        () ->
            assertThat(
                    operatorMetrics().label("result", "gpumon_cluster_check", "check=PodsRunning"))
                .containsExactly("pass"));
    allIsKnown();
    assertThat(operator.isAlive()).isTrue();
    assertThat(probe.writes()).noneMatch(write -> write.contains("/tenant/"));
    assertThat(cluster.kubectl("get", "podmonitors", "-n", Chart.NAMESPACE, "-o=name"))
        .contains(Names.AGENT);
    // One request for all of them would outlast the client's timeout on a busy machine.
    for (int i = 0; i < 200; i++) {
      String configMap = "gpumon-dcgm-metrics-%010d".formatted(i);
      cluster.client.configMaps().inNamespace("tenant").withName(configMap).delete();
      cluster.client.pods().inNamespace("tenant").withName("p" + i).withGracePeriod(0).delete();
    }
    cluster.kubectl("delete", "namespace", "tenant", "--wait=false");
  }

  @Test
  void aWatchOrAReadThatFailsMakesItsConditionsUnknownAndNoOthers() {
    String role = cluster.kubectl("get", "clusterrole", Names.OPERATOR, "-o=jsonpath={.rules}");
    Consumer<String> grant =
        rules ->
            cluster.kubectl(
                "patch",
                "clusterrole",
                Names.OPERATOR,
                "--type=merge",
                "--patch={\"rules\":" + rules + "}");
    Process operator = node.operator().process();

    grant.accept(role.replace("gpunodereports", "nothing"));
    probe.awaitCondition("FullCoverage", "Unknown NotKnown");
    assertThat(probe.condition("IllegalProcesses").getMessage())
        .contains("cannot watch the GpuNodeReports", "forbidden");
    assertThat(probe.status().illegalProcesses()).isNull();
    assertThat(probe.condition("Ready").getStatus()).isEqualTo("True");
    assertThat(operatorMetrics().values("gpumon_nodes")).isEmpty();
    assertThat(operatorMetrics().values("gpumon_silent_nodes")).isEmpty();
    assertThat(operatorMetrics().values("gpumon_part_up", "part=fleet")).containsExactly(0.0);

    grant.accept(role.replace("clusterpolicies", "nothing"));
    probe.awaitCondition("ExporterConfigured", "Unknown NotKnown");
    probe.awaitCondition("Ready", "Unknown Retrying");
    probe.awaitCondition("IllegalProcesses", "True Found");
    assertThat(probe.status().exporter().phase()).isEqualTo("Unknown");
    assertThat(operator.isAlive()).isTrue();
    grant.accept(role);
  }

  @Test
  void aStoredNumberThatFitsNoIntStallsAndLeavesTheRestTrue() {
    cluster.kubectl(
        "patch",
        "crd",
        "gpumonitorings.gpumon.dev",
        "--type=json",
        "--patch=- {op: remove, path:"
            + " /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/health/properties/maxLoggedInUsers/maximum}");
    eventually(() -> patchSpec("health: {maxLoggedInUsers: 99999999999}"));
    restartOperator();

    probe.awaitCondition("Stalled", "True InvalidSpec");
    assertThat(probe.condition("Stalled").getMessage())
        .contains("spec.health.maxLoggedInUsers", "too large");
    probe.awaitCondition("IllegalProcesses", "True Found");
    probe.awaitCondition("ExporterConfigured", "True Configured");
    assertThat(probe.gpumon("status").out())
        .contains("maxLoggedInUsers")
        .doesNotContain("not running");
    patchSpec("health: null");
  }

  @Test
  void statusNoticesAnOperatorThatIsGoneThoughItsPodLooksReady() {
    Process operator = node.operator().process();
    node.paused = true;
    operator.destroyForcibly().onExit().join();

    eventually(
        () ->
            assertThat(probe.gpumon("status").out())
                .startsWith("The operator is not running: it has stopped renewing its lease")
                .contains("was True", "5; gpumon ps"));
    node.paused = false;
    eventually(
        () -> assertThat(probe.gpumon("status").out()).doesNotContain("not running", "was True"));
  }

  @Test
  void statusNamesARefusedConfigurationAndWhyAnAgentIsMissing() {
    GpumonPod agent = node.agent();
    agent.tamper("kind: GpuMonitoring\nspec: {agent: {newerField: 1}}");
    eventually(
        () ->
            assertThat(probe.condition("FullCoverage").getMessage())
                .contains("refuses its new configuration", "newerField"));
    agent.tamper(null);

    cluster.kubectl(
        "label", "namespace", Chart.NAMESPACE, "pod-security.kubernetes.io/enforce=baseline");
    eventually(
        () ->
            assertThat(
                    cluster
                        .tryKubectl(
                            "",
                            "run",
                            "a",
                            "--image=a",
                            "--privileged",
                            "--dry-run=server",
                            "-n",
                            Chart.NAMESPACE)
                        .code())
                .isNotZero());
    cluster.apply(
        "test",
        "{apiVersion: v1, kind: Node, metadata: {name: refused, labels: {nvidia.com/gpu.present:"
            + " 'true'}}}");
    eventually(
        () ->
            assertThat(probe.condition("FullCoverage").getMessage())
                .contains("refused (no Ready agent: its pod was refused: violates PodSecurity"));
    cluster.kubectl("label", "namespace", Chart.NAMESPACE, "pod-security.kubernetes.io/enforce-");
    eventually(
        () ->
            assertThat(probe.condition("FullCoverage").getMessage())
                .contains("refused (no Ready agent: it is Pending"));
    removeNode("refused");
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void afterARestartFindingsThatHaveTheirEventsLeaveRoomForANewOne() {
    List<String> nodes = IntStream.range(0, 15).mapToObj(i -> "busy-" + i).toList();
    String twenty =
        IntStream.range(0, 20)
            .mapToObj(
                i -> FINDING.formatted(i, "2026-01-01T00:00:00Z").replace("id: a", "id: a" + i))
            .collect(joining(", "));
    restartOperator();
    nodes.forEach(this::addNodeWithIdleAgent);
    nodes.forEach(
        name -> report(name, "illegalProcessCount: 20, illegalProcesses: [" + twenty + "]"));
    eventually(() -> assertThat(probe.events("IllegalGpuProcess")).hasSize(305));

    restartOperator();
    int pid = node.host.run(0, "newcomer", FakeHost.LOGIN);

    eventually(
        () ->
            assertThat(probe.events("IllegalGpuProcess"))
                .hasSize(306)
                .anyMatch(event -> event.getMessage().contains("PID " + pid + ")")));
    node.host.end(pid);
    nodes.forEach(name -> cluster.client.nodes().withName(name).delete());
  }

  /** Returns once the new process has seen the fleet. */
  private Process restartOperator() {
    GpumonPod pod = node.operator();
    pod.process().destroyForcibly().onExit().join();
    eventually(() -> assertThat(Scrape.of(pod.address()).values("gpumon_nodes")).isNotEmpty());
    return pod.process();
  }

  /**
   * A GPU node whose Ready agent writes nothing. The pod has another owner, or the DaemonSet would
   * take it.
   */
  private void addNodeWithIdleAgent(String name) {
    create(
        "/api/v1/nodes",
        "{metadata: {name: " + name + ", labels: {nvidia.com/gpu.present: 'true'}}}");
    create(
        "/api/v1/namespaces/gpumon/pods",
        "{metadata: {name: "
            + name
            + ", labels: {gpumon.dev/component: agent}, ownerReferences: [{apiVersion: v1, kind:"
            + " Node, controller: true, name: "
            + name
            + ", uid: "
            + cluster.client.nodes().withName(name).require().getMetadata().getUid()
            + "}]}, spec: {nodeName: "
            + name
            + ", containers: [{name: a, image: a}]}}");
    create(
        StoredNodeReport.PATH,
        "{apiVersion: gpumon.dev/v1alpha1, kind: GpuNodeReport, metadata: {name: " + name + "}}");
  }

  private void removeNode(String name) {
    cluster.kubectl("delete", "node", name);
    cluster.kubectl(
        "delete", "pods", "-n", Chart.NAMESPACE, "--field-selector=status.phase=Pending");
  }

  private void report(String name, String fields) {
    ObjectNode status =
        yaml(
            "{agentPod: "
                + name
                + ", coverage: Full, gpuCount: 1, gpus: [], blindSpots: [], illegalProcesses: [],"
                + " endedProcesses: []}");
    status.setAll(yaml("{" + fields + "}"));
    cluster.api.mergePatch(StoredNodeReport.PATH + "/" + name + "/status", "status: " + status);
  }

  private void patchSpec(String fields) {
    cluster.kubectl(
        "patch", "gpumonitoring", Names.RESOURCE, "--type=merge", "--patch=spec: {" + fields + "}");
  }

  private void create(String path, String object) {
    assertThat(cluster.client.raw(path, "POST", yaml(object).toString().replace("PAD", PADDING)))
        .isNotNull();
  }

  private static ObjectNode yaml(String text) {
    return Kube.SERIALIZATION.unmarshal("---\n" + text, ObjectNode.class);
  }

  private Scrape operatorMetrics() {
    return Scrape.of(node.operator().address());
  }
}
