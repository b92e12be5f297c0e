package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Build;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.reconcile.install.ForeignKind;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** A platform team's first hour and second day, in order. */
class FirstHourTest extends OnSimulatedNode {
  private static final String OPERATOR = "system:serviceaccount:gpumon:gpumon-operator";
  private static final String[] VALUES = {
    Probe.FAST[0],
    Probe.FAST[1],
    "commonLabels.team=infra",
    "podAnnotations.owner=ops",
    "logLevel=debug"
  };

  private GpuOperatorStandIn gpuOperator;
  private JsonNode originalPolicy;
  private Chart chart;

  @BeforeAll
  void prepare() {
    chart = new Chart(cluster, 4);
    cluster.kubectl("create", "clusterrole", "reader", "--verb=get,list,watch", "--resource=*.*");
    cluster.kubectl(
        "patch",
        "clusterrole",
        "reader",
        "--type=json",
        "--patch=[{op: add, path: /rules/0/apiGroups, value: ['*']}]");
    cluster.kubectl(
        "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader");
  }

  @Test
  @Order(1)
  void planCountsEachPlatformsNodesAndSaysWhatABareClusterLacks() {
    Map<String, String> platforms =
        Map.of(
            "eks",
            "karpenter.k8s.aws/instance-gpu-count: '8'",
            "aks",
            "kubernetes.azure.com/accelerator: nvidia",
            "nfd",
            "feature.node.kubernetes.io/pci-0302_10de.present: 'true'",
            "cpu",
            "karpenter.azure.com/sku-gpu-count: '0'",
            "odd",
            "pool: mine");
    platforms.forEach(
        (name, label) ->
            cluster.apply(
                "test",
                "---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s}}, spec: {taints: [{key: %1$s, effect: NoSchedule}]}}"
                    .formatted(name, label)));
    cluster.kubectl(
        "patch",
        "node",
        "odd",
        "--subresource=status",
        "--patch=status: {capacity: {nvidia.com/gpu: 8}}");
    assertThat(plan("{}", 0))
        .contains(
            "Nodes that offer GPUs: 1 (odd)",
            "Nodes that get a privileged agent: 4 (aks, eks, gpu-node-1, nfd)",
            "No agent would run on odd",
            "There is no NVIDIA ClusterPolicy",
            "There is no PodMonitor CRD");
    assertThat(
            plan(
                "gpuMonitoring: {spec: {agent: {tolerations: [{key: odd}], nodeSelectorTerms:"
                    + " [{matchLabels: {pool: mine}}, {matchExpressions: [{key:"
                    + " kubernetes.azure.com/accelerator, operator: Exists}]}]}}}",
                0))
        .contains(
            "Nodes that get a privileged agent: 1 (odd)",
            "No agent would run on aks: spec.agent.tolerations",
            "No agent would run on eks, gpu-node-1, nfd");
    assertThat(plan("agent: {runtimeClassName: nvidia}", 1))
        .contains("There is no RuntimeClass nvidia");
  }

  @Test
  @Order(2)
  void theSameNodesGetAnAgentAndStatusSaysWhatIsOffWithoutAnExporter() {
    install("mode=Observe");
    eventually(
        () ->
            assertThat(AgentPod.in(Chart.NAMESPACE).list(cluster.client))
                .extracting(AgentPod::node)
                .containsExactlyInAnyOrder("aks", "eks", "nfd", Hardware.NODE));
    assertThat(text(probe.gpumon("status")))
        .contains("Every alert works without one", "older than Hopper")
        .doesNotContain("ExporterConfigured is", "MonitorsSelected is");
    assertThat(probe.gpumon("status", "-o", "json").out())
        .contains("SM Occupancy")
        .doesNotContain("GPU Utilization");
    cluster.kubectl("delete", "node", "aks", "eks", "nfd", "cpu", "odd");
  }

  @Test
  @Order(3)
  void observeFindsAndCountsAndChangesNothingOfAnyoneElses() {
    cluster.crds.install(
        ForeignKind.POD_MONITOR, ForeignKind.PROMETHEUS_RULE, ForeignKind.PROMETHEUS);
    cluster.apply(
        "test",
        "---\n"
            + "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: main,"
            + " namespace: default}, spec: {podMonitorSelector: {}, podMonitorNamespaceSelector:"
            + " {}, ruleSelector: {matchLabels: {release: main}}, ruleNamespaceSelector: {}}}");
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    originalPolicy = gpuOperator.policy().path("spec");
    Workload.start(cluster, Workload.cast().subList(0, 2));
    probe.awaitCondition("IllegalProcesses", "True Found");
    probe.awaitCondition("ExporterConfigured", "False Observing");
    probe.awaitCondition("ExporterServing", "True Serving");
    probe.awaitCondition("UsageRecorded", "True Recording");
    assertThat(probe.gpumon("ps").out()).contains("env-all");
    assertThat(probe.gpumon("top").out()).contains("research/Pod/proper");
    assertThat(probe.gpumon("usage").code()).isZero();
    assertThat(text(probe.gpumon("status")))
        .contains("in the mode Observe")
        .doesNotContain("ExporterConfigured is False");
    assertThat(probe.writes())
        .isNotEmpty()
        .allMatch(
            write ->
                write.matches(
                    "\\w+ (/apis/gpumon[.]dev/.*|.*/selfsubjectrulesreviews|.*/namespaces/gpumon/(?!events|prometheusrules).*)"));
    assertObserving();
  }

  @Test
  @Order(4)
  void theUsualValuesReachTheAgentsAndEachPartSaysItsRelease() {
    assertThat(cluster.client.pods().inNamespace(Chart.NAMESPACE).list().getItems())
        .hasSizeGreaterThan(1)
        .allSatisfy(
            pod -> {
              assertThat(pod.getMetadata().getLabels()).containsEntry("team", "infra");
              assertThat(pod.getMetadata().getAnnotations()).containsEntry("owner", "ops");
            });
    Map.of("agent", node.agent(), "operator", node.operator())
        .forEach(
            (component, pod) -> {
              assertThat(pod.log())
                  .contains("gpumon " + component + " " + Build.VERSION, " DEBUG ");
              assertThat(
                      pod.scrape().label("version", "gpumon_build_info", "component=" + component))
                  .containsExactly(Build.VERSION);
            });
    assertThat(text(probe.gpumon("version")))
        .isEqualTo(
            "Client: V Operator: V Agents: V on 1 node CRDs: current".replace("V", Build.VERSION));
    assertThat(chart.test()).contains("Succeeded");
  }

  @Test
  @Order(4)
  void anUpgradeThatDoesNotNameTheModeStaysATrial() {
    assertThat(plan("nodeActions: Cordon", 0))
        .contains("in the mode Observe")
        .doesNotContain("changes:");
    assertThat(plan("mode: Manage", 0)).startsWith("The mode changes: Observe -> Manage.");
    assertThat(plan("image: {tag: 0.2.0}", 1))
        .contains("image.tag is 0.2.0", "does not fit the chart");

    chart.install(VALUES);
    assertThat(probe.status().toString()).contains("Observe");
    assertObserving();
  }

  @Test
  @Order(5)
  void planNamesAConflictAndElseTheVeryChangeThatManageThenMakes() {
    cluster.apply("helm", GpuOperatorStandIn.policyWith("config: {name: theirs}"));
    assertThat(plan("mode: Manage", 1))
        .contains("would stall", "helm set spec.dcgmExporter.config.name");
    cluster.apply("helm", GpuOperatorStandIn.policyYaml());
    eventually(
        () ->
            assertThat(
                    cluster.kubectl(
                        "get", "pods,daemonsets", "-n", GpuOperatorStandIn.NAMESPACE, "-o=yaml"))
                .doesNotContain("theirs"));
    probe.awaitCondition("ExporterServing", "True Serving");
    String plan = plan("mode: Manage", 0);
    assertThat(plan)
        .contains(
            "1 exporter pod would restart",
            "PrometheusRule gpumon-rules",
            "RulesSelected: By Prometheus default/main",
            "Problems None.");

    install("mode=Manage");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    assertThat(plan).contains("from unset to " + probe.status().exporter().configMap());
    probe.awaitMarks("True NoFault");
    eventually(() -> assertThat(probe.events("IllegalGpuProcess")).hasSize(1));
    assertThat(text(probe.gpumonJar("plan")))
        .contains("No exporter pod restarts")
        .doesNotContain("Creates");
    assertThat(plan("mode: Observe", 0))
        .contains(
            "to unset. 1 exporter pod would restart",
            "Deletes In gpumon: PrometheusRule gpumon-rules");
  }

  @Test
  @Order(6)
  void aBundleHoldsNoSecretOrEnvironmentAndARedactedOneNoName() {
    probe.secret("mine", Map.of("token", "hunter2"));
    node.host.run(1, "xmrig", FakeHost.LOGIN, "PASSWORD=hunter2");
    eventually(() -> assertThat(probe.status().illegalProcesses()).isEqualTo(2));
    String[] names = {
      Hardware.NODE,
      Hardware.uuid(0),
      "research",
      "env-all",
      "proper",
      "ubuntu",
      "xmrig",
      "infra",
      GpuOperatorStandIn.NAMESPACE,
      "default/main"
    };
    Map<String, String> whole = bundle("whole.zip", "--node", Hardware.NODE);
    assertThat(whole)
        .containsKeys(
            "versions.json",
            "status.json",
            "reports.json",
            "pods.json",
            "events.json",
            "exporter-metrics.json");
    assertThat(whole.toString())
        .contains(names)
        .doesNotContain("hunter2", "JAVA_TOOL_OPTIONS", "MALLOC_ARENA_MAX", "--listen");
    Map<String, String> redacted = bundle("redacted.zip", "--redact");
    assertThat(redacted.toString())
        .doesNotContain(names)
        .contains("VisibleDevicesEnv", "A100", "580.65.06", "Everything is applied.");
    assertThat(probe.gpumon("bundle", "-o", cluster.dir.resolve("whole.zip").toString()).err())
        .contains("exists already");
  }

  @Test
  @Order(7)
  void onATerminalUninstallAsksFirst() {
    assertThat(text(probe.gpumon("uninstall", "--dry-run")))
        .contains("put ClusterPolicy site-policy back", "GpuNodeReports (1)");
    Programs.Result asked =
        cluster.programs.attempt(
            List.of(
                "script",
                "-qec",
                String.join(" ", Programs.gpumon(List.of("uninstall"))),
                "/dev/null"),
            "n\n");
    assertThat(asked.out()).contains("uninstalling will", "Go on? [y/N]", "Nothing was deleted.");
    assertThat(asked.code()).isEqualTo(1);
    assertThat(
            cluster.kubectl(
                "get", "gpumonitoring/cluster", "-o=jsonpath={.metadata.deletionTimestamp}"))
        .isEmpty();
  }

  @Test
  @Order(8)
  void backInObserveAllThatManageDidIsUndone() {
    install("mode=Observe");
    probe.awaitCondition("ExporterConfigured", "False Observing");
    eventually(() -> assertThat(probe.metricsConfigMaps()).isEmpty());
    assertObserving();
  }

  @Test
  @Order(9)
  void theTestFailsWhereNoAgentRunsAndAnUninstallLeavesNothing() {
    probe.spec("{agent: {nodeSelector: {nowhere: 'true'}}}");
    eventually(
        () ->
            assertThat(probe.gpumon("status", "--wait=0s"))
                .extracting(Programs.Result::code, Programs.Result::err)
                .containsExactly(1, "gpumon: no GPU node is seen\n"));
    assertThat(
            cluster
                .programs
                .attempt(
                    List.of(
                        "script",
                        "-qec",
                        String.join(" ", Programs.gpumon(List.of("uninstall"))),
                        "/dev/null"),
                    "y\n")
                .out())
        .contains("Deleting GpuMonitoring");
    chart.uninstall();
    eventually(() -> assertThat(chart.leftovers()).isEmpty());
  }

  private void assertObserving() {
    assertThat(gpuOperator.policy().path("spec")).isEqualTo(originalPolicy);
    probe.awaitMarks("");
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "prometheusrules,configmaps", "-A", "-o=name"))
                .doesNotContain("gpumon-rules"));
    assertThat(
            List.of(
                "{verb: patch, group: nvidia.com, resource: clusterpolicies}",
                "{verb: create, resource: configmaps, namespace: nvidia-stack}",
                "{verb: list, resource: configmaps, namespace: research}",
                "{verb: delete, resource: pods, namespace: nvidia-stack}",
                "{verb: create, resource: events, namespace: research}",
                "{verb: create, resource: events, namespace: default}",
                "{verb: patch, resource: nodes}",
                "{verb: patch, resource: nodes, subresource: status}",
                "{verb: create, group: monitoring.coreos.com, resource: prometheusrules, namespace:"
                    + " gpumon}"))
        .noneMatch(cluster.api.as(OPERATOR)::allows);
  }

  private void install(String mode) {
    chart.install(Stream.concat(Stream.of(VALUES), Stream.of(mode)).toArray(String[]::new));
  }

  /** As someone who may only read. */
  private String plan(String values, int code) {
    Programs.Result result =
        probe.gpumon(
            "plan",
            "--as=reader",
            "-f",
            Disk.write(cluster.dir.resolve("values.yaml"), values).toString());

    assertThat(result.code()).as(result.text()).isEqualTo(code);
    assertThat(result.out().lines()).hasSizeLessThan(30).allMatch(line -> line.length() <= 120);
    return text(result);
  }

  private static String text(Programs.Result result) {
    return result.text().replaceAll("\\s+", " ").strip();
  }

  private Map<String, String> bundle(String name, String... options) {
    Path file = cluster.dir.resolve(name);
    Programs.Result result =
        probe.gpumonJar(
            Programs.concat(List.of("bundle", "-o", file.toString()), List.of(options))
                .toArray(String[]::new));
    assertThat(result.code()).as(result.text()).isZero();
    return Disk.unzip(file);
  }
}
