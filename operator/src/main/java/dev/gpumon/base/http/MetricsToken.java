package dev.gpumon.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.gpumon.base.kube.Timestamps;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The token that opens the routes which name pods, processes and users. It is a file of a mounted
 * Secret, read at each use, so a new one needs no restart.
 */
public record MetricsToken(Path file) {
  public static final String SECRET = "gpumon-metrics-token";
  public static final String KEY = "token";

  /** A key of the Secret. Until this time no token is needed, so that scrapers can pick it up. */
  public static final String OPEN_UNTIL = "open-until";

  /** Carries the token through the API server's proxy, which keeps Authorization for itself. */
  public static final String HEADER = "X-Gpumon-Token";

  /** Returns empty while the Secret is missing. */
  public Optional<String> value() {
    return read(file);
  }

  /** Makes a route ask for the token. While the Secret is missing, every request is refused. */
  HttpHandler guarding(HttpHandler route) {
    return exchange -> {
      if (hasToken(exchange) || isOpen()) {
        route.handle(exchange);
      } else {
        exchange.getResponseHeaders().set("WWW-Authenticate", "Bearer");
        WebServer.sendText(
            exchange, 401, "this needs the bearer token in the Secret " + SECRET + "\n");
      }
    };
  }

  private boolean hasToken(HttpExchange exchange) {
    Stream<String> offered =
        Stream.concat(
            exchange.getRequestHeaders().getOrDefault(HEADER, List.of()).stream(),
            exchange.getRequestHeaders().getOrDefault("Authorization", List.of()).stream()
                .map(header -> header.replaceFirst("(?i)^Bearer +", "")));
    return value().filter(token -> offered.anyMatch(each -> isEqual(each, token))).isPresent();
  }

  /** Takes the same time wherever the two differ. */
  private static boolean isEqual(String offered, String token) {
    return MessageDigest.isEqual(offered.getBytes(UTF_8), token.getBytes(UTF_8));
  }

  private boolean isOpen() {
    return read(file.resolveSibling(OPEN_UNTIL))
        .flatMap(Timestamps::parse)
        .filter(Instant.now()::isBefore)
        .isPresent();
  }

  private static Optional<String> read(Path path) {
    try {
      return Optional.of(Files.readString(path).strip()).filter(text -> !text.isEmpty());
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
