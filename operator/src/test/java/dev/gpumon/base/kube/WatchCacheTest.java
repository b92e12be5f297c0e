package dev.gpumon.base.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.gpumon.base.kube.connection.ApiClients;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs against a fake server, which gives answers that a real one will not give on demand. */
class WatchCacheTest {
  private static final String OBJECT =
      "{\"metadata\":{\"name\":\"%s\",\"resourceVersion\":\"2\",\"managedFields\":"
          + "[".repeat(5000)
          + "]".repeat(5000)
          + "},\"data\":\"%s\"}";

  private record Thing(String data) {}

  private final Deque<String> answers = new ConcurrentLinkedDeque<>();
  private HttpServer server;
  private KubernetesClient client;

  /**
   * The server is behind any version that it is asked about. Once its answers run out, a connection
   * stays open and silent.
   */
  @BeforeEach
  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          if (exchange.getRequestURI().getQuery().contains("NotOlderThan")) {
            exchange.sendResponseHeaders(504, -1);
            return;
          }
          String answer = answers.poll();
          exchange.sendResponseHeaders(200, 0);
          if (answer != null) {
            exchange.getResponseBody().write(answer.getBytes(UTF_8));
            exchange.close();
          }
        });
    server.start();
    client =
        ApiClients.connect(
            new ConfigBuilder(Config.empty())
                .withMasterUrl("http://127.0.0.1:" + server.getAddress().getPort())
                .withHttp2Disable(true)
                .build());
  }

  @AfterEach
  void stop() {
    client.close();
    server.stop(0);
  }

  @Test
  void anExpiredWatchListsAgainAndASilentOneIsNoticed() {
    answers.addAll(
        List.of(
            list(OBJECT.formatted("a", "1") + "," + OBJECT.formatted("b", "2")),
            "{\"type\":\"ERROR\",\"object\":{\"code\":410}}",
            list(OBJECT.formatted("b", "2")),
            "{\"type\":\"ADDED\",\"object\":" + OBJECT.formatted("c", "3") + "}"));
    try (var cache = new WatchCache<>(client, query(10), Duration.ofSeconds(1), key -> {})) {
      Awaitility.await()
          .untilAsserted(() -> assertThat(cache.items()).containsExactlyInAnyOrder("2", "3"));
      assertThat(cache.problem()).isNull();

      Awaitility.await().atMost(Duration.ofMinutes(1)).until(() -> cache.problem() != null);
      assertThat(cache.problem()).contains("things", "silent");
    }
  }

  @Test
  void anObjectThatDoesNotBindEndsNeitherTheListNorTheWatch() {
    String odd = "{\"data\":{\"a\":[1]},\"metadata\":{\"name\":\"%s\",\"resourceVersion\":\"2\"}}";
    answers.addAll(
        List.of(
            list(odd.formatted("a") + "," + odd.formatted("b") + "," + OBJECT.formatted("c", "1")),
            event("MODIFIED", odd.formatted("c"))
                + event("DELETED", odd.formatted("b"))
                + event("ADDED", OBJECT.formatted("d", "2"))));
    try (var cache = new WatchCache<>(client, query(10), Duration.ofSeconds(1), key -> {})) {
      Awaitility.await().until(() -> cache.get("d").isPresent());

      assertThat(cache.items())
          .containsExactlyInAnyOrder("a is unreadable", "c is unreadable", "2");
      assertThat(cache.problem()).isNull();
    }
  }

  /** A server that was restored takes a watch from a version that it lacks, and sends nothing. */
  @Test
  void afterAFailedWatchAServerThatIsBehindIsListedAgain() {
    answers.addAll(
        List.of(
            list(OBJECT.formatted("a", "1")),
            "{\"type\":\"ERROR\",\"object\":{\"code\":500}}",
            list(OBJECT.formatted("a", "restored"))));
    try (var cache = new WatchCache<>(client, query(10), Duration.ofSeconds(1), key -> {})) {
      Awaitility.await().untilAsserted(() -> assertThat(cache.items()).containsExactly("restored"));
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 0, more than 1", "10, 20, end-of-input"})
  void aListThatIsTooLongOrCutShortIsNotCurrent(int maxItems, int cut, String error) {
    String whole = list(OBJECT.formatted("a", "1") + "," + OBJECT.formatted("b", "2"));
    answers.add(whole.substring(0, whole.length() - cut));
    try (var cache = new WatchCache<>(client, query(maxItems), Duration.ofSeconds(1), key -> {})) {
      cache.awaitAnswer(Duration.ofMinutes(1));

      assertThat(cache.problem()).contains(error);
    }
  }

  private static ResourceQuery<String> query(int maxItems) {
    return ResourceQuery.of("things", "/things", Thing.class, Thing::data)
        .ifUnreadable(odd -> odd.name() + " is unreadable")
        .atMost(maxItems);
  }

  private static String event(String type, String object) {
    return "{\"type\":\"" + type + "\",\"object\":" + object + "}";
  }

  private static String list(String items) {
    return "{\"metadata\":{\"resourceVersion\":\"1\"},\"items\":[" + items + "]}";
  }
}
