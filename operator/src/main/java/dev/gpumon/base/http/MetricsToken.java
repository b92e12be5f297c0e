package dev.gpumon.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.TextNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import dev.gpumon.base.kube.Kube;
import java.io.ByteArrayInputStream;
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

  /** In the Secret: a time until which no token is asked, so that scrapers can learn of it. */
  public static final String OPEN_UNTIL = "open-until";

  /** For a request through the API server's proxy, which keeps Authorization for itself. */
  public static final String HEADER = "X-Gpumon-Token";

  /** Empty while the Secret is missing. */
  public Optional<String> value() {
    return read(file);
  }

  /** With no token to compare, nobody gets in. */
  HttpHandler guarding(HttpHandler route) {
    return exchange -> {
      if (admits(exchange)) {
        route.handle(exchange);
      } else {
        exchange.getResponseHeaders().set("WWW-Authenticate", "Bearer");
        WebServer.send(
            exchange,
            401,
            "text/plain",
            new ByteArrayInputStream(
                ("this needs the bearer token in the Secret " + SECRET + "\n").getBytes(UTF_8)));
      }
    };
  }

  private boolean admits(HttpExchange exchange) {
    Stream<String> offered =
        Stream.concat(
            exchange.getRequestHeaders().getOrDefault(HEADER, List.of()).stream(),
            exchange.getRequestHeaders().getOrDefault("Authorization", List.of()).stream()
                .map(header -> header.replaceFirst("(?i)^Bearer +", "")));
    return value()
            .filter(
                token ->
                    offered.anyMatch(
                        each -> MessageDigest.isEqual(each.getBytes(UTF_8), token.getBytes(UTF_8))))
            .isPresent()
        || read(file.resolveSibling(OPEN_UNTIL))
            .flatMap(text -> Kube.time(TextNode.valueOf(text)))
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
