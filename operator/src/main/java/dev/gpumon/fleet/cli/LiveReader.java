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
import dev.gpumon.base.kube.Kube;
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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.UnaryOperator;
import picocli.CommandLine.Option;

/** Asks agents for their {@link LiveFigures}. One that does not answer costs only its own. */
public final class LiveReader {

  /** An API server allows a connection 100 requests at once. */
  private static final int AT_ONCE = 48;

  /** By node, and why some are missing. */
  public record Answers<T>(Map<String, List<T>> byNode, List<String> gaps) {

    public static <T> Answers<T> none() {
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

  public Duration patience() {
    return Durations.parse("--timeout", timeout, "0s", "10m");
  }

  public <T> Answers<T> read(
      KubernetesClient client,
      ClusterView view,
      Collection<String> nodes,
      String path,
      Class<T[]> type) {
    if (patience().isZero() || nodes.isEmpty()) {
      return Answers.none();
    }
    String namespace = requireNonNullElse(view.resource().namespace(), "gpumon");
    Map<String, CompletableFuture<HttpResponse<byte[]>>> asked =
        ask(
            client,
            token(client, namespace),
            nodes,
            node ->
                Kube.path(namespace, "pods")
                    + "/"
                    + URLEncoder.encode(requireNonNull(view.reports().get(node)).agentPod(), UTF_8)
                    + ":"
                    + LiveFigures.PORT
                    + "/proxy"
                    + path);
    Map<String, List<T>> answers = new HashMap<>();
    for (Map.Entry<String, CompletableFuture<HttpResponse<byte[]>>> each : asked.entrySet()) {
      HttpResponse<byte[]> response =
          each.getValue().cancel(true) || each.getValue().isCompletedExceptionally()
              ? null
              : each.getValue().join();
      if (response != null && isRefusal(response)) {
        return new Answers<>(
            Map.of(),
            List.of("no live figures: they take the Role gpumon-live in namespace " + namespace));
      }
      if (response != null && response.isSuccessful()) {
        parse(response.body(), type).ifPresent(items -> answers.put(each.getKey(), items));
      }
    }
    List<String> silent = nodes.stream().filter(node -> !answers.containsKey(node)).toList();
    return new Answers<>(
        answers,
        silent.isEmpty()
            ? List.of()
            : List.of(
                "no live figures came within "
                    + timeout
                    + " from "
                    + Text.some(silent)
                    + (asked.size() < nodes.size()
                        ? "; raise --timeout, or narrow it with -n or --node"
                        : "")));
  }

  /** Empty if there is none, or it may not be read. An agent that wants one then says so. */
  private static Optional<String> token(KubernetesClient client, String namespace) {
    try {
      return Optional.ofNullable(
              client.raw(Kube.path(namespace, "secrets") + "/" + MetricsToken.SECRET))
          .map(
              secret ->
                  Kube.SERIALIZATION
                      .unmarshal(secret, JsonNode.class)
                      .path("data")
                      .path(MetricsToken.KEY)
                      .asText())
          .map(encoded -> new String(Base64.getDecoder().decode(encoded), UTF_8).strip());
    } catch (KubernetesClientException e) {
      return Optional.empty();
    }
  }

  /** By the API server, or by an agent. */
  private static boolean isRefusal(HttpResponse<?> response) {
    return response.code() == 403 || response.code() == 401;
  }

  /** Returns once all have answered, or the time is up. */
  private Map<String, CompletableFuture<HttpResponse<byte[]>>> ask(
      KubernetesClient client,
      Optional<String> token,
      Collection<String> nodes,
      UnaryOperator<String> pathOf) {
    Duration patience = patience();
    long deadline = System.nanoTime() + patience.toNanos();
    var slots = new Semaphore(AT_ONCE);
    var refused = new AtomicBoolean();
    HttpClient http = client.getHttpClient();
    Map<String, CompletableFuture<HttpResponse<byte[]>>> asked = new HashMap<>();
    try {
      for (String node : nodes) {
        if (refused.get()
            || System.nanoTime() - deadline > 0
            || !slots.tryAcquire(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
          break;
        }
        var answer =
            http.sendAsync(
                http.newHttpRequestBuilder()
                    .uri(Kube.url(client, pathOf.apply(node)))
                    .header(MetricsToken.HEADER, token.orElse(""))
                    // Cancelling its answer does not end a request.
                    .timeout(patience.toMillis(), TimeUnit.MILLISECONDS)
                    .build(),
                byte[].class);
        asked.put(node, answer);
        var unused =
            answer.whenComplete(
                (response, failure) -> {
                  refused.compareAndSet(false, response != null && isRefusal(response));
                  slots.release();
                });
      }
      var unused = slots.tryAcquire(AT_ONCE, deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return asked;
  }

  private static <T> Optional<List<T>> parse(byte[] body, Class<T[]> type) {
    try {
      return Optional.ofNullable(
              Documents.bindKnown(
                  "the answer", Documents.JSON.readTree(new String(body, UTF_8)), type))
          .map(List::of);
    } catch (IOException | BadInputException e) {
      return Optional.empty();
    }
  }
}
