package dev.gpumon.base.kube.connection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.testing.Reports;
import dev.gpumon.testing.Scene;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.AsyncBody;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ApiHttpTest {
  private final CompletableFuture<Void> goOn = new CompletableFuture<>();
  private HttpServer server;
  private KubernetesClient client;

  @BeforeEach
  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/silent", exchange -> {});
    server.createContext(
        "/slow",
        exchange -> {
          exchange.sendResponseHeaders(200, 0);
          exchange.getResponseBody().flush();
          var unused = goOn.thenRun(exchange::close);
        });
    server.createContext(
        "/cut",
        exchange -> {
          exchange.sendResponseHeaders(200, 1000);
          exchange.getResponseBody().write("{\"items\": []}".getBytes(UTF_8));
          exchange.getResponseBody().flush();
          exchange.close();
        });
    server.start();
    client = connect(server.getAddress().getPort());
  }

  @AfterEach
  void stop() {
    client.close();
    server.stop(0);
  }

  @Test
  void anAnswerThatHasBegunOutlastsTheTimeoutThatEndsASilentOne() {
    AsyncBody slow = ask("slow").body();
    slow.consume();

    assertThatThrownBy(() -> ask("silent")).hasRootCauseMessage("the request timed out");

    goOn.complete(null);
    assertThat(slow.done()).succeedsWithin(30, TimeUnit.SECONDS);
  }

  @Test
  void aListWhoseConnectionBreaksIsNotTakenForWhole() {
    var nodes = ResourceQuery.of("the nodes", "/cut", Object.class);

    assertThatThrownBy(() -> nodes.list(client))
        .isInstanceOf(KubernetesClientException.class)
        .hasMessageContaining("broke");
  }

  /** Else top -w would gain a thread and a stream at each turn. */
  @Test
  void aRequestToAnAgentThatHangsIsGivenUp() throws IOException {
    var live = new LiveReader();
    live.timeout = "1s";
    var view =
        new ClusterView(
            new StoredGpuMonitoring(Scene.yaml("{}")),
            new Fleet(List.of(), 0),
            Map.of("n1", Reports.of(List.of(), List.of(), List.of())),
            Map.of());
    try (var hung = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        KubernetesClient asking = connect(hung.getLocalPort())) {
      var noSecret = CompletableFuture.runAsync(() -> answerNotFound(hung));
      assertThat(live.read(asking, view, List.of("n1"), "/holders", String[].class).gaps())
          .hasSize(1);

      noSecret.join();
      try (Socket request = hung.accept()) {
        request.setSoTimeout(10_000);
        assertThat(new String(request.getInputStream().readAllBytes(), UTF_8))
            .contains("/proxy/holders");
      }
    }
  }

  private static void answerNotFound(ServerSocket server) {
    try (Socket request = server.accept()) {
      request
          .getOutputStream()
          .write(
              "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                  .getBytes(UTF_8));
      request.getInputStream().readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static KubernetesClient connect(int port) {
    Config config =
        new ConfigBuilder(Config.empty())
            .withMasterUrl("http://127.0.0.1:" + port)
            .withRequestRetryBackoffLimit(0)
            .build();
    return new KubernetesClientBuilder()
        .withHttpClientFactory(new ApiHttp(config, null))
        .withConfig(config)
        .build();
  }

  private HttpResponse<AsyncBody> ask(String path) {
    HttpClient http = client.getHttpClient();
    return http.consumeBytes(
            http.newHttpRequestBuilder()
                .uri(client.getMasterUrl() + path)
                .timeout(2, TimeUnit.SECONDS)
                .build(),
            (buffers, body) -> body.consume())
        .join();
  }
}
