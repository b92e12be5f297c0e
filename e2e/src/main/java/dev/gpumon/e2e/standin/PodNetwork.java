package dev.gpumon.e2e.standin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.Threads;
import dev.gpumon.e2e.harness.Disk;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Stands in for the network between the API server and pods. The server will not proxy to loopback,
 * so a pod gets an address that is kept for documentation, and the server's egress comes here,
 * where that address is only ever mapped to a port of loopback.
 */
public final class PodNetwork implements AutoCloseable {

  private final Map<String, Integer> ports = new ConcurrentHashMap<>();
  private final AtomicInteger last = new AtomicInteger();
  private final ServerSocketChannel socket;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("pod-network"));

  /** For the API server's --egress-selector-config-file. */
  public final Path config;

  public PodNetwork(Path dir) {
    Path file = dir.resolve("egress.sock");
    socket =
        Disk.get(
            () ->
                ServerSocketChannel.open(StandardProtocolFamily.UNIX)
                    .bind(UnixDomainSocketAddress.of(file), 512));
    config =
        Disk.write(
            dir.resolve("egress.yaml"),
            """
            apiVersion: apiserver.k8s.io/v1beta1
            kind: EgressSelectorConfiguration
            egressSelections: [{name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: "%s"}}}}]
            """
                .formatted(file));
    threads.execute(this::accept);
  }

  /** A new pod address, each of whose ports leads to this one of loopback. */
  public String addressFor(int port) {
    String address = "2001:db8::" + Integer.toHexString(last.incrementAndGet());
    ports.put(address, port);
    return address;
  }

  private void accept() {
    try {
      while (true) {
        SocketChannel caller = socket.accept();
        threads.execute(() -> connect(caller));
      }
    } catch (IOException | RejectedExecutionException e) {
      // It was closed.
    }
  }

  private void connect(SocketChannel caller) {
    try (caller) {
      ByteBuffer request = ByteBuffer.allocate(1024);
      caller.read(request);
      Integer port =
          ports.get(
              new String(request.array(), UTF_8).replaceFirst("(?s)CONNECT \\[(.*?)].*", "$1"));
      if (port != null) {
        try (SocketChannel pod =
            SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port))) {
          caller.write(UTF_8.encode("HTTP/1.1 200 OK\r\n\r\n"));
          threads.execute(() -> pump(caller, pod));
          pump(pod, caller);
        }
      }
    } catch (IOException e) {
      // The caller sees the connection end.
    }
  }

  private static void pump(SocketChannel from, SocketChannel to) {
    try (to) {
      for (ByteBuffer buffer = ByteBuffer.allocate(8192); from.read(buffer) >= 0; buffer.clear()) {
        to.write(buffer.flip());
      }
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
