package dev.gpumon.e2e.standin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.Threads;
import dev.gpumon.e2e.harness.Disk;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;

/**
 * An HTTP proxy on loopback for the login me:secret. Every CONNECT leads to one port of loopback.
 */
public final class ConnectProxy implements AutoCloseable {
  private static final String LOGIN =
      "Basic " + Base64.getEncoder().encodeToString("me:secret".getBytes(UTF_8));

  private final ServerSocket socket =
      Disk.get(() -> new ServerSocket(0, 16, InetAddress.getLoopbackAddress()));
  private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("proxy"));
  private final int target;

  public ConnectProxy(int target) {
    this.target = target;
    threads.execute(this::accept);
  }

  public int port() {
    return socket.getLocalPort();
  }

  private void accept() {
    try {
      while (true) {
        Socket caller = socket.accept();
        threads.execute(() -> connect(caller));
      }
    } catch (IOException | RejectedExecutionException e) {
      // It was closed.
    }
  }

  private void connect(Socket caller) {
    try (caller;
        var server = new Socket(InetAddress.getLoopbackAddress(), target)) {
      List<String> request =
          new BufferedReader(new InputStreamReader(caller.getInputStream(), UTF_8))
              .lines()
              .takeWhile(line -> !line.isEmpty())
              .toList();
      boolean known = request.contains("Proxy-Authorization: " + LOGIN);
      caller
          .getOutputStream()
          .write(
              (known
                      ? "HTTP/1.1 200 OK\r\n\r\n"
                      : "HTTP/1.1 407 Login\r\n"
                          + "Proxy-Authenticate: Basic\r\n"
                          + "Connection: close\r\n"
                          + "Content-Length: 0\r\n\r\n")
                  .getBytes(UTF_8));
      if (known) {
        threads.execute(() -> pump(caller, server));
        pump(server, caller);
      }
    } catch (IOException e) {
      // The caller sees the connection end.
    }
  }

  private static void pump(Socket from, Socket to) {
    try (to) {
      from.getInputStream().transferTo(to.getOutputStream());
    } catch (IOException e) {
      // The other direction has ended.
    }
  }

  @Override
  public void close() throws IOException {
    threads.shutdownNow();
    socket.close();
  }
}
