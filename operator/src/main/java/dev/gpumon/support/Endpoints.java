package dev.gpumon.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.exporter.HTTPServer.HTTPMetricHandler;
import io.prometheus.client.hotspot.StandardExports;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import org.slf4j.LoggerFactory;

/** Serves /metrics, /healthz and /readyz. */
public final class Endpoints implements AutoCloseable {
  private final HttpServer server;
  private final ExecutorService workers = Executors.newFixedThreadPool(3, Threads.named("http"));

  public Endpoints(
      InetSocketAddress address,
      CollectorRegistry metrics,
      BooleanSupplier healthy,
      BooleanSupplier ready) {
    // Without these, a few stalled clients would hold every worker and fail the probes.
    System.setProperty("sun.net.httpserver.maxReqTime", "10");
    System.setProperty("sun.net.httpserver.maxRspTime", "30");
    try {
      server = HttpServer.create(address, 0);
    } catch (IOException e) {
      throw new BadInputException(
          "cannot listen on "
              + address.getHostString()
              + ":"
              + address.getPort()
              + ": "
              + e.getMessage(),
          e);
    }
    addProcessFigures(metrics);
    server.createContext("/metrics", new HTTPMetricHandler(metrics));
    server.createContext("/healthz", exchange -> answer(exchange, healthy.getAsBoolean()));
    server.createContext("/readyz", exchange -> answer(exchange, ready.getAsBoolean()));
    server.setExecutor(workers);
    server.start();
  }

  /**
   * The JDK throws while reading some cgroup layouts, and these figures are not worth dying for.
   */
  private static void addProcessFigures(CollectorRegistry metrics) {
    try {
      metrics.register(new StandardExports());
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(Endpoints.class).warn("no process_* metrics: {}", Text.cause(e));
    }
  }

  private static void answer(HttpExchange exchange, boolean ok) throws IOException {
    try (exchange) {
      byte[] body = (ok ? "ok\n" : "not ok\n").getBytes(UTF_8);
      exchange.sendResponseHeaders(ok ? 200 : 503, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  @Override
  public void close() {
    server.stop(0);
    workers.shutdownNow();
  }
}
