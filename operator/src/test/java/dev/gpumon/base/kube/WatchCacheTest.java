package dev.gpumon.base.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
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

/** Against a server that gives what a real one will not on demand. */
class WatchCacheTest {
  private static final String OBJECT =
      "{\"metadata\":{\"name\":\"%s\",\"resourceVersion\":\"2\",\"managedFields\":"
          + "[".repeat(5000)
          + "]".repeat(5000)
          + "},\"data\":\"%s\"}";

  private static final String BEHIND = "{}";

  private final Deque<String> answers = new ConcurrentLinkedDeque<>();
  private HttpServer server;
  private KubernetesClient client;

  /** Once the answers run out, a connection stays open and silent. */
  @BeforeEach
  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String answer = answers.poll();
          exchange.sendResponseHeaders(
              exchange.getRequestURI().getQuery().contains("NotOlderThan") && BEHIND.equals(answer)
                  ? 504
                  : 200,
              0);
          if (answer != null) {
            exchange.getResponseBody().write(answer.getBytes(UTF_8));
            exchange.close();
          }
        });
    server.start();
    client =
        new KubernetesClientBuilder()
            .withHttpClientFactory(new JdkHttpClientFactory())
            .withConfig(
                new ConfigBuilder(Config.empty())
                    .withMasterUrl("http://127.0.0.1:" + server.getAddress().getPort())
                    .withHttp2Disable(true)
                    .withRequestRetryBackoffLimit(0)
                    .build())
            .build();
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
    try (var mirror = new WatchCache<>(client, source(10), Duration.ofSeconds(1), key -> {})) {
      Awaitility.await()
          .untilAsserted(() -> assertThat(mirror.items()).containsExactlyInAnyOrder("2", "3"));
      assertThat(mirror.problem()).isNull();

      Awaitility.await().atMost(Duration.ofMinutes(1)).until(() -> mirror.problem() != null);
      assertThat(mirror.problem()).contains("things", "silent");
    }
  }

  /** A server that was restored takes a watch from a version that it lacks, and sends nothing. */
  @Test
  void afterAFailedWatchAServerThatIsBehindIsListedAgain() {
    answers.addAll(
        List.of(
            list(OBJECT.formatted("a", "1")),
            "{\"type\":\"ERROR\",\"object\":{\"code\":500}}",
            BEHIND,
            list(OBJECT.formatted("a", "restored"))));
    try (var mirror = new WatchCache<>(client, source(10), Duration.ofSeconds(1), key -> {})) {
      Awaitility.await()
          .untilAsserted(() -> assertThat(mirror.items()).containsExactly("restored"));
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 0, more than 1", "10, 20, end-of-input"})
  void aListThatIsTooLongOrCutShortIsNotTakenForTheTruth(int most, int cut, String complaint) {
    String whole = list(OBJECT.formatted("a", "1") + "," + OBJECT.formatted("b", "2"));
    answers.add(whole.substring(0, whole.length() - cut));
    try (var mirror = new WatchCache<>(client, source(most), Duration.ofSeconds(1), key -> {})) {
      mirror.awaitAnswer(Duration.ofMinutes(1));

      assertThat(mirror.problem()).contains(complaint);
    }
  }

  private static ResourceQuery<String> source(int most) {
    return new ResourceQuery<>(
        "things", "/things", Fields.of("data"), object -> object.path("data").asText(), most);
  }

  private static String list(String items) {
    return "{\"metadata\":{\"resourceVersion\":\"1\"},\"items\":[" + items + "]}";
  }
}
