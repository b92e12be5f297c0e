package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import io.fabric8.kubernetes.api.model.Event;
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
    cluster.kubectl("delete", "gpumonitoring", "--all", "--timeout=1m");
    cluster.apply("helm", GpuOperatorStandIn.policyYaml());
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

    cluster.kubectl("delete", "gpumonitoring", "cluster");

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

    cluster.kubectl("delete", "gpumonitoring", "cluster");

    assertThat(gpuOperator.policy().path("spec")).isEqualTo(before);
    var unforced =
        cluster.tryKubectl(
            withConfig("theirs"), "apply", "--server-side", "--field-manager=helm", "-f", "-");
    assertThat(unforced.code()).as(unforced.text()).isZero();
  }

  @Test
  void aToolThatPutsItsEmptyValueBackIsNamedAndNotFought() {
    cluster.apply("argocd", withConfig(""));
    create();

    cluster.apply("argocd", withConfig(""));

    probe.awaitCondition("Stalled", "True Reverted");
    assertThat(probe.condition("Stalled").getMessage()).startsWith("argocd set");
    throughout(3, () -> assertThat(configName()).isEmpty());

    cluster.apply("argocd", GpuOperatorStandIn.policyYaml());
    probe.awaitCondition("ExporterRolledOut", "True Complete");
  }

  @Test
  void someoneElsesMetricsAreLeftAlone() {
    cluster.apply("helm", withConfig("their-metrics"));

    cluster.kubectl("apply", "-k", "config/resource");

    probe.awaitCondition("Stalled", "True FieldConflict");
    assertThat(probe.condition("Ready").getMessage())
        .contains("helm", "their-metrics", "Unmanaged");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    cluster.kubectl("delete", "gpumonitoring", "cluster");
    assertThat(configName()).isEqualTo("their-metrics");
  }

  @Test
  void aNewExporterVersionGetsItsOwnSpellingAndTheOldConfigMapGoes() {
    create();
    String old = configName();

    cluster.apply("helm", GpuOperatorStandIn.policyYaml().replace("4.5.1-4.8.0", "3.3.9-3.6.1"));

    eventually(
        () ->
            assertThat(Http.get(node.exporter().address(), "/metrics").orElseThrow())
                .contains("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS"));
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

    probe.spec("{exporter: {mode: Unmanaged}}");

    assertThat(gpuOperator.policy().at("/spec/dcgmExporter").has("config")).isFalse();
    throughout(2, () -> assertThat(probe.metricsConfigMaps()).hasSize(1));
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
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void deletionDoesNotWaitOutALongRollout() {
    create();
    String mounted = configName();
    gpuOperator.pause(true);

    cluster.kubectl("delete", "gpumonitoring", "cluster", "--timeout=2m");

    assertThat(probe.metricsConfigMaps()).containsExactly(mounted);
    assertThat(probe.events("ConfigMapLeftBehind"))
        .extracting(Event::getMessage)
        .isNotEmpty()
        .allMatch(message -> message.contains(mounted));
  }

  private void create() {
    cluster.kubectl("apply", "-k", "config/resource");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
  }

  private String configName() {
    return gpuOperator.policy().at("/spec/dcgmExporter/config/name").asText();
  }

  private static String withConfig(String name) {
    return GpuOperatorStandIn.policyYaml()
        .replace(
            "    enabled: true\n", "    enabled: true\n    config: {name: \"" + name + "\"}\n");
  }
}
