package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Registry;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A real kubelet pulls every image from a real registry that asks for a password. */
class RegistryTest extends OnRealNode {
  private static final String REGISTRY = "localhost:5000";
  private static final String USER = "site";
  private static final String PASSWORD = "letmein";
  private static final String PASSWORD_BCRYPT =
      "$2b$04$rtgDtmcq/m.FbqEBfpCTL.UMzx9xECGiqlzP2k5XHK1TcvbaSVFSC";

  @BeforeAll
  void startRegistry() {
    Registry.start(cluster.programs, REGISTRY, USER + ":" + PASSWORD_BCRYPT);
    node.push(Chart.IMAGE, REGISTRY + "/gpumon:test", USER + ":" + PASSWORD);
    node.push("local.test/vmagent:1", REGISTRY + "/vmagent:1", USER + ":" + PASSWORD);
  }

  @Test
  void everyPodPullsWithTheChartsSecret() {
    cluster.kubectl("create", "namespace", Chart.NAMESPACE);
    cluster.kubectl("run", "no-secret", "--image=" + REGISTRY + "/gpumon:test");
    awaitEvent("Failed", "default/no-secret", "401 Unauthorized");
    cluster.kubectl("delete", "pod", "no-secret");

    cluster.kubectl(
        "create",
        "secret",
        "docker-registry",
        "mine",
        "--namespace=" + Chart.NAMESPACE,
        "--docker-server=" + REGISTRY,
        "--docker-username=" + USER,
        "--docker-password=" + PASSWORD);
    // With Always, no pod gets by on an image that another has pulled.
    chart.install(
        "image.repository=" + REGISTRY + "/gpumon,image.tag=test,image.pullPolicy=Always",
        "forwarder.remoteWriteImage=" + REGISTRY + "/vmagent:1",
        "imagePullSecrets[0].name=mine");
    probe.secret("slurm", Map.of("token", "none"));
    probe.spec(
        "{forwarding: {remoteWrite: {url: 'http://localhost:1/write'}},"
            + " slurm: {url: 'http://localhost:1', user: monitor, tokenSecretRef: {name: slurm}}}");
    for (String component : List.of("operator", "agent", "forwarder", "slurm")) {
      awaitPull(component, "gpumon:test");
    }
    awaitPull("forwarder", "vmagent:1");
    chart.uninstall();
    awaitPull("uninstall", "gpumon:test");
  }

  private void awaitPull(String component, String image) {
    awaitEvent(
        "Pulled",
        Chart.NAMESPACE + "/gpumon-" + component,
        "Successfully pulled image \"" + REGISTRY + "/" + image);
  }

  /** {@code pod} is the start of "namespace/name". */
  private void awaitEvent(String reason, String pod, String message) {
    eventually(
        () ->
            assertThat(probe.events(reason))
                .filteredOn(
                    event ->
                        (event.getMetadata().getNamespace()
                                + "/"
                                + event.getInvolvedObject().getName())
                            .startsWith(pod))
                .anyMatch(event -> event.getMessage().contains(message)));
  }
}
