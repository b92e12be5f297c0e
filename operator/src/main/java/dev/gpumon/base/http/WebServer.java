package dev.gpumon.base.http;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import dev.gpumon.base.Threads;
import dev.gpumon.base.input.BadInputException;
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
 * An HTTP server that no client can hold up. The JDK's gives each request a thread for as long as
 * the client dawdles, so when there are too many, the oldest is cut off.
 */
public final class WebServer implements AutoCloseable {
  private static final int MOST_REQUESTS = 128;

  /** The JDK keeps a buffer of twice the largest write with each connection. */
  private static final int WRITE_BYTES = 4096;

  private final HttpServer server;
  private final Set<Thread> busy = new LinkedHashSet<>();
  private final ExecutorService threads =
      new ThreadPoolExecutor(
          0,
          2 * MOST_REQUESTS,
          5,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          Threads.named("http"));

  public WebServer(InetSocketAddress address, Map<String, HttpHandler> routes) {
    Map.of(
            "maxReqTime",
            10,
            "maxRspTime",
            30,
            "maxIdleConnections",
            32,
            "maxReqHeaderSize",
            16 << 10)
        .forEach(
            (name, value) -> System.setProperty("sun.net.httpserver." + name, value.toString()));
    try {
      server = HttpServer.create(address, 4 * MOST_REQUESTS);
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

  private void serve(Runnable request) {
    synchronized (busy) {
      if (busy.size() >= MOST_REQUESTS) {
        Thread oldest = busy.iterator().next();
        busy.remove(oldest);
        oldest.interrupt();
      }
      busy.add(Thread.currentThread());
    }
    try {
      request.run();
    } finally {
      synchronized (busy) {
        busy.remove(Thread.currentThread());
      }
    }
  }

  public static void send(HttpExchange exchange, int code, String type, InputStream body)
      throws IOException {
    boolean head = exchange.getRequestMethod().equals("HEAD");
    exchange.getResponseHeaders().set("Content-Type", type);
    exchange.sendResponseHeaders(code, head ? -1 : 0);
    byte[] part = new byte[WRITE_BYTES];
    for (int length = head ? -1 : body.read(part); length >= 0; length = body.read(part)) {
      exchange.getResponseBody().write(part, 0, length);
    }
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
