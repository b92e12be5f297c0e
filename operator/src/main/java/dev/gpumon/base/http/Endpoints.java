package dev.gpumon.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.exporter.common.TextFormat;
import io.prometheus.client.hotspot.StandardExports;
import java.io.BufferedWriter;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The HTTP routes of each long-running program: /metrics, /healthz and /readyz. */
public final class Endpoints implements AutoCloseable {
  private final CollectorRegistry metrics;
  private final Lock renderLock = new ReentrantLock(true);
  private final WebServer server;

  public Endpoints(
      InetSocketAddress address,
      CollectorRegistry metrics,
      BooleanSupplier healthy,
      BooleanSupplier ready) {
    this(address, metrics, healthy, ready, Map.of(), null);
  }

  /**
   * Also serves these lists as JSON, by path. If there is a token, every route but the two probes
   * needs it.
   */
  public Endpoints(
      InetSocketAddress address,
      CollectorRegistry metrics,
      BooleanSupplier healthy,
      BooleanSupplier ready,
      Map<String, Supplier<Stream<?>>> lists,
      @Nullable MetricsToken token) {
    this.metrics = metrics;
    addProcessMetrics(metrics);
    Map<String, HttpHandler> routes = new HashMap<>(Map.of("/metrics", this::scrape));
    lists.forEach(
        (path, items) ->
            routes.put(
                path,
                exchange ->
                    send(
                        exchange,
                        "application/json",
                        out -> Documents.JSON.writeValue(out, items.get().iterator()))));
    if (token != null) {
      routes.replaceAll((path, route) -> token.guarding(route));
    }
    routes.put("/healthz", exchange -> answerProbe(exchange, healthy.getAsBoolean()));
    routes.put("/readyz", exchange -> answerProbe(exchange, ready.getAsBoolean()));
    server = new WebServer(address, routes);
  }

  private interface Page {
    void writeTo(Writer out) throws IOException;
  }

  /** The JDK throws while it reads some cgroup layouts. The program then runs without these. */
  private static void addProcessMetrics(CollectorRegistry metrics) {
    try {
      metrics.register(new StandardExports());
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(Endpoints.class).warn("no process_* metrics: {}", Text.cause(e));
    }
  }

  private void scrape(HttpExchange exchange) throws IOException {
    String type = TextFormat.chooseContentType(exchange.getRequestHeaders().getFirst("Accept"));
    Set<String> names =
        Stream.ofNullable(exchange.getRequestURI().getQuery())
            .flatMap(query -> Stream.of(query.split("&", -1)))
            .filter(parameter -> parameter.startsWith("name[]="))
            .map(parameter -> parameter.substring("name[]=".length()))
            .collect(toSet());
    send(
        exchange,
        type,
        out -> TextFormat.writeFormat(type, out, metrics.filteredMetricFamilySamples(names)));
  }

  /** To bound memory, one page is made at a time, and a slow client holds only its gzip form. */
  private void send(HttpExchange exchange, String type, Page page) throws IOException {
    var compressed = new ByteArrayInputStream(compress(page));
    boolean gzip =
        exchange.getRequestHeaders().getOrDefault("Accept-Encoding", List.of()).stream()
            .anyMatch(codings -> codings.contains("gzip"));
    if (gzip) {
      exchange.getResponseHeaders().set("Content-Encoding", "gzip");
    }
    try (InputStream body = gzip ? compressed : new GZIPInputStream(compressed)) {
      WebServer.send(exchange, 200, type, body);
    }
  }

  private byte[] compress(Page page) throws IOException {
    var compressed = new ByteArrayOutputStream();
    try {
      renderLock.lockInterruptibly();
    } catch (InterruptedException e) {
      throw new InterruptedIOException();
    }
    try (var out =
        new BufferedWriter(new OutputStreamWriter(new GZIPOutputStream(compressed), UTF_8))) {
      page.writeTo(out);
    } finally {
      renderLock.unlock();
    }
    return compressed.toByteArray();
  }

  private static void answerProbe(HttpExchange exchange, boolean ok) throws IOException {
    WebServer.sendText(exchange, ok ? 200 : 503, ok ? "ok\n" : "not ok\n");
  }

  @Override
  public void close() {
    server.close();
  }
}
