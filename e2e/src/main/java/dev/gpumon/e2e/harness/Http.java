package dev.gpumon.e2e.harness;

import com.sun.net.httpserver.HttpExchange;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Plain requests. */
public final class Http {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  private Http() {}

  /** Throws unless the answer is a success. It waits for as long as a slow query may take. */
  public static String post(String address, String path, byte[] body, String... headers) {
    HttpResponse<String> response =
        CLIENT
            .sendAsync(
                HttpRequest.newBuilder(URI.create("http://" + address + path))
                    .headers(headers)
                    .POST(HttpRequest.BodyPublishers.ofByteArray(body))
                    .timeout(Duration.ofMinutes(2))
                    .build(),
                HttpResponse.BodyHandlers.ofString())
            .join();
    if (response.statusCode() / 100 != 2) {
      throw new IllegalStateException(
          path + " gave " + response.statusCode() + ": " + response.body());
    }
    return response.body();
  }

  /** Empty unless the answer is 200 within five seconds. */
  public static Optional<String> get(String address, String path) {
    return get(address, path, null);
  }

  /** With this Authorization header, if it is not null. */
  public static Optional<String> get(String address, String path, @Nullable String authorization) {
    var request =
        HttpRequest.newBuilder(URI.create("http://" + address + path))
            .timeout(Duration.ofSeconds(5));
    if (authorization != null) {
      request.header("Authorization", authorization);
    }
    return CLIENT
        .sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
        .handle(
            (response, failure) ->
                failure == null && response.statusCode() == 200
                    ? Optional.of(response.body())
                    : Optional.<String>empty())
        .join();
  }

  /** Answers a request with what the server at this address says to it, or 503. */
  public static void pass(HttpExchange exchange, String address) throws IOException {
    var request =
        HttpRequest.newBuilder(URI.create("http://" + address + exchange.getRequestURI()))
            .method(
                exchange.getRequestMethod(),
                HttpRequest.BodyPublishers.ofByteArray(exchange.getRequestBody().readAllBytes()));
    exchange
        .getRequestHeaders()
        .forEach(
            (name, values) -> {
              if (name.matches("(?i)x-.*|accept|content-(type|encoding)")) {
                request.header(name, values.get(0));
              }
            });
    HttpResponse<byte[]> response =
        CLIENT
            .sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
            .exceptionally(down -> null)
            .join();
    byte[] body = response == null ? new byte[0] : response.body();
    exchange.sendResponseHeaders(
        response == null ? 503 : response.statusCode(), body.length == 0 ? -1 : body.length);
    exchange.getResponseBody().write(body);
  }
}
