package dev.gpumon.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import dev.gpumon.base.Threads;
import dev.gpumon.base.input.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * An HTTP server that slow clients cannot block. The JDK's server gives each request a thread for
 * as long as the client takes. So when there are too many requests, this one cuts off the oldest.
 */
public final class WebServer implements AutoCloseable {
  private static final int MAX_REQUESTS = 128;

  /** Writes are small, because the JDK keeps a buffer of twice the largest for each connection. */
  private static final int WRITE_BYTES = 4096;

  private final HttpServer server;
  private final Set<Thread> busyOldestFirst = new LinkedHashSet<>();
  private final ExecutorService threads =
      new ThreadPoolExecutor(
          0,
          2 * MAX_REQUESTS,
          5,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          Threads.named("http"));

  public WebServer(InetSocketAddress address, Map<String, HttpHandler> routes) {
    setJdkLimits();
    try {
      server = HttpServer.create(address, 4 * MAX_REQUESTS);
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
    routes.forEach(
        (path, handler) ->
            server.createContext(
                path,
                exchange -> {
                  try (exchange) {
                    handler.handle(exchange);
                  }
                }));
    server.setExecutor(request -> threads.execute(() -> serve(request)));
    server.start();
  }

  /** The JDK's server takes its limits only from system properties. Times are in seconds. */
  private static void setJdkLimits() {
    System.setProperty("sun.net.httpserver.maxReqTime", "10");
    System.setProperty("sun.net.httpserver.maxRspTime", "30");
    System.setProperty("sun.net.httpserver.maxIdleConnections", "32");
    System.setProperty("sun.net.httpserver.maxReqHeaderSize", String.valueOf(16 << 10));
  }

  private void serve(Runnable request) {
    synchronized (busyOldestFirst) {
      if (busyOldestFirst.size() >= MAX_REQUESTS) {
        Thread oldest = busyOldestFirst.iterator().next();
        busyOldestFirst.remove(oldest);
        oldest.interrupt();
      }
      busyOldestFirst.add(Thread.currentThread());
    }
    try {
      request.run();
    } finally {
      synchronized (busyOldestFirst) {
        busyOldestFirst.remove(Thread.currentThread());
      }
    }
  }

  public static void send(HttpExchange exchange, int code, String type, InputStream body)
      throws IOException {
    boolean head = exchange.getRequestMethod().equals("HEAD");
    exchange.getResponseHeaders().set("Content-Type", type);
    exchange.sendResponseHeaders(code, head ? -1 : 0);
    if (head) {
      return;
    }
    byte[] part = new byte[WRITE_BYTES];
    for (int length = body.read(part); length >= 0; length = body.read(part)) {
      exchange.getResponseBody().write(part, 0, length);
    }
  }

  static void sendText(HttpExchange exchange, int code, String text) throws IOException {
    send(exchange, code, "text/plain", new ByteArrayInputStream(text.getBytes(UTF_8)));
  }

  public int port() {
    return server.getAddress().getPort();
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
