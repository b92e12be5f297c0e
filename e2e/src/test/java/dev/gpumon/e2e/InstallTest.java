package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.input.Documents;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways to install and remove gpumon. */
class InstallTest extends OnSimulatedNode {
  private GpuOperatorStandIn gpuOperator;
  private JsonNode originalPolicy;

  @BeforeAll
  void startGpuOperator() {
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    originalPolicy = gpuOperator.policy().path("spec");
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 4})
  @Order(1)
  void helmInstallsUpgradesAndLeavesNothing(int version) {
    var chart = new Chart(cluster, version);
    chart.install();
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    probe.awaitCondition("FullCoverage", "True AllSeen");

    chart.install("gpuMonitoring.spec.dashboards.enabled=false");
    eventually(
        () ->
            assertThat(chart.leftovers())
                .contains("configmap/gpumon-agent")
                .doesNotContain("configmap/gpumon-dashboard-cluster"));

    chart.uninstall();
    assertThat(gpuOperator.policy().path("spec")).isEqualTo(originalPolicy);
    eventually(() -> assertThat(chart.leftovers()).isEmpty());
  }

  @Test
  @Order(2)
  void kustomizeInstallsWithTheOverlaysImageAndLeavesOnlyTheLedgerAndTheCrds() {
    cluster.kubectl("delete", "--ignore-not-found", "-f", "crds");
    Path overlay = cluster.dir.resolve("overlay");
    Disk.write(
        overlay.resolve("kustomization.yaml"),
        "resources: [%1$s/operator/base]\ncomponents: [%1$s/policies]\nimages: [{name: gpumon, newName: local.test/gpumon, newTag: test}]\n"
            .formatted(overlay.relativize(Path.of("config").toAbsolutePath())));

    cluster.kubectl("apply", "--server-side", "-f", "crds");
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all");
    cluster.kubectl("apply", "--server-side", "-k", overlay.toString());
    assertThat(cluster.kubectl("get", "validatingadmissionpolicybindings", "-o=name"))
        .contains("gpumon-agent", "gpumon-operator");
    cluster.kubectl("apply", "-k", "config/resource");

    probe.awaitCondition("ExporterRolledOut", "True Complete");
    probe.awaitCondition("FullCoverage", "True AllSeen");

    cluster.kubectl("scale", "deployment", "gpumon-operator", "-n", "gpumon", "--replicas=0");
    cluster.kubectl(
        "wait", "--for=delete", "pods", "-n", "gpumon", "-l", "gpumon.dev/component=operator");
    var stranded = probe.gpumon("uninstall", "--timeout=1s");
    assertThat(stranded.code()).isEqualTo(4);
    assertThat(stranded.err()).contains("Get the operator running");
    cluster.kubectl("scale", "deployment", "gpumon-operator", "-n", "gpumon", "--replicas=1");

    eventually(
        () -> assertThat(cluster.api.names("/apis/gpumon.dev/v1alpha1/gpuusages")).isNotEmpty());
    cluster.kubectl("delete", "-k", "config/resource");
    cluster.kubectl("delete", "-k", overlay.toString());

    assertThat(gpuOperator.policy().path("spec")).isEqualTo(originalPolicy);
    assertThat(
            cluster.kubectl(
                "get", "namespaces,clusterroles,clusterrolebindings,configmaps", "-A", "-o=name"))
        .doesNotContain("gpumon");
    assertThat(cluster.kubectl("get", "gpuusages", "-o=name")).isNotEmpty();
  }

  /** Flux prunes what leaves a kustomization, unless the live object has its mark. */
  @Test
  void theKustomizationForFluxStillHasTheLedgersCrdsAndMarksThem() {
    assertThat(
            Documents.objects(
                Disk.write(
                    cluster.dir.resolve("built.yaml"),
                    cluster.kubectl("kustomize", "config/operator"))))
        .filteredOn(
            object ->
                object
                    .at("/metadata/annotations")
                    .path("kustomize.toolkit.fluxcd.io/prune")
                    .asText()
                    .equals("disabled"))
        .extracting(object -> object.at("/metadata/name").asText())
        .containsExactlyInAnyOrder(
            "gpuusages.gpumon.dev",
            "gpunodeusages.gpumon.dev",
            "gpujobreports.gpumon.dev",
            "gpucards.gpumon.dev");
  }

  @Test
  void aMisspeltChartValueIsRefused() {
    assertThatThrownBy(() -> new Chart(cluster, 4).install("agent.runtimeClass=nvidia"))
        .hasMessageContaining("runtimeClass")
        .hasMessageContaining("schema");
  }
}
