package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.TlsServer;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.Hardware;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each fault leaves the one true finding, and makes no other. */
class FaultTest extends OnSimulatedNode {
  private static final List<String> FOUND = List.of("VisibleDevicesEnv Pod research/env-all");
  private GpuOperatorStandIn gpuOperator;

  @BeforeAll
  void install() {
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    new Chart(cluster, 4).install(Probe.FAST);
    Workload.start(cluster, Workload.cast().subList(0, 2));
    nothingIsLostAndNobodyIsAccused();
  }

  @AfterEach
  void nothingIsLostAndNobodyIsAccused() {
    probe.awaitCondition("Ready", "True Applied");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    eventually(() -> assertThat(probe.findings()).isEqualTo(FOUND));
    eventually(() -> assertThat(probe.status().illegalProcesses()).isEqualTo(1));
    eventually(
        () ->
            assertThat(probe.events("IllegalGpuProcess"))
                .extracting(event -> event.getInvolvedObject().getName())
                .contains("env-all")
                .doesNotContain("proper"));
    assertThat(probe.report().endedProcesses())
        .noneMatch(process -> "proper".equals(process.pod()));
    assertThat(node.missingMounts).isEmpty();
  }

  /** A webhook makes the real API server give these replies to every write of ours. */
  @ParameterizedTest
  @ValueSource(ints = {409, 429, 500})
  void refusedWritesAreMadeAgain(int code) throws Exception {
    Set<String> refused = ConcurrentHashMap.newKeySet();
    try (var webhook =
        new TlsServer(
            cluster.programs,
            "127.0.0.1",
            exchange -> {
              ObjectNode review = (ObjectNode) Documents.JSON.readTree(exchange.getRequestBody());
              JsonNode request = review.remove("request");
              refused.add(request.at("/resource/resource").asText());
              review
                  .putObject("response")
                  .put("uid", request.path("uid").asText())
                  .put("allowed", false)
                  .putObject("status")
                  .put("code", code);
              exchange.sendResponseHeaders(200, 0);
              Documents.JSON.writeValue(exchange.getResponseBody(), review);
            })) {
      cluster.apply(
          "test",
          """
          apiVersion: admissionregistration.k8s.io/v1
          kind: ValidatingWebhookConfiguration
          metadata: {name: faults}
          webhooks:
            - name: faults.example.com
              clientConfig: {url: "%s", caBundle: %s}
              rules: [{apiGroups: ["", gpumon.dev], apiVersions: ["*"], operations: ["*"], resources: ["*/*"]}]
              matchConditions: [{name: ours, expression: "request.userInfo.username.contains(':gpumon:')"}]
              sideEffects: None
              admissionReviewVersions: [v1]
          """
              .formatted(
                  webhook.url,
                  Base64.getEncoder().encodeToString(webhook.certificate.getBytes(UTF_8))));
      eventually(
          () -> {
            deleteRules();
            assertThat(refused).contains("configmaps");
          });
      int pid = miner();
      eventually(() -> assertThat(refused).contains("gpunodereports", "gpumonitorings"));
      cluster.kubectl("delete", "validatingwebhookconfiguration", "faults");
      seenAndCleared(pid);
      eventually(() -> assertThat(probe.configMaps()).contains("gpumon-rules"));
    }
  }

  /** A restarted server has forgotten the versions that the watches would resume from. */
  @Test
  void afterTheApiServerRestartsWatchesGoOn() {
    Process agent = node.agent().process();
    cluster.stopApiServer();
    int pid = miner();
    cluster.startApiServer();
    seenAndCleared(pid);
    deleteRules();
    eventually(() -> assertThat(probe.configMaps()).contains("gpumon-rules"));
    assertThat(agent.isAlive()).isTrue();
  }

  /** The operator loses its lease meanwhile, and starts again. */
  @Test
  void afterAStallOfTheApiServerTheClusterIsCheckedAgain() {
    String address = node.operator().address();
    probe.awaitCondition("ClusterHealthy", "True ChecksPassed");
    cluster.signalApiServer("STOP");
    try {
      eventually(
          () ->
              assertThat(Scrape.of(address).label("result", "gpumon_cluster_check"))
                  .doesNotContain("pass"));
    } finally {
      cluster.signalApiServer("CONT");
    }

    eventually(
        () ->
            assertThat(Scrape.of(address).label("result", "gpumon_cluster_check"))
                .hasSize(4)
                .containsOnly("pass"));
    probe.awaitCondition("ClusterHealthy", "True ChecksPassed");
  }

  @Test
  void aDeadAgentIsMissingCoverageAndItsSuccessorKeepsTheFindingsAge() {
    String since = probe.report().illegalProcesses().get(0).firstSeen();
    Process agent = node.agent().process();
    node.paused = true;
    agent.destroyForcibly().onExit().join();
    cluster.kubectl(
        "patch",
        "pod",
        probe.report().agentPod(),
        "-n",
        "gpumon",
        "--subresource=status",
        "--patch=status: {conditions: [{type: Ready, status: 'False'}]}");
    probe.awaitCondition("IllegalProcesses", "Unknown CoverageIncomplete");
    assertThat(probe.status().illegalProcesses()).isNull();
    node.paused = false;
    seenAndCleared(miner());
    assertThat(probe.report().illegalProcesses().get(0).firstSeen()).isEqualTo(since);
  }

  @Test
  void aNodeThatIsDeletedAndReturnsGetsANewReport() {
    cluster.kubectl("delete", "node", Hardware.NODE);
    probe.awaitCondition("GpuNodesFound", "False NoGpuNodes");
    node.addNode(Hardware.NODE, "nvidia.com/gpu.present", GpuOperatorStandIn.NODE_LABEL);
    eventually(
        () ->
            assertThat(
                    cluster.kubectl(
                        "get", "gpunodereports", "-o=jsonpath={..ownerReferences[0].uid}"))
                .isEqualTo(
                    cluster.kubectl("get", "node", Hardware.NODE, "-o=jsonpath={.metadata.uid}")));
  }

  @Test
  void aReportThatSomeoneEditsOrDeletesIsWrittenAgain() {
    cluster.kubectl(
        "patch",
        "gpunodereport",
        Hardware.NODE,
        "--subresource=status",
        "--type=merge",
        "--patch=status: {illegalProcesses: [], illegalProcessCount: 0}");
    eventually(() -> assertThat(probe.findings()).isEqualTo(FOUND));
    cluster.kubectl("delete", "gpunodereport", Hardware.NODE, "--wait=false");
  }

  @Test
  void aResourceThatIsDeletedAndMadeAgainAtOnceIsAWholeInstall() {
    String spec =
        Kube.SERIALIZATION.asJson(
            cluster.client.resources(GpuMonitoring.class).withName("cluster").require().getSpec());
    String metrics = probe.status().exporter().configMap();
    probe.deleteResource();
    cluster.apply(
        "test",
        "apiVersion: gpumon.dev/v1alpha1\nkind: GpuMonitoring\nmetadata: {name: cluster}\nspec: "
            + spec);
    eventually(
        () ->
            assertThat(gpuOperator.policy().at("/spec/dcgmExporter/config/name").asText())
                .isEqualTo(metrics));
    eventually(
        () ->
            assertThat(
                    cluster
                        .kubectl(
                            "get",
                            "daemonset/gpumon-agent",
                            "configmap/gpumon-agent",
                            "-n",
                            "gpumon",
                            "-o=jsonpath={..ownerReferences[0].uid}")
                        .split(" ", -1))
                .containsOnly(
                    cluster.kubectl(
                        "get", "gpumonitoring", "cluster", "-o=jsonpath={.metadata.uid}")));
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void aStandbyIsReadyAndTakesOverWhenTheLeaderIsKilled() {
    String leader = holder();
    cluster.kubectl("scale", "deployment", "gpumon-operator", "-n", "gpumon", "--replicas=2");
    cluster.kubectl("rollout", "status", "deployment/gpumon-operator", "-n", "gpumon");
    String standby =
        cluster
            .kubectl(
                "get",
                "pods",
                "-n",
                "gpumon",
                "-l",
                "gpumon.dev/component=operator",
                "--no-headers",
                "-o=custom-columns=:metadata.name")
            .replace(leader, "")
            .strip();
    String address = node.pod(standby, GpumonPod.class).address();
    assertThat(Scrape.of(address).values("gpumon_nodes")).isEmpty();
    int events = probe.events("IllegalGpuProcess").size();

    Process process = node.pod(leader, GpumonPod.class).process();
    node.paused = true;
    process.destroyForcibly().onExit().join();
    seenAndCleared(miner());

    assertThat(holder()).isEqualTo(standby);
    assertThat(Scrape.of(address).values("gpumon_nodes")).hasSize(3);
    assertThat(probe.events("IllegalGpuProcess")).hasSize(events + 1);
    node.paused = false;
  }

  /** Each has an owner of its own, or it would go on with the last one's finding. */
  private int miner() {
    return node.host.run(1, "miner", "/system.slice/" + UUID.randomUUID() + ".service");
  }

  private void seenAndCleared(int pid) {
    eventually(
        () -> assertThat(probe.status().findings()).anyMatch(finding -> finding.pid() == pid));
    eventually(
        () ->
            assertThat(probe.events("IllegalGpuProcess"))
                .anyMatch(event -> event.getMessage().contains("PID " + pid + ")")));
    node.host.end(pid);
    eventually(() -> assertThat(probe.status().illegalProcesses()).isEqualTo(1));
  }

  private void deleteRules() {
    cluster.client.configMaps().inNamespace(Chart.NAMESPACE).withName("gpumon-rules").delete();
  }

  private String holder() {
    return cluster
        .client
        .leases()
        .inNamespace(Chart.NAMESPACE)
        .withName("gpumon-operator")
        .require()
        .getSpec()
        .getHolderIdentity();
  }
}
