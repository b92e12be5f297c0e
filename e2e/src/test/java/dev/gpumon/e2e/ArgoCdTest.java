package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.ArgoCd;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.SimulatedNode;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** The files in config/argocd under a real Argo CD, which also keeps the ClusterPolicy. */
@EnabledIfEnvironmentVariable(
    named = "GPUMON_ARGOCD",
    matches = ".+",
    disabledReason = "it runs only with GPUMON_ARGOCD set: docs/maintainers/testing.md")
class ArgoCdTest extends InSandbox {
  private ControlPlane cluster;
  private GpuOperatorStandIn gpuOperator;
  private ArgoCd argo;
  private Probe probe;

  @BeforeAll
  void startArgoCd() {
    cluster = ControlPlane.onLoopback();
    cluster.own(() -> cluster.keepLogs("ArgoCdTest"));
    cluster.own(new SimulatedNode(cluster));
    gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    probe = new Probe(cluster);
    argo = new ArgoCd(cluster);
    cluster.kubectl(
        "patch",
        "configmap",
        "argocd-cm",
        "-n",
        "argocd",
        "--patch-file",
        "config/argocd/argocd-cm.yaml");
    cluster.programs.run("cp", "-r", "helm", argo.git.toString());
    keepInGit(GpuOperatorStandIn.policyYaml());
    argo.start();
    cluster.apply(
        "user",
        sample()
            .replace("name: gpumon\n", "name: nvidia\n")
            .replace("namespace: gpumon", "namespace: " + GpuOperatorStandIn.NAMESPACE)
            .replaceFirst("(?s)path: .*(\n  destination:)", "path: nvidia$1"));
    awaitState("nvidia", "Synced Healthy");
  }

  @AfterAll
  void stopCluster() {
    cluster.close();
  }

  @Test
  @Order(1)
  void theSampleInstallsAndNeitherApplicationDrifts() {
    cluster.apply("user", sample());

    probe.awaitCondition("ExporterRolledOut", "True Complete");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    awaitState("gpumon", "Synced Healthy");
    String version = gpuOperator.policy().at("/metadata/generation").asText();
    throughout(
        20,
        () -> {
          assertThat(List.of(argo.state("gpumon"), argo.state("nvidia")))
              .containsOnly("Synced Healthy");
          assertThat(gpuOperator.policy().at("/metadata/generation").asText()).isEqualTo(version);
        });
  }

  @Test
  @Order(2)
  void gitKeepsTheFieldOnceItNamesAnotherConfigMapAndTheApplicationSaysSo() {
    cluster.kubectl(
        "create",
        "configmap",
        "site-metrics",
        "-n",
        GpuOperatorStandIn.NAMESPACE,
        "--from-literal=dcgm-metrics.csv=DCGM_FI_DEV_GPU_TEMP, gauge, Temperature.");

    keepInGit(
        GpuOperatorStandIn.policyYaml()
            .replace("  dcgmExporter:\n", "  dcgmExporter:\n    config: {name: site-metrics}\n"));

    awaitState("gpumon", "Synced Degraded");
    awaitState("nvidia", "Synced Healthy");
    throughout(15, () -> assertThat(metricsName()).isEqualTo("site-metrics"));

    keepInGit(GpuOperatorStandIn.policyYaml());

    awaitState("gpumon", "Synced Healthy");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    assertThat(metricsName()).startsWith("gpumon-");
  }

  @Test
  @Order(3)
  void deletingTheApplicationRestoresThePolicy() {
    deleteApplication();
  }

  /** As under an Argo CD that knows no pre-delete hooks. */
  @Test
  @Order(4)
  void theSyncWaveAloneRestoresThePolicyToo() {
    Disk.delete(argo.git.resolve("helm/gpu-monitoring/templates/uninstall.yaml"));
    argo.commit();
    cluster.apply("user", sample().replaceFirst("targetRevision: .*", "targetRevision: HEAD"));
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    awaitState("gpumon", "Synced Healthy");

    deleteApplication();
  }

  /** Argo CD does not always wait for the Job, which alone removes the Lease and the reports. */
  private void deleteApplication() {
    assertThat(metricsName()).startsWith("gpumon-");
    cluster.kubectl("delete", "application", "gpumon", "-n", "argocd", "--timeout=3m");
    assertThat(metricsName()).isEmpty();
    eventually(
        () ->
            assertThat(new Chart(cluster, 3).leftovers())
                .isSubsetOf(
                    "lease.coordination.k8s.io/gpumon-operator",
                    "gpunodereport.gpumon.dev/" + Hardware.NODE));
  }

  private String metricsName() {
    return gpuOperator.policy().at("/spec/dcgmExporter/config/name").asText();
  }

  private void awaitState(String application, String state) {
    eventually(
        () ->
            assertThat(argo.state(application))
                .as(cluster.kubectl("get", "application", application, "-n", "argocd", "-o=yaml"))
                .isEqualTo(state));
  }

  private void keepInGit(String policy) {
    Disk.write(argo.git.resolve("nvidia/policy.yaml"), policy);
    argo.commit();
  }

  private String sample() {
    return Disk.read(Path.of("config/argocd/application.yaml"))
        .replaceFirst("repoURL: .*", "repoURL: file://" + argo.git)
        .replace("repository: REGISTRY/gpumon", "{repository: local.test/gpumon, tag: test}");
  }
}
