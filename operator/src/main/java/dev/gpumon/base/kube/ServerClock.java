package dev.gpumon.base.kube;

import static java.util.Objects.requireNonNull;

import dev.gpumon.base.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/** Asks the API server for the time, for code that must not trust its own node's clock. */
public final class ServerClock {
  private ServerClock() {}

  /** Reads the Date header of an answer, which is exact to a second. */
  public static Instant now(KubernetesClient client) {
    HttpClient http = client.getHttpClient();
    HttpRequest request =
        http.newHttpRequestBuilder()
            .uri(ApiPaths.url(client, "/version"))
            .timeout(10, TimeUnit.SECONDS)
            .build();
    try {
      String date = http.sendAsync(request, String.class).join().header("Date");
      return DateTimeFormatter.RFC_1123_DATE_TIME.parse(
          requireNonNull(date, "the API server's answer has no date"), Instant::from);
    } catch (CompletionException e) {
      throw new KubernetesClientException(Text.cause(e), e);
    }
  }
}
