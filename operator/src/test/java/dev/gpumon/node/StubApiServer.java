package dev.gpumon.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.connection.ApiClients;
import dev.gpumon.testing.Scene;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.function.Function;

/**
 * An API server on loopback whose answers a test computes. A watch stays open and sends nothing.
 */
public final class StubApiServer implements AutoCloseable {
  /** {@code body} is a missing node for a request that has none. */
  public record Request(String method, String path, JsonNode body) {}

  public final KubernetesClient client;
  private final HttpServer server;

  /** {@code answers} returns null for an object that does not exist. */
  public StubApiServer(Function<Request, JsonNode> answers) throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", exchange -> answer(exchange, answers));
    server.start();
    client =
        ApiClients.connect(
            new ConfigBuilder(Config.empty())
                .withMasterUrl("http://127.0.0.1:" + server.getAddress().getPort())
                .withRequestRetryBackoffLimit(0)
                .build());
  }

  private static void answer(HttpExchange exchange, Function<Request, JsonNode> answers)
      throws IOException {
    URI uri = exchange.getRequestURI();
    if (uri.toString().contains("watch=true")) {
      exchange.sendResponseHeaders(200, 0);
      return;
    }
    JsonNode answer =
        answers.apply(
            new Request(
                exchange.getRequestMethod(),
                uri.getPath(),
                Documents.JSON.readTree(exchange.getRequestBody().readAllBytes())));
    exchange.sendResponseHeaders(answer == null ? 404 : 200, 0);
    exchange.getResponseBody().write((answer == null ? "{}" : answer.toString()).getBytes(UTF_8));
    exchange.close();
  }

  /** A list of these objects, each in YAML. */
  public static JsonNode list(String... items) {
    return Scene.yaml(
        "{metadata: {resourceVersion: '1'}, items: [" + String.join(", ", items) + "]}");
  }

  @Override
  public void close() {
    client.close();
    server.stop(0);
  }
}
