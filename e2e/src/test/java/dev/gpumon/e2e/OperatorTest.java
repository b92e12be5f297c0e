package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.observability.dashboard.Dashboards;
import dev.gpumon.reconcile.install.ForeignKind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The operator's own objects, under the chart's RBAC. */
class OperatorTest extends OnSimulatedNode {
  @BeforeAll
  void install() {
    new Chart(cluster, 4).install();
  }

  @AfterEach
  void backToNoSpec() {
    probe.spec("{}");
    probe.awaitCondition("Ready", "True Applied");
    assertThat(probe.refusals()).isEmpty();
  }

  @Test
  @Order(1)
  void withoutAnyOtherOperatorEverythingElseRuns() {
    probe.awaitCondition("FullCoverage", "True AllSeen");
    probe.awaitCondition("ExporterConfigured", "False NoClusterPolicy");
    probe.awaitCondition("MonitorsSelected", "False CrdMissing");
    assertThat(cluster.kubectl("get", "gpumonitoring"))
        .containsPattern("NAME +READY +GPUS +ILLEGAL +NODES SEEN.*\ncluster +True +2 +0 +1/1");
    assertThat(
            cluster.kubectl(
                "get", "configmaps", "-n", "gpumon", "-l", "grafana_dashboard=1", "-o=yaml"))
        .contains("GPUs - Cluster Dimension");
  }

  @Test
  @Order(2)
  void crdsThatArriveLaterArePickedUp() {
    cluster.crds.install(ForeignKind.POD_MONITOR);
    cluster.own(new GpuOperatorStandIn(cluster));

    probe.awaitCondition("ExporterRolledOut", "True Complete");
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "podmonitors", "-n", "gpumon", "-o=name"))
                .contains("gpumon-agent", "gpumon-operator"));
    assertThat(probe.status().exporter().namespace()).isEqualTo(GpuOperatorStandIn.NAMESPACE);
  }

  @Test
  @Order(3)
  void monitorsGetTheLabelsThatPrometheusSelectsAndTheExporterIsScrapedOnce() {
    cluster.crds.install(ForeignKind.PROMETHEUS, ForeignKind.SERVICE_MONITOR);
    String prometheus =
        "apiVersion: monitoring.coreos.com/v1\n"
            + "kind: Prometheus\n"
            + "metadata: {name: %s, namespace: default}\n"
            + "spec: {podMonitorNamespaceSelector: {}, serviceMonitorNamespaceSelector: {},"
            + " podMonitorSelector: &s {matchLabels: {release: %<s}}, serviceMonitorSelector: *s}";
    String nvidias =
        "apiVersion: monitoring.coreos.com/v1\n"
            + "kind: ServiceMonitor\n"
            + "metadata: {name: nvidia-dcgm-exporter, namespace: nvidia-stack, labels: {release:"
            + " %s}}\n"
            + "spec: {selector: {matchLabels: {app: nvidia-dcgm-exporter}}, endpoints: [{port:"
            + " gpu-metrics}]}";
    cluster.apply("test", prometheus.formatted("stack") + "\n---\n" + nvidias.formatted("ignored"));
    probe.awaitCondition("ExporterScraped", "True ByOurMonitor");
    assertThat(
            cluster.kubectl("get", "podmonitors", "-n", "gpumon", "-l", "release=stack", "-o=name"))
        .hasLineCount(3);

    cluster.apply("test", nvidias.formatted("stack"));
    probe.awaitCondition("ExporterScraped", "True ByAnotherMonitor");
    assertThat(cluster.kubectl("get", "podmonitors", "-n", "gpumon", "-o=name"))
        .doesNotContain("exporter");

    cluster.apply("test", prometheus.formatted("other"));
    probe.awaitCondition("MonitorsSelected", "False NotSelected");
    assertThat(probe.condition("MonitorsSelected").getMessage())
        .contains("release=stack", "release=other");
    cluster.kubectl(
        "delete",
        "crd",
        "prometheuses.monitoring.coreos.com",
        "servicemonitors.monitoring.coreos.com");
    probe.awaitCondition("ExporterScraped", "Unknown NoPrometheus");
  }

  @Test
  void aSettledReconcileWritesNothingEvenAfterARestart() {
    List<JsonNode> everything = Documents.objects(Path.of("config/samples/everything.yaml"));
    everything.stream().skip(1).forEach(object -> cluster.apply("test", object.toString()));
    probe.spec(everything.get(0).path("spec").toString());
    cluster.kubectl("rollout", "status", "daemonset/gpumon-agent", "-n", "gpumon");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    eventually(() -> assertThat(probe.metricsConfigMaps()).hasSize(1));
    eventually(
        () -> {
          int before = probe.writes().size();
          throughoutARetry(() -> assertThat(probe.writes()).hasSize(before));
        });
    // A new process remembers nothing, so it has only the comparison with live objects to go by.
    List<String> writes = probe.writes();
    node.operator().process().destroyForcibly().onExit().join();

    eventually(
        () -> {
          cluster.api.mergePatch(
              "/api/v1/nodes/" + Hardware.NODE,
              "metadata: {labels: {poke: '" + UUID.randomUUID() + "'}}");
          assertThat(
                  Scrape.of(node.operator().address())
                      .sum("gpumon_reconciles_total", "result=success"))
              .isGreaterThan(5);
        });
    assertThat(
            probe.writes().stream()
                .skip(writes.size())
                .filter(write -> !write.contains("selfsubjectrulesreviews")))
        .isEmpty();
  }

  @Test
  void editedAndDeletedObjectsAreRepaired() {
    String metrics = probe.status().exporter().configMap();
    cluster.kubectl(
        "patch",
        "configmap",
        metrics,
        "-n",
        GpuOperatorStandIn.NAMESPACE,
        "--patch=data: {dcgm-metrics.csv: broken}");
    cluster.kubectl(
        "patch",
        "daemonset",
        "gpumon-agent",
        "-n",
        "gpumon",
        "--type=json",
        "--patch=- {op: add, path: /spec/template/spec/containers/0/args/-, value: --interval=1m}");
    cluster.kubectl(
        "delete",
        "configmap/gpumon-dashboard-cluster",
        "podmonitor/gpumon-agent",
        "-n",
        "gpumon",
        "--wait=false");

    eventually(
        () -> {
          assertThat(
                  cluster.kubectl(
                      "get", "configmap", metrics, "-n", GpuOperatorStandIn.NAMESPACE, "-o=yaml"))
              .contains("DCGM_FI_DEV_GPU_UTIL");
          assertThat(
                  cluster.kubectl(
                      "get",
                      "daemonset/gpumon-agent",
                      "configmap/gpumon-dashboard-cluster",
                      "podmonitor/gpumon-agent",
                      "-n",
                      "gpumon",
                      "-o=yaml"))
              .doesNotContain("--interval=1m");
          assertThat(probe.events("DriftRepaired"))
              .extracting(Event::getMessage)
              .anyMatch(message -> message.contains(metrics));
        });
  }

  @Test
  void whatTheSpecNoLongerAsksForIsPrunedButNotSomeonesCopy() {
    ConfigMap copy =
        cluster
            .client
            .configMaps()
            .inNamespace("gpumon")
            .withName("gpumon-dashboard-cluster")
            .require();
    copy.setMetadata(
        new ObjectMetaBuilder()
            .withNamespace("gpumon")
            .withName("gpumon-dashboard-mine")
            .withLabels(copy.getMetadata().getLabels())
            .build());
    cluster.client.resource(copy).create();
    probe.spec("{prometheus: {labels: {release: stack}}}");
    assertThat(
            cluster.kubectl("get", "podmonitors", "-n", "gpumon", "-l", "release=stack", "-o=name"))
        .hasLineCount(3);

    probe.spec("{dashboards: {enabled: false}}");

    assertThat(cluster.kubectl("get", "configmaps", "-n", "gpumon", "-o=name"))
        .contains("dashboard-mine")
        .doesNotContain("dashboard-cluster");
    assertThat(cluster.kubectl("get", "podmonitors", "-n", "gpumon", "-l", "release", "-o=name"))
        .isEmpty();
  }

  @Test
  void anInstanceSelectorTurnsDashboardsIntoResourcesAndCanBeChanged() {
    probe.spec("{dashboards: {instanceSelector: {matchLabels: {grafana: a}}}}");
    probe.awaitCondition("DashboardsDelivered", "False CrdMissing");
    cluster.crds.install(ForeignKind.GRAFANA_DASHBOARD);
    for (String instance : List.of("a", "b")) {
      probe.spec("{dashboards: {instanceSelector: {matchLabels: {grafana: " + instance + "}}}}");
      eventually(
          () ->
              assertThat(
                      cluster
                          .kubectl(
                              "get",
                              "grafanadashboards",
                              "-n",
                              "gpumon",
                              "-o=jsonpath={..matchLabels.grafana}")
                          .split(" ", -1))
                  .hasSize(Dashboards.ALL.size())
                  .containsOnly(instance));
    }
    assertThat(cluster.kubectl("get", "configmaps", "-n", "gpumon", "-o=name"))
        .doesNotContain("dashboard-cluster");
  }

  @Test
  void theUsersAlertsAreDeliveredListedAndDetached() {
    String spec =
        "{alerts: {rules: [{name: TooHot, metric: GpuTemperature, operator: Above, threshold:"
            + " 83}]}}";
    probe.spec(spec);
    assertThat(cluster.kubectl("get", "configmap", "gpumon-rules", "-n", "gpumon", "-o=yaml"))
        .contains("TooHot");
    cluster.crds.install(ForeignKind.PROMETHEUS_RULE, ForeignKind.PROMETHEUS);
    cluster.apply(
        "test",
        "apiVersion: monitoring.coreos.com/v1\n"
            + "kind: Prometheus\n"
            + "metadata: {name: main, namespace: gpumon}\n"
            + "spec: {ruleSelector: {matchLabels: {role: rules}}}");
    probe.awaitCondition("RulesSelected", "True Selected");
    assertThat(probe.status().alerts())
        .containsExactly(new GpuMonitoringStatus.Alert("TooHot", true, "Selected"));
    assertThat(
            cluster.kubectl(
                "get",
                "prometheusrules,configmaps",
                "-n",
                "gpumon",
                "-l",
                "gpumon.dev/component=rules",
                "-o=yaml"))
        .contains("TooHot", "role: rules")
        .doesNotContain("kind: ConfigMap");

    probe.spec(spec.replaceFirst("\\{", "{prometheus: {labels: {role: other}}, "));
    assertThat(probe.status().alerts())
        .containsExactly(new GpuMonitoringStatus.Alert("TooHot", false, "NotSelected"));
    probe.spec("{}");
    assertThat(probe.status().alerts()).isNull();
    assertThat(cluster.kubectl("get", "prometheusrules", "-n", "gpumon", "-o=yaml"))
        .contains("GpuXidReset")
        .doesNotContain("TooHot");
    cluster.kubectl("delete", "prometheus", "main", "-n", "gpumon");
  }

  @Test
  void aCordonedWorkerIsFineAndANodeThatIsNotReadyIsNamed() {
    cluster.kubectl("cordon", Hardware.NODE);
    eventually(
        () ->
            assertThat(probe.condition("ClusterHealthy").getMessage())
                .isEqualTo("Passed: PodsRunning; ControlPlane; NodesReady; WorkerNodesReady."));
    cluster.kubectl("uncordon", Hardware.NODE);
    cluster.apply(
        "test",
        "apiVersion: v1\n"
            + "kind: Node\n"
            + "metadata: {name: down, labels: {node-role.kubernetes.io/control-plane: ''}}");
    eventually(
        () ->
            assertThat(probe.condition("ClusterHealthy").getMessage())
                .isEqualTo("NodesReady: not Ready: down."));
    cluster.kubectl("label", "node", "down", "node-role.kubernetes.io/control-plane-");
    probe.spec("{health: {disabledChecks: [NodesReady]}}");
    eventually(
        () ->
            assertThat(
                    Scrape.of(node.operator().address())
                        .label("check", "gpumon_cluster_check", "result=fail"))
                .containsExactly("WorkerNodesReady"));
    cluster.kubectl("delete", "node", "down");
  }

  @Test
  void suspendStopsRepairs() {
    probe.spec("{suspend: true}");
    cluster.kubectl("delete", "configmap", "gpumon-dashboard-cluster", "-n", "gpumon");

    probe.awaitCondition("Ready", "True Suspended");
    throughoutARetry(
        () -> assertThat(probe.configMaps()).doesNotContain("gpumon-dashboard-cluster"));
  }

  @Test
  void aMistakeThatTheCrdCannotSeeStallsAndChangesNothing() {
    probe.spec("{dashboards: {enabled: false}, agent: {resources: {limits: {nvidia.com/gpu: 1}}}}");

    probe.awaitCondition("Stalled", "True InvalidSpec");
    assertThat(probe.condition("Ready").getMessage())
        .contains("spec.agent.resources", "nvidia.com/gpu");
    assertThat(cluster.kubectl("get", "configmaps", "-n", "gpumon", "-o=name"))
        .contains("dashboard-cluster");
  }

  @Test
  void aWriteThatTheServerRefusesStallsAndNamesTheObject() {
    probe.spec("{agent: {tolerations: [{operator: Sometimes}]}}");

    probe.awaitCondition("Stalled", "True WriteRefused");
    assertThat(probe.condition("Ready").getMessage())
        .contains("DaemonSet gpumon/gpumon-agent", "Sometimes");
  }

  @Test
  void aGpuNodeWithNoAgentIsMissingCoverageAndNotAllClear() {
    cluster.apply(
        "test",
        "apiVersion: v1\n"
            + "kind: Node\n"
            + "metadata: {name: silent, labels: {cloud.google.com/gke-accelerator: nvidia-l4}}");
    cluster.apply(
        "test",
        "apiVersion: v1\n"
            + "kind: Node\n"
            + "metadata: {name: no-gpu, labels: {nvidia.com/gpu.present: 'false'}}");

    eventually(() -> assertThat(probe.status().nodes().summary()).isEqualTo("1/2"));
    probe.awaitCondition("IllegalProcesses", "Unknown CoverageIncomplete");
    assertThat(probe.condition("FullCoverage").getMessage()).contains("silent (no Ready agent");
    eventually(
        () ->
            assertThat(
                    cluster
                        .client
                        .apps()
                        .daemonSets()
                        .inNamespace("gpumon")
                        .withName("gpumon-agent")
                        .get()
                        .getStatus()
                        .getDesiredNumberScheduled())
                .isEqualTo(2));
    assertThat(Scrape.of(node.operator().address()).values("gpumon_nodes", "coverage=none"))
        .containsExactly(1.0);
    cluster.kubectl("delete", "nodes", "silent", "no-gpu");
    cluster.kubectl("delete", "pods", "-n", "gpumon", "--field-selector=status.phase=Pending");
  }
}
