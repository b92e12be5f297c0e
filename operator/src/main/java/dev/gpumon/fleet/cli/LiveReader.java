package dev.gpumon.fleet.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.fleet.LiveFigures;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpResponse;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Base64;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import picocli.CommandLine.Option;

/**
 * Asks agents for their {@link LiveFigures} through the API server's proxy, for {@code top} and
 * {@code ps}. An agent that does not answer costs only its own figures. This is a picocli mixin,
 * and brings the option {@code --timeout}.
 */
public final class LiveReader {

  /** An API server allows 100 requests at once on one connection. */
  private static final int MAX_PARALLEL_REQUESTS = 48;

  private record Secret(Map<String, String> data) {}

  /**
   * What the agents answered.
   *
   * @param gaps why some nodes' figures are missing
   */
  public record Answers<T>(Map<String, List<T>> byNode, List<String> gaps) {

    static <T> Answers<T> none() {
      return new Answers<>(Map.of(), List.of());
    }

    public List<T> of(String node) {
      return byNode.getOrDefault(node, List.of());
    }
  }

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description =
          "How long to wait for the agents' live figures (default: 2s). With 0s, none is asked.")
  public String timeout = "2s";

  /** Whether the user wants no agent to be asked. */
  public boolean isTurnedOff() {
    return parsedTimeout().isZero();
  }

  private Duration parsedTimeout() {
    return Durations.parse("--timeout", timeout, "0s", "10m");
  }

  /**
   * Asks the agents of these nodes, which must each have a report in the view.
   *
   * @param path the agent's page, one of those in {@link LiveFigures}
   */
  public <T> Answers<T> read(
      KubernetesClient client,
      ClusterView view,
      Collection<String> nodes,
      String path,
      Class<T[]> type) {
    if (isTurnedOff() || nodes.isEmpty()) {
      return Answers.none();
    }
    String namespace = requireNonNullElse(view.resource().namespace(), "gpumon");
    Map<String, String> urls = new LinkedHashMap<>();
    for (String node : nodes) {
      String pod = requireNonNull(view.reports().get(node)).agentPod();
      urls.put(node, ApiPaths.url(client, proxyPath(namespace, pod) + path));
    }
    Map<String, CompletableFuture<HttpResponse<byte[]>>> requests =
        askAll(client.getHttpClient(), readToken(client, namespace), urls);

    Map<String, HttpResponse<byte[]>> responses = new HashMap<>();
    requests.forEach(
        (node, request) ->
            takeOrCancel(request).ifPresent(response -> responses.put(node, response)));
    if (responses.values().stream().anyMatch(LiveReader::isRefusal)) {
      return new Answers<>(
          Map.of(),
          List.of("no live figures: you need the Role gpumon-live in namespace " + namespace));
    }
    Map<String, List<T>> byNode = new HashMap<>();
    responses.forEach(
        (node, response) -> parse(response, type).ifPresent(items -> byNode.put(node, items)));
    List<String> unanswered = nodes.stream().filter(node -> !byNode.containsKey(node)).toList();
    return new Answers<>(byNode, gaps(unanswered, requests.size() == urls.size()));
  }

  private static String proxyPath(String namespace, String pod) {
    return "%s/%s:%s/proxy"
        .formatted(
            ApiPaths.core(namespace, "pods"), URLEncoder.encode(pod, UTF_8), LiveFigures.PORT);
  }

  /**
   * Empty if there is no token or the user may not read it. An agent that needs one then refuses.
   */
  private static String readToken(KubernetesClient client, String namespace) {
    String path = ApiPaths.core(namespace, "secrets") + "/" + MetricsToken.SECRET;
    try {
      String encoded =
          ApiStream.get(client, path, Secret.class)
              .map(secret -> secret.data().get(MetricsToken.KEY))
              .orElse("");
      return new String(Base64.getDecoder().decode(encoded), UTF_8).strip();
    } catch (KubernetesClientException e) {
      return "";
    }
  }

  /**
   * Sends a request for each node, and returns when all are answered or the time is up. It sends no
   * more after the first refusal, so some nodes may have no request.
   */
  private Map<String, CompletableFuture<HttpResponse<byte[]>>> askAll(
      HttpClient http, String token, Map<String, String> urlsByNode) {
    Duration limit = parsedTimeout();
    long deadline = System.nanoTime() + limit.toNanos();
    var slots = new Semaphore(MAX_PARALLEL_REQUESTS);
    var refused = new AtomicBoolean();
    Map<String, CompletableFuture<HttpResponse<byte[]>>> requests = new HashMap<>();
    try {
      for (Map.Entry<String, String> each : urlsByNode.entrySet()) {
        long nanosLeft = deadline - System.nanoTime();
        if (refused.get() || nanosLeft < 0 || !slots.tryAcquire(nanosLeft, TimeUnit.NANOSECONDS)) {
          break;
        }
        var request = send(http, each.getValue(), token, limit);
        requests.put(each.getKey(), request);
        var unused =
            request.whenComplete(
                (response, failure) -> {
                  if (response != null && isRefusal(response)) {
                    refused.set(true);
                  }
                  slots.release();
                });
      }
      // All slots are free again when every request has ended.
      var unused =
          slots.tryAcquire(
              MAX_PARALLEL_REQUESTS, deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return requests;
  }

  private static CompletableFuture<HttpResponse<byte[]>> send(
      HttpClient http, String url, String token, Duration limit) {
    return http.sendAsync(
        http.newHttpRequestBuilder()
            .uri(url)
            .header(MetricsToken.HEADER, token)
            // Cancelling the future does not end the request, so it needs its own timeout.
            .timeout(limit.toMillis(), TimeUnit.MILLISECONDS)
            .build(),
        byte[].class);
  }

  /** Empty if the request has failed or is still running. */
  private static <T> Optional<T> takeOrCancel(CompletableFuture<T> request) {
    return request.cancel(true) || request.isCompletedExceptionally()
        ? Optional.empty()
        : Optional.of(request.join());
  }

  /** The refusal may come from the API server or from an agent. */
  private static boolean isRefusal(HttpResponse<?> response) {
    return response.code() == 403 || response.code() == 401;
  }

  private static <T> Optional<List<T>> parse(HttpResponse<byte[]> response, Class<T[]> type) {
    if (!response.isSuccessful()) {
      return Optional.empty();
    }
    try {
      JsonNode body = Documents.JSON.readTree(new String(response.body(), UTF_8));
      return Optional.ofNullable(Documents.bindKnown("the answer", body, type)).map(List::of);
    } catch (IOException | BadInputException e) {
      return Optional.empty();
    }
  }

  private List<String> gaps(List<String> unanswered, boolean allWereAsked) {
    if (unanswered.isEmpty()) {
      return List.of();
    }
    String advice = allWereAsked ? "" : "; raise --timeout, or narrow it with -n or --node";
    return List.of(
        "no live figures came within " + timeout + " from " + Text.some(unanswered) + advice);
  }
}
