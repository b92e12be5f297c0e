package dev.gpumon.forwarding.forwarder;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.http.WebServer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A small proxy in the forwarder's pod. The Unified Agent can scrape only fixed addresses, but the
 * addresses of pods change. So the relay serves this node's exporter at /exporter and its agent at
 * /agent. It sends nothing out of the node.
 */
public final class Relay implements AutoCloseable {
  /** The names of the two sources, which are also their paths. */
  public static final String AGENT = "agent";

  public static final String EXPORTER = "exporter";

  private static final Duration SCRAPE_TIMEOUT = Duration.ofSeconds(4);

  private final Relabeler relabeler;
  private final @Nullable MetricsToken agentToken;
  private final HttpClient client =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .connectTimeout(Duration.ofSeconds(2))
          .build();
  private final WebServer server;

  /**
   * Starts to serve.
   *
   * @param sources for each source's name, the current address of its pod
   * @param agentToken the token that the agent asks for, if any. The exporter never gets it.
   */
  public Relay(
      InetSocketAddress address,
      Map<String, Supplier<Optional<String>>> sources,
      Relabeler relabeler,
      @Nullable MetricsToken agentToken) {
    this.relabeler = relabeler;
    this.agentToken = agentToken;
    Map<String, HttpHandler> routes = new HashMap<>();
    sources.forEach(
        (source, podAddress) ->
            routes.put("/" + source, exchange -> serve(exchange, source, podAddress)));
    server = new WebServer(address, routes);
  }

  private void serve(HttpExchange exchange, String source, Supplier<Optional<String>> podAddress)
      throws IOException {
    Optional<String> scrape;
    // The heap has room for only one scrape of each source at a time.
    synchronized (podAddress) {
      scrape =
          podAddress
              .get()
              .flatMap(address -> fetch(source, address))
              .map(text -> relabeler.rewrite(source, text));
    }
    WebServer.send(
        exchange,
        scrape.isPresent() ? 200 : 503,
        "text/plain; version=0.0.4",
        new ByteArrayInputStream(scrape.orElse("no pod answers\n").getBytes(UTF_8)));
  }

  /** Returns empty if the pod does not answer with 200 in time. */
  private Optional<String> fetch(String source, String address) {
    var request = HttpRequest.newBuilder(URI.create("http://" + address + "/metrics"));
    if (agentToken != null && source.equals(AGENT)) {
      agentToken.value().ifPresent(token -> request.header("Authorization", "Bearer " + token));
    }
    CompletableFuture<HttpResponse<String>> call =
        client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString());
    try {
      // The timeout goes on a copy. The call itself must stay unfinished, to be cancelled below.
      return call.copy()
          .orTimeout(SCRAPE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
          .handle(
              (response, failure) ->
                  failure == null && response.statusCode() == 200
                      ? Optional.of(response.body())
                      : Optional.<String>empty())
          .join();
    } finally {
      // Nothing else closes the connection to a pod that hangs.
      call.cancel(true);
    }
  }

  int port() {
    return server.port();
  }

  @Override
  public void close() {
    server.close();
  }
}
