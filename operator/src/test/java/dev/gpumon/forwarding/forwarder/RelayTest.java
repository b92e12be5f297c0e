package dev.gpumon.forwarding.forwarder;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.forwarding.forwarder.MetricsPods.Pod;
import dev.gpumon.testing.Scene;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RelayTest {
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  @Test
  void itLabelsSeriesCountsThoseTheServiceWouldRefuseAndFollowsThePod() throws Exception {
    HttpServer pod = HttpServer.create(ANY_PORT, 0);
    pod.createContext(
        "/metrics",
        exchange -> {
          exchange.sendResponseHeaders(200, 0);
          exchange
              .getResponseBody()
              .write(
                  "# TYPE a gauge\na 1\nb{UUID=\"x} \\\"y\",gpu=\"0\",pod=\"\"} 2\nmany{a=\"1\",b=\"2\"} 3\nforeign{a=\"é\"} 4\n"
                      .getBytes(UTF_8));
          exchange.close();
        });
    pod.start();
    var address = new AtomicReference<>(Optional.<String>empty());
    NodeLabels node =
        NodeLabels.of(
            new NodeBuilder()
                .withNewMetadata()
                .withName("n")
                .endMetadata()
                .withNewSpec()
                .withProviderID("aws:///zone/i-1")
                .endSpec()
                .build());
    try (var relay =
        new Relay(
            ANY_PORT,
            Map.of("exporter", address::get),
            new Relabeler(node, Set.of("gpu"), 3),
            null)) {
      URL url = URI.create("http://127.0.0.1:" + relay.port() + "/exporter").toURL();
      assertThatThrownBy(url::openStream).hasMessageContaining("503");
      address.set(Optional.of("127.0.0.1:" + pod.getAddress().getPort()));
      assertThat(url.openStream())
          .asString(UTF_8)
          .isEqualTo(
              """
              # TYPE a gauge
              a{host="n",vm_id="i-1"} 1
              b{host="n",vm_id="i-1",UUID="x} \\"y",gpu="0"} 2
              # TYPE gpumon_forwarder_omitted_series gauge
              gpumon_forwarder_omitted_series{host="n",vm_id="i-1",source="exporter"} 2
              """);
    } finally {
      pod.stop(0);
    }
  }

  @Test
  void aLineThatDoesNotParseIsLeftOutAndCounted() {
    var relabeler = new Relabeler(new NodeLabels(Map.of("host", "n")), Set.of(), 3);
    assertThat(relabeler.rewrite("exporter", "a ERROR - FAILED\nb{x=\"1\",} 2.0 1700000000\n"))
        .isEqualTo(
            """
            b{host="n",x="1"} 2.0 1700000000
            # TYPE gpumon_forwarder_omitted_series gauge
            gpumon_forwarder_omitted_series{host="n",source="exporter"} 1
            """);
  }

  @Test
  void aReadyPodIsPreferredToOneThatOnlyRuns() {
    Pod unready = pod("Running", "10.0.0.1", "False");
    Pod ended = pod("Failed", "10.0.0.2", "False");
    assertThat(MetricsPods.bestAddress(List.of(unready, pod("Running", "fd00::3", "True"))))
        .contains("[fd00::3]:9402");
    assertThat(MetricsPods.bestAddress(List.of(ended, unready))).contains("10.0.0.1:9402");
  }

  private static Pod pod(String phase, String address, String ready) {
    return ApiJson.bind(
        Scene.yaml(
            """
            metadata: {}
            spec: {containers: [{ports: [{name: metrics, containerPort: 9402}]}]}
            status: {phase: %s, podIP: '%s', conditions: [{type: Ready, status: '%s'}]}
            """
                .formatted(phase, address, ready)),
        Pod.class);
  }

  @Test
  void theAgentGetsTheTokenAndTheConnectionToOneThatHangsIsClosed(@TempDir Path dir)
      throws IOException {
    try (var source = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        var relay =
            new Relay(
                ANY_PORT,
                Map.of("agent", () -> Optional.of("127.0.0.1:" + source.getLocalPort())),
                new Relabeler(new NodeLabels(Map.of("host", "n")), Set.of(), 3),
                new MetricsToken(Files.writeString(dir.resolve("token"), "s3cret\n")))) {
      URL url = URI.create("http://127.0.0.1:" + relay.port() + "/agent").toURL();
      assertThatThrownBy(url::openStream).hasMessageContaining("503");
      try (Socket left = source.accept()) {
        left.setSoTimeout(30_000);
        assertThat(left.getInputStream())
            .asString(UTF_8)
            .startsWith("GET /metrics")
            .contains("Authorization: Bearer s3cret\r\n");
      }
    }
  }
}
