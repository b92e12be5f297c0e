package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.harness.TlsServer;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/**
 * A real vmagent in the forwarder's pod, and a real Prometheus behind a TLS gateway. One story, in
 * order.
 */
class ForwardingTest extends OnRealNode {
  private static final String ODD = "a\"b\\c: {d} %{HEADER_0} $(NODE_NAME) é";
  private static final String TENANT = "tenant, s3cret";

  /** vmagent scrapes the exporter, the agent and itself once a second. */
  private static final int SCRAPES_IN_FIVE_SECONDS = 15;

  private final Set<String> credentials = ConcurrentHashMap.newKeySet();
  private Prometheus receiver;
  private TlsServer gateway;
  private String spec;

  @BeforeAll
  void install() throws Exception {
    receiver = new Prometheus(cluster.programs, "");
    gateway =
        cluster.own(
            new TlsServer(
                cluster.programs,
                address,
                exchange -> {
                  credentials.add(
                      exchange.getRequestHeaders().getFirst("Authorization")
                          + " "
                          + exchange.getRequestHeaders().getFirst("X-Scope-OrgID"));
                  Http.pass(exchange, receiver.address);
                }));
    cluster.kubectl(
        "patch", "node", Hardware.NODE, "--patch=spec: {providerID: 'cloud://zone/vm-123'}");
    chart.install("forwarder.remoteWriteImage=local.test/vmagent:1");
    spec =
        "{forwarding: {interval: 1s, dropUsualLabels: true, dropLabels: [model], addLabels: {team:"
            + " '"
            + ODD
            + "'}, remoteWrite: {url: '"
            + gateway.url
            + "/api/v1/write', caSecretRef: {name: push}, bearerTokenSecretRef: {name: push},"
            + " headers: [{name: X-Scope-OrgID, valueSecretRef: {name: push, key: tenant}}]}}}";
  }

  @Test
  @Order(1)
  void aMissingSecretIsNamedAndTheRestKeepsRunning() {
    probe.spec(spec);
    probe.awaitCondition("ForwardingRolledOut", "False Misconfigured");
    assertThat(probe.condition("ForwardingRolledOut").getMessage())
        .contains("no Secret gpumon/push");
    assertThat(probe.condition("Ready").getStatus()).isEqualTo("True");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
  }

  @Test
  @Order(2)
  void labelsArriveAsSpecifiedAndNoCredentialShows() {
    secret("s3cret-1");
    probe.awaitCondition("ForwardingRolledOut", "True Complete");
    Map<String, String> added =
        Map.of(
            "host",
            Hardware.NODE,
            "vm_id",
            "vm-123",
            "team",
            ODD,
            "k8s_cluster_id",
            cluster.client.namespaces().withName("kube-system").require().getMetadata().getUid());
    for (String metric : List.of("DCGM_FI_DEV_GPU_UTIL", "gpumon_gpu_info")) {
      eventually(
          () ->
              assertThat(receiver.query(metric, Instant.now()))
                  .hasSize(Hardware.GPUS)
                  .allSatisfy(
                      sample ->
                          assertThat(sample.labels())
                              .containsAllEntriesOf(added)
                              .containsKey("UUID")
                              .doesNotContainKeys(
                                  "gpu",
                                  "model",
                                  "modelName",
                                  "Hostname",
                                  "hostname",
                                  "DCGM_FI_DRIVER_VERSION")));
    }
    assertThat(credentials).containsExactly("Bearer s3cret-1 " + TENANT);
    assertThat(
            logs()
                + cluster.kubectl(
                    "get", "configmaps,daemonsets,pods,gpumonitorings,events", "-A", "-o=yaml"))
        .as("logs and objects")
        .matches(text -> text.contains("vmagent") && !text.contains("s3cret"));
    eventually(
        () ->
            assertThat(
                    receiver.query(
                        "vmagent_remotewrite_pending_data_bytes{job=~'.*gpumon.*'} and on(instance)"
                            + " vmagent_remotewrite_requests_total{status_code='2XX'}",
                        Instant.now()))
                .hasSize(1));
  }

  @Test
  @Order(3)
  void neitherAPodNorAUserOfTheNodeGetsAtWhatIsForwarded() throws IOException {
    assertThat(Http.get(forwarder(), "/targets", login())).isPresent();
    assertThat(Http.get(forwarder(), "/targets")).isEmpty();
    Path buffer = Path.of("/var/lib/gpumon/gpumon-buffer");
    assertThat(buffer.resolve("data/vmagent")).isDirectory();
    assertThat(Files.getAttribute(buffer, "unix:uid")).isEqualTo(0);
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(buffer)))
        .isEqualTo("rwx------");
  }

  @Test
  @Order(3)
  void dataGoesOnWhenTheExportersPodIsReplaced() {
    cluster.kubectl(
        "delete", "pods", "-n", GpuOperatorStandIn.NAMESPACE, "-l", "app=nvidia-dcgm-exporter");
    long gone = Instant.now().getEpochSecond() + 1;
    eventually(
        () ->
            assertThat(receiver.query("timestamp(DCGM_FI_DEV_GPU_UTIL) > " + gone, Instant.now()))
                .hasSize(Hardware.GPUS));
  }

  @Test
  @Order(4)
  void aRotatedTokenTakesEffectWithoutARestart() {
    String running = pod("forwarder").getMetadata().getName();
    secret("s3cret-2");
    eventually(
        () -> {
          // The kubelet would take up to a minute to look at the pod again.
          cluster.kubectl(
              "annotate",
              "pod",
              running,
              "-n",
              "gpumon",
              "--overwrite",
              "poke=" + UUID.randomUUID());
          assertThat(credentials).contains("Bearer s3cret-2 " + TENANT);
        });
    throughout(3, () -> assertThat(pod("forwarder").getMetadata().getName()).isEqualTo(running));
  }

  /**
   * vmagent counts its scrapes, and each leaves one sample of up. When it stops, it puts the batch
   * that it was sending at the end of its buffer, so Prometheus refuses that one as out of order.
   */
  @Test
  @Order(5)
  void anOutageWithARestartLosesOneBatchAtMost() {
    double arrivedBefore = arrived(Instant.now());
    receiver.stop();
    eventually(
        () -> assertThat(vmagent().sum("vmagent_remotewrite_pending_data_bytes")).isPositive());
    double scrapesUntilQueueing = scrapes();
    eventually(
        () -> assertThat(scrapes()).isGreaterThan(scrapesUntilQueueing + SCRAPES_IN_FIVE_SECONDS));
    double byFirstPod = arrivedBefore + scrapes() - scrapesUntilQueueing;
    cluster.kubectl("delete", "pods", "-n", "gpumon", "-l", "gpumon.dev/component=forwarder");
    Instant restart = Instant.now();
    eventually(() -> assertThat(scrapes()).isGreaterThan(SCRAPES_IN_FIVE_SECONDS));
    double bySecondPod = scrapes();
    Instant end = Instant.now().plusSeconds(1);
    receiver.start();

    eventually(() -> assertThat(arrived(end)).isGreaterThanOrEqualTo(byFirstPod + bySecondPod));
    assertThat(arrived(restart.plusSeconds(1))).isGreaterThanOrEqualTo(byFirstPod);
    assertThat(vmagent().sum("vmagent_remotewrite_packets_dropped_total")).isLessThanOrEqualTo(1);
  }

  @Test
  @Order(6)
  void aBadUrlLeavesWhatRunsAndBasicAuthReplacesTheToken() {
    String running = pod("forwarder").getMetadata().getName();
    probe.spec(spec.replace("https://", "https://me:s3cret@"));
    probe.awaitCondition("ForwardingRolledOut", "False Misconfigured");
    assertThat(probe.status().toString())
        .contains("credentials go in a Secret")
        .doesNotContain("s3cret");
    assertThat(pod("forwarder").getMetadata().getName()).isEqualTo(running);

    probe.spec(
        spec.replace(
            "bearerTokenSecretRef: {name: push}",
            "basicAuth: {username: me, passwordSecretRef: {name: push, key: token}}"));
    eventually(
        () ->
            assertThat(credentials)
                .contains(
                    "Basic "
                        + Base64.getEncoder().encodeToString("me:s3cret-2".getBytes(UTF_8))
                        + " "
                        + TENANT));
  }

  @Test
  @Order(7)
  void removingForwardingRemovesAllOfIt() {
    probe.spec("{}");
    eventually(
        () ->
            assertThat(chart.leftovers())
                .noneMatch(
                    name ->
                        name.matches("(configmap|daemonset|pod|controllerrevision).*forwarder.*")));
    assertThat(probe.status().toString()).doesNotContain("Forwarding");
    assertThat(probe.refusals()).isEmpty();
  }

  private double arrived(Instant until) {
    return receiver.query("sum(count_over_time(up[1h]))", until).get(0).value();
  }

  private double scrapes() {
    return vmagent().sum("vm_promscrape_scrapes_total", "status_code=200");
  }

  private Scrape vmagent() {
    return Scrape.of(forwarder(), login());
  }

  private String login() {
    return "Basic "
        + Base64.getEncoder().encodeToString(("gpumon:" + probe.token()).getBytes(UTF_8));
  }

  private String forwarder() {
    return pod("forwarder").getStatus().getPodIP() + ":8429";
  }

  private void secret(String token) {
    probe.secret(
        "push", Map.of("token", token + "\n", "tenant", TENANT, "ca.crt", gateway.certificate));
  }
}
