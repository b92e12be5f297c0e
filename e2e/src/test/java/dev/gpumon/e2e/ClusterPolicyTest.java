package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.app.operator.status.Statuses;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import io.fabric8.kubernetes.api.model.Event;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** How we share the ClusterPolicy with whoever installed it. */
class ClusterPolicyTest extends OnSimulatedNode {
  private GpuOperatorStandIn gpuOperator;

  @BeforeAll
  void install() {
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    new Chart(cluster, 4).install("gpuMonitoring.create=false");
  }

  @AfterEach
  void reset() {
    gpuOperator.pause(false);
    probe.deleteResource();
    cluster.apply("helm", GpuOperatorStandIn.policyYaml());
    assertThat(node.missingMounts).isEmpty();
    assertThat(probe.refusals()).isEmpty();
  }

  @Test
  void onlyOneFieldChangesAndDeletionPutsItBack() {
    JsonNode before = gpuOperator.policy();

    create();

    ObjectNode patched = gpuOperator.policy().path("spec").deepCopy();
    assertThat(patched.withObject("/dcgmExporter").remove("config").path("name").asText())
        .matches("gpumon-dcgm-metrics-[0-9a-f]{10}");
    assertThat(patched).isEqualTo(before.path("spec"));
    assertThat(probe.events("ExporterPatched")).isNotEmpty();

    probe.deleteResource();

    assertThat(gpuOperator.policy().path("spec")).isEqualTo(before.path("spec"));
    assertThat(gpuOperator.policy().at("/metadata/managedFields").toString())
        .doesNotContain("gpumon");
    assertThat(probe.metricsConfigMaps()).isEmpty();
  }

  @Test
  void anEmptyValueIsTakenAndGivenBackWithoutAnOwner() {
    cluster.apply("helm", withConfig(""));
    JsonNode before = gpuOperator.policy().path("spec");
    create();

    probe.deleteResource();

    assertThat(gpuOperator.policy().path("spec")).isEqualTo(before);
    theirMetrics();
    var unforced =
        cluster.tryKubectl(
            withConfig("their-metrics"),
            "apply",
            "--server-side",
            "--field-manager=helm",
            "-f",
            "-");
    assertThat(unforced.code()).as(unforced.text()).isZero();
  }

  @Test
  void aToolThatPutsItsEmptyValueBackIsNamedAndNotFought() {
    cluster.apply("argocd", withConfig(""));
    create();

    cluster.apply("argocd", withConfig(""));

    probe.awaitCondition("Stalled", "True Reverted");
    assertThat(probe.condition("Stalled").getMessage()).startsWith("argocd set");
    throughoutARetry(() -> assertThat(configName()).isEmpty());

    cluster.apply("argocd", GpuOperatorStandIn.policyYaml());
    probe.awaitCondition("ExporterRolledOut", "True Complete");
  }

  @Test
  void someoneElsesMetricsAreLeftAlone() {
    theirMetrics();
    cluster.apply("helm", withConfig("their-metrics"));

    cluster.kubectl("apply", "-k", "config/resource");

    probe.awaitCondition("Stalled", "True FieldConflict");
    assertThat(probe.condition("Ready").getMessage())
        .contains(
            "helm",
            "their-metrics",
            "Unmanaged",
            "dcgmExporter: {config: {name: gpumon-dcgm-metrics}}");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    probe.deleteResource();
    assertThat(configName()).isEqualTo("their-metrics");
  }

  @Test
  void aNewExporterVersionGetsItsOwnSpellingAndTheOldConfigMapGoes() {
    create();
    String old = configName();

    cluster.apply("helm", GpuOperatorStandIn.policyYaml().replace("4.5.1-4.8.0", "3.3.9-3.6.1"));

    eventually(() -> assertThat(scrape()).contains("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS"));
    eventually(
        () ->
            assertThat(probe.metricsConfigMaps())
                .containsExactly(configName())
                .doesNotContain(old));
  }

  @Test
  void leavingManagedRestoresTheFieldButKeepsAMountedConfigMap() {
    create();
    gpuOperator.pause(true);

    probe.exporter("{mode: Unmanaged}");

    assertThat(gpuOperator.policy().at("/spec/dcgmExporter").has("config")).isFalse();
    throughoutARetry(() -> assertThat(probe.metricsConfigMaps()).hasSize(1));
    gpuOperator.pause(false);
    eventually(() -> assertThat(probe.metricsConfigMaps()).isEmpty());
  }

  @Test
  void aVariableThatOverridesOurFileIsReported() {
    create();

    cluster.apply(
        "helm",
        GpuOperatorStandIn.policyYaml()
            .replace("DCGM_EXPORTER_INTERVAL", "DCGM_EXPORTER_COLLECTORS"));

    probe.awaitCondition("ExporterRolledOut", "False Overridden");
    cluster.apply("helm", GpuOperatorStandIn.policyWith("args: [-a, ':9500', --kubernetes=false]"));
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    assertThat(probe.condition("ExporterOverridden").getMessage())
        .contains("argument -a", "port 9400", "argument --kubernetes");
  }

  @Test
  void aClusterSetUpByHandIsTakenOverWithItsFieldsAndGivenBack() {
    theirMetrics();
    cluster.kubectl(
        "patch",
        "clusterpolicies.nvidia.com",
        GpuOperatorStandIn.POLICY,
        "--type=merge",
        "--patch=spec: {dcgmExporter: {config: {name: their-metrics}, env: [{name:"
            + " DCGM_EXPORTER_LISTEN, value: ':9400'}, {name: DCGM_EXPORTER_KUBERNETES, value:"
            + " 'true'}, {name: DCGM_EXPORTER_COLLECTORS, value: "
            + GpuOperatorStandIn.CSV_PATH
            + "}]}}");
    JsonNode before = gpuOperator.policy().path("spec");
    probe.create("{}");
    probe.awaitCondition("Stalled", "True FieldConflict");
    assertThat(probe.condition("Stalled").getMessage()).startsWith("kubectl-patch set");

    probe.exporter("{conflictPolicy: Force}");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    assertThat(scrape()).contains("DCGM_FI_DEV_BAR1_FREE{", "DCGM_FI_DEV_BAR1_USED{");
    assertThat(Statuses.find(probe.status(), "ExporterOverridden")).isEmpty();

    // The only record of the way back is deleted, and must come back whole.
    String ours = configName();
    cluster.kubectl(
        "delete", "configmap", ours, "-n", GpuOperatorStandIn.NAMESPACE, "--wait=false");
    probe.exporter("{conflictPolicy: Report}");
    assertThat(probe.status().exporter().configMap()).isEqualTo(ours);
    probe.deleteResource();
    assertThat(gpuOperator.policy().path("spec")).isEqualTo(before);
    dropConfig();
  }

  @Test
  void theirFieldsOutliveTheirConfigMapWhichIsThenNeverNamedAgain() {
    theirMetrics();
    cluster.apply("helm", withConfig("their-metrics"));
    probe.create("{conflictPolicy: Force}");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    String ours = configName();
    cluster.kubectl("delete", "configmap", "their-metrics", "-n", GpuOperatorStandIn.NAMESPACE);
    throughoutARetry(() -> assertThat(configName()).isEqualTo(ours));
    probe.deleteResource();
    assertThat(configName()).isEmpty();
  }

  @Test
  void aRivalThatKeepsRevertingUsGetsOneWriteForEachRetry() {
    theirMetrics();
    cluster.apply("flux", withConfig("their-metrics"));
    long before = probe.policyWrites();
    probe.create("{conflictPolicy: Force}");
    for (int writes = 1; writes <= 2; writes++) {
      long expected = before + writes;
      eventually(() -> assertThat(configName()).startsWith("gpumon"));
      throughoutARetry(
          () -> {
            cluster.apply("flux", withConfig("their-metrics"));
            assertThat(probe.policyWrites()).isLessThanOrEqualTo(expected);
          });
      probe.awaitCondition("Stalled", "True Reverted");
      assertThat(probe.condition("Stalled").getMessage()).startsWith("flux set");
      probe.retry();
    }
    eventually(() -> assertThat(configName()).startsWith("gpumon"));
    probe.deleteResource();
    cluster.apply("flux", GpuOperatorStandIn.policyYaml());
    dropConfig();
  }

  @Test
  void aToolThatRemovesTheFieldIsNotFoughtEither() {
    create();
    dropConfig();
    probe.awaitCondition("Stalled", "True Reverted");
    throughoutARetry(() -> assertThat(configName()).isEmpty());
  }

  @Test
  void aConflictEndsWhenTheOtherToolDropsTheFieldAsAsked() {
    create();
    theirMetrics();
    cluster.apply("argocd", withConfig("their-metrics"));
    probe.awaitCondition("Stalled", "True FieldConflict");

    cluster.apply("argocd", GpuOperatorStandIn.policyYaml());

    eventually(() -> assertThat(configName()).startsWith("gpumon"));
    probe.awaitCondition("ExporterRolledOut", "True Complete");
  }

  @Test
  void theModesCanBeChangedInEachDirection() {
    create();
    probe.exporter("{mode: ConfigMapOnly}");
    probe.awaitCondition("ExporterConfigured", "False NotNamedYet");
    eventually(() -> assertThat(configName()).isEmpty());
    cluster.apply("helm", withConfig("gpumon-dcgm-metrics"));
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    long writes = probe.policyWrites();

    probe.exporter("{mode: Managed, metrics: {disabledGroups: [Memory]}}");
    probe.awaitCondition("Stalled", "True FieldConflict");
    eventually(() -> assertThat(scrape()).contains("GPU_UTIL").doesNotContain("FB_USED"));
    probe.exporter("{mode: Unmanaged}");
    assertThat(probe.metricsConfigMaps()).contains("gpumon-dcgm-metrics");
    assertThat(probe.policyWrites()).isEqualTo(writes);

    cluster.apply("helm", GpuOperatorStandIn.policyYaml());
    probe.exporter("{mode: Managed}");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    eventually(
        () ->
            assertThat(probe.metricsConfigMaps())
                .containsExactly(configName())
                .doesNotContain("gpumon-dcgm-metrics"));
  }

  @Test
  void aRecreatedPolicyOpenShiftsSampleAndAGpuClusterAreEachPickedUp() {
    create();
    List<String> successors =
        List.of(
            Disk.reference("data/gpu-operator/clusterpolicy-sample-olm.json")
                .map(Disk::read)
                .orElse(withConfig("")),
            "apiVersion: nvidia.com/v1alpha1\n"
                + "kind: GPUCluster\n"
                + "metadata: {name: gpu-cluster}\n"
                + "spec: {draDriver: {}, dcgmExporter: {enabled: true}}",
            GpuOperatorStandIn.policyYaml());
    for (String successor : successors) {
      cluster.kubectl("delete", "clusterpolicies.nvidia.com,gpuclusters", "--all");
      probe.awaitCondition("ExporterConfigured", "False NoClusterPolicy");
      // The garbage collector can take half a minute to notice a new kind of owner.
      cluster.kubectl("delete", "daemonsets", "--all", "-n", GpuOperatorStandIn.NAMESPACE);
      cluster.apply("helm", successor);
      probe.awaitCondition("ExporterRolledOut", "True Complete");
      assertThat(scrape()).contains("DCGM_FI_DEV_BAR1_USED{");
    }
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void deletionDoesNotWaitOutALongRollout() {
    create();
    String mounted = configName();
    gpuOperator.pause(true);

    probe.deleteResource();

    assertThat(probe.metricsConfigMaps()).containsExactly(mounted);
    assertThat(probe.events("ConfigMapLeftBehind"))
        .extracting(Event::getMessage)
        .isNotEmpty()
        .allMatch(message -> message.contains(mounted));
  }

  private void theirMetrics() {
    cluster.apply(
        "test",
        "apiVersion: v1\n"
            + "kind: ConfigMap\n"
            + "metadata: {name: their-metrics, namespace: nvidia-stack}\n"
            + "data: {dcgm-metrics.csv: 'DCGM_FI_DEV_BAR1_FREE, gauge, Theirs'}");
  }

  private void dropConfig() {
    cluster.kubectl(
        "patch",
        "clusterpolicies.nvidia.com",
        GpuOperatorStandIn.POLICY,
        "--type=merge",
        "--patch=spec: {dcgmExporter: {config: null}}");
  }

  private String scrape() {
    return Http.get(node.exporter().address(), "/metrics").orElseThrow();
  }

  private void create() {
    probe.create("{}");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
  }

  private String configName() {
    return gpuOperator.configName();
  }

  private static String withConfig(String name) {
    return GpuOperatorStandIn.policyWith("config: {name: \"" + name + "\"}");
  }
}
