package dev.gpumon.forwarding.forwarder;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.sun.net.httpserver.HttpHandler;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.http.WebServer;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.ByteArrayInputStream;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Serves this node's exporter and agent at fixed addresses, with the node's labels added. It sends
 * nothing anywhere.
 */
public final class Relay implements AutoCloseable {
  private static final Pattern SAMPLE = Pattern.compile("([\\w:]+)(?:\\{(.*)})?( [^}]*)");
  private static final Pattern LABEL = Pattern.compile("(\\w+)=\"((?:[^\"\\\\]++|\\\\.)*+)\"");

  private final NodeLabels node;
  private final Set<String> dropped;
  private final int mostLabels;
  private final @Nullable MetricsToken agentsToken;
  private final HttpClient client =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .connectTimeout(Duration.ofSeconds(2))
          .build();
  private final WebServer server;

  /** {@code sources} gives, by path, the present address of what to serve there. */
  public Relay(
      InetSocketAddress address,
      Map<String, Supplier<Optional<String>>> sources,
      NodeLabels node,
      Set<String> dropped,
      int mostLabels,
      @Nullable MetricsToken agentsToken) {
    this.agentsToken = agentsToken;
    this.node = node;
    this.dropped = dropped;
    this.mostLabels = mostLabels;
    Map<String, HttpHandler> routes = new HashMap<>();
    sources.forEach(
        (name, source) ->
            routes.put(
                "/" + name,
                exchange -> {
                  Optional<String> scrape;
                  // The heap has room for one scrape of each source.
                  synchronized (source) {
                    scrape =
                        source
                            .get()
                            .flatMap(pod -> fetch(name, pod))
                            .map(text -> labelled(name, text));
                  }
                  WebServer.send(
                      exchange,
                      scrape.isPresent() ? 200 : 503,
                      "text/plain; version=0.0.4",
                      new ByteArrayInputStream(scrape.orElse("no pod answers\n").getBytes(UTF_8)));
                }));
    server = new WebServer(address, routes);
  }

  /**
   * The address of the metrics port of a running pod among these, Ready if one is. An agent that
   * cannot write its report is not Ready, and still has metrics.
   */
  public static Optional<String> addressOf(List<Pod> pods) {
    return pods.stream()
        .filter(
            pod ->
                "Running".equals(pod.getStatus().getPhase()) && pod.getStatus().getPodIP() != null)
        .sorted(Comparator.comparing(pod -> !Kube.isReady(pod)))
        .flatMap(
            pod ->
                pod.getSpec().getContainers().stream()
                    .flatMap(container -> container.getPorts().stream())
                    .filter(port -> "metrics".equals(port.getName()))
                    .map(
                        port ->
                            pod.getStatus().getPodIP().replaceFirst(".*:.*", "[$0]")
                                + ":"
                                + port.getContainerPort()))
        .findFirst();
  }

  private Optional<String> fetch(String source, String address) {
    var request = HttpRequest.newBuilder(URI.create("http://" + address + "/metrics"));
    if (agentsToken != null && source.equals("agent")) {
      agentsToken.value().ifPresent(token -> request.header("Authorization", "Bearer " + token));
    }
    CompletableFuture<HttpResponse<String>> call =
        client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString());
    try {
      return call.copy()
          .orTimeout(4, TimeUnit.SECONDS)
          .handle(
              (response, failure) ->
                  failure == null && response.statusCode() == 200
                      ? Optional.of(response.body())
                      : Optional.<String>empty())
          .join();
    } finally {
      // Only this closes the connection to a source that hangs.
      call.cancel(true);
    }
  }

  /**
   * A series that the service would refuse is left out and counted, so that it does not take the
   * rest with it.
   */
  private String labelled(String source, String scrape) {
    String added =
        node.labels().entrySet().stream()
            .map(label -> label.getKey() + "=\"" + label.getValue() + "\"")
            .collect(joining(","));
    var out = new StringBuilder();
    int omitted = 0;
    for (String line : scrape.lines().toList()) {
      Matcher sample = SAMPLE.matcher(line);
      if (!sample.matches()) {
        out.append(line).append('\n');
        continue;
      }
      List<MatchResult> labels =
          LABEL
              .matcher(requireNonNullElse(sample.group(2), ""))
              .results()
              .filter(label -> !label.group(2).isEmpty())
              .toList();
      List<MatchResult> sent =
          labels.stream().filter(label -> !dropped.contains(label.group(1))).toList();
      if (sent.size() + node.labels().size() > mostLabels
          || sent.stream()
              .anyMatch(
                  label ->
                      label.group(1).length() > 32
                          || label.group(1).equals("name")
                          || !label.group(2).matches("[ -~]*"))) {
        omitted++;
      } else {
        out.append(sample.group(1))
            .append(
                Stream.concat(Stream.of(added), labels.stream().map(MatchResult::group))
                    .collect(joining(",", "{", "}")))
            .append(sample.group(3))
            .append('\n');
      }
    }
    return out
        + "# TYPE gpumon_forwarder_omitted_series gauge\ngpumon_forwarder_omitted_series{"
        + added
        + ",source=\""
        + source
        + "\"} "
        + omitted
        + "\n";
  }

  int port() {
    return server.port();
  }

  @Override
  public void close() {
    server.close();
  }
}
