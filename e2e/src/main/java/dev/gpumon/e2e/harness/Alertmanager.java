package dev.gpumon.e2e.harness;

import static java.util.stream.Collectors.toMap;

import com.sun.net.httpserver.HttpServer;
import dev.gpumon.base.input.Documents;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** A real Alertmanager on loopback, and a webhook that keeps what it sends. For the node tier. */
public final class Alertmanager implements AutoCloseable {
  public final String address = "127.0.0.1:" + Programs.freePort();
  private final HttpServer webhook =
      Disk.get(
          () -> HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0));
  private final List<Map<String, String>> received = new CopyOnWriteArrayList<>();

  public Alertmanager(Programs programs) {
    webhook.createContext(
        "/",
        exchange -> {
          try (exchange) {
            Documents.JSON
                .readTree(exchange.getRequestBody())
                .path("alerts")
                .forEach(
                    alert ->
                        received.add(
                            alert
                                .path("labels")
                                .propertyStream()
                                .collect(
                                    toMap(Map.Entry::getKey, label -> label.getValue().asText()))));
            exchange.sendResponseHeaders(200, -1);
          }
        });
    webhook.start();
    Path config =
        Disk.write(
            programs.dir().resolve("alertmanager.yaml"),
            "route: {receiver: hook, group_by: ['...'], group_wait: 0s}\n"
                + "receivers: [{name: hook, webhook_configs: [{url: 'http://127.0.0.1:"
                + webhook.getAddress().getPort()
                + "/'}]}]");
    // Debian's build wants its templates in /usr/share.
    Path unpacked =
        Disk.get(() -> Path.of(Programs.tool("alertmanager")).toRealPath()).resolveSibling("../..");
    programs.start(
        "alertmanager",
        Programs.concat(
            Files.exists(unpacked.resolve(".complete"))
                ? List.of("e2e/node/with", unpacked.toString())
                : List.of(),
            List.of(
                Programs.tool("alertmanager"),
                "--config.file=" + config,
                "--web.listen-address=" + address,
                "--cluster.listen-address=",
                "--storage.path=" + programs.dir().resolve("alertmanager"))));
  }

  /** The labels of each alert so far. */
  public List<Map<String, String>> received() {
    return received;
  }

  @Override
  public void close() {
    webhook.stop(0);
  }
}
