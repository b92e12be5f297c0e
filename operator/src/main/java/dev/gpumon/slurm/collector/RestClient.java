package dev.gpumon.slurm.collector;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.InputFile;
import java.io.ByteArrayInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Consumer;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** Talks to slurmrestd, in the newest version of its API that both know. For one thread. */
public final class RestClient {
  private static final int NEWEST = 45;
  private static final int OLDEST = 38;
  private static final ObjectMapper JSON =
      JsonMapper.builder().enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS).build();

  private final URI base;
  private final String user;
  private final Path tokenFile;
  private final @Nullable Path caFile;
  private final Duration timeout;
  private int version;

  /** Throws {@link BadInputException} if a file is no good now. */
  public RestClient(
      URI base, String user, Path tokenFile, @Nullable Path caFile, Duration timeout) {
    this.base = base;
    this.user = user;
    this.tokenFile = tokenFile;
    this.caFile = caFile;
    this.timeout = timeout;
    var unusedToken = token();
    var unusedTrust = Optional.ofNullable(caFile).map(RestClient::trusting);
  }

  /**
   * Hands over each item of a list, one at a time: a large cluster's jobs are hundreds of
   * megabytes.
   */
  void each(String list, Consumer<JsonNode> action) throws IOException {
    Instant deadline = Instant.now().plus(timeout);
    if (!read(list, parser -> items(parser, list, action, deadline))) {
      throw new IOException("the reply has no list of " + list);
    }
  }

  /** There are none before version 40, or where the cluster keeps no accounts. */
  void shares(Consumer<JsonNode> action) throws IOException {
    try {
      if (version >= 40) {
        each("shares", action);
      }
    } catch (FileNotFoundException notServed) {
      // slurmrestd was started without that part of its API.
    }
  }

  /** Slurm's own count, which it works out only now and then. */
  double pendingJobs() throws IOException {
    JsonNode reply = read("diag", JSON::readTree);
    return reply == null ? Double.NaN : SlurmSyntax.number(reply.at("/statistics/jobs_pending"));
  }

  private interface Reader<T> {
    T read(JsonParser parser) throws IOException;
  }

  private <T> T read(String path, Reader<T> reader) throws IOException {
    try (InputStream body = open(path);
        JsonParser parser =
            JSON.createParser(path.equals("shares") ? new NanToNullStream(body) : body)) {
      parser.nextToken();
      return reader.read(parser);
    } catch (JsonProcessingException e) {
      throw new IOException("the reply for " + path + " is cut short, or is not JSON");
    } catch (SocketTimeoutException e) {
      throw new IOException(
          "no whole reply for " + path + " within " + timeout.toMillis() / 1000.0 + " s");
    }
  }

  /** Returns whether the object has the list, which may be inside an object of the same name. */
  private static boolean items(
      JsonParser parser, String list, Consumer<JsonNode> action, Instant deadline)
      throws IOException {
    boolean found = false;
    for (; parser.nextToken() == JsonToken.FIELD_NAME; parser.skipChildren()) {
      String field = parser.currentName();
      JsonToken start = parser.nextToken();
      if (field.equals("errors")) {
        refuseErrors(list, JSON.readTree(parser));
      } else if (field.equals(list) && start == JsonToken.START_OBJECT) {
        found = items(parser, list, action, deadline);
      } else if (field.equals(list) && start == JsonToken.START_ARRAY) {
        for (found = true;
            parser.nextToken() == JsonToken.START_OBJECT;
            action.accept(JSON.readTree(parser))) {
          if (Instant.now().isAfter(deadline)) {
            throw new SocketTimeoutException();
          }
        }
      }
    }
    return found;
  }

  private InputStream open(String path) throws IOException {
    for (int tried = NEWEST; version == 0 && tried >= OLDEST; tried--) {
      HttpURLConnection ping = request(tried, "ping");
      version =
          ping.getResponseCode() == 404
              ? 0
              : ping.getResponseCode() == 200 ? tried : fail("ping", ping);
      ping.disconnect();
    }
    if (version == 0) {
      throw new IOException(
          "it serves no API version from v0.0."
              + OLDEST
              + " to v0.0."
              + NEWEST
              + "; is this slurmrestd's address?");
    }
    HttpURLConnection connection = request(version, path);
    if (connection.getResponseCode() != 200) {
      // An upgrade of Slurm can take our version away.
      version = connection.getResponseCode() == 404 && path.matches("jobs|nodes") ? 0 : version;
      var unused = fail(path, connection);
    }
    return connection.getInputStream();
  }

  private static int fail(String path, HttpURLConnection connection) throws IOException {
    int code = connection.getResponseCode();
    String what =
        "HTTP "
            + code
            + " for "
            + path
            + (code == 401 || code == 511 ? " (is the token expired?)" : "");
    try (InputStream body =
        requireNonNullElse(connection.getErrorStream(), InputStream.nullInputStream())) {
      refuseErrors(what, JSON.readTree(body.readNBytes(1 << 16)).path("errors"));
    } catch (JsonProcessingException plainText) {
      // The status says enough.
    }
    throw code == 404 ? new FileNotFoundException(what) : new IOException(what);
  }

  private static void refuseErrors(String what, @Nullable JsonNode errors) throws IOException {
    if (errors != null && !errors.isEmpty()) {
      throw new IOException(
          what
              + ": "
              + Text.printable(
                  (errors.at("/0/error").asText() + " " + errors.at("/0/description").asText())
                      .strip(),
                  300));
    }
  }

  private HttpURLConnection request(int api, String path) throws IOException {
    var connection =
        (HttpURLConnection)
            URI.create(
                    base.toASCIIString().replaceFirst("/*$", "")
                        + "/slurm/v0.0."
                        + api
                        + "/"
                        + path)
                .toURL()
                .openConnection();
    // A redirect would take the token elsewhere.
    connection.setInstanceFollowRedirects(false);
    connection.setConnectTimeout((int) timeout.toMillis());
    connection.setReadTimeout((int) timeout.toMillis());
    connection.setRequestProperty("Accept", "application/json");
    connection.setRequestProperty("X-SLURM-USER-NAME", user);
    connection.setRequestProperty("X-SLURM-USER-TOKEN", token());
    if (caFile != null && connection instanceof HttpsURLConnection secure) {
      secure.setSSLSocketFactory(trusting(caFile));
    }
    return connection;
  }

  /** The file may hold the whole line that scontrol token prints. */
  private String token() {
    String token = InputFile.read(tokenFile).strip().replaceFirst("^(export +)?SLURM_JWT=", "");
    if (!token.matches("[!-~]{1,16384}")) {
      throw new BadInputException(tokenFile + ": expected one token, with no space or second line");
    }
    return token;
  }

  private static SSLSocketFactory trusting(Path pem) {
    try {
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (var certificate :
          CertificateFactory.getInstance("X.509")
              .generateCertificates(
                  new ByteArrayInputStream(InputFile.read(pem).getBytes(UTF_8)))) {
        store.setCertificateEntry("ca" + store.size(), certificate);
      }
      TrustManagerFactory trust =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context.getSocketFactory();
    } catch (GeneralSecurityException | IOException e) {
      throw new BadInputException(pem + ": not a certificate in PEM", e);
    }
  }
}
