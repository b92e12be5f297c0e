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
import dev.gpumon.base.kube.ApiJson;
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

/**
 * Reads from slurmrestd, in the newest version of its API that both sides know. Lists are streamed
 * item by item, since a large cluster's jobs are hundreds of megabytes. It uses HttpURLConnection
 * because the newer client of Java 17 has no timeout for reading a body. Not thread-safe.
 */
public final class RestClient {
  // A version of the API is the last number of a name such as v0.0.45.
  private static final int NEWEST_VERSION = 45;
  private static final int OLDEST_VERSION = 38;
  private static final int FIRST_VERSION_WITH_SHARES = 40;
  private static final int UNKNOWN_VERSION = 0;

  private static final int MAX_ERROR_BYTES = 1 << 16;
  private static final ObjectMapper JSON =
      JsonMapper.builder().enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS).build();

  /** Reads a reply from a parser that stands at the reply's first token. */
  private interface ReplyReader<T> {
    T read(JsonParser parser) throws IOException;
  }

  private final URI base;
  private final String user;
  private final Path tokenFile;
  private final @Nullable Path caFile;
  private final Duration timeout;
  private int version = UNKNOWN_VERSION;

  /**
   * The two files are read again for each request, so that they can be replaced.
   *
   * @throws BadInputException if one of them cannot be used now
   */
  public RestClient(
      URI base, String user, Path tokenFile, @Nullable Path caFile, Duration timeout) {
    this.base = base;
    this.user = user;
    this.tokenFile = tokenFile;
    this.caFile = caFile;
    this.timeout = timeout;
    var unusedToken = readToken();
    var unusedTrust = Optional.ofNullable(caFile).map(RestClient::socketsThatTrust);
  }

  void forEachJob(Consumer<SlurmReplies.Job> action) throws IOException {
    forEach("jobs", SlurmReplies.Job.class, action);
  }

  void forEachNode(Consumer<SlurmReplies.Node> action) throws IOException {
    forEach("nodes", SlurmReplies.Node.class, action);
  }

  /** An old API has no shares, and neither has a cluster that keeps no accounts. */
  void forEachShare(Consumer<SlurmReplies.Share> action) throws IOException {
    try {
      if (version >= FIRST_VERSION_WITH_SHARES) {
        forEach("shares", SlurmReplies.Share.class, action);
      }
    } catch (FileNotFoundException notServed) {
      // slurmrestd was started without that part of its API.
    }
  }

  /** Slurm's own count of pending jobs, which it updates only now and then; NaN if it has none. */
  double pendingJobs() throws IOException {
    JsonNode reply = get("diag", JSON::readTree);
    return reply == null
        ? Double.NaN
        : SlurmSyntax.number(
            bind("diag", reply, SlurmReplies.Diagnostics.class).statistics().pendingJobs());
  }

  private <T> void forEach(String list, Class<T> type, Consumer<T> action) throws IOException {
    var reader = new ListReader<>(list, type, action, Instant.now().plus(timeout));
    if (!get(list, reader::readObject)) {
      throw new IOException("the reply has no list of " + list);
    }
  }

  /** Finds the list of this name in a reply, and hands each of its items to {@code action}. */
  private record ListReader<T>(String list, Class<T> type, Consumer<T> action, Instant deadline) {
    /** Returns whether the object has the list, which may be inside an object of the same name. */
    boolean readObject(JsonParser parser) throws IOException {
      boolean found = false;
      while (parser.nextToken() == JsonToken.FIELD_NAME) {
        String field = parser.currentName();
        JsonToken start = parser.nextToken();
        if (field.equals("errors")) {
          throwIfErrors(list, JSON.readTree(parser));
        } else if (field.equals(list) && start == JsonToken.START_OBJECT) {
          found = readObject(parser);
        } else if (field.equals(list) && start == JsonToken.START_ARRAY) {
          found = true;
          readItems(parser);
        }
        parser.skipChildren();
      }
      return found;
    }

    private void readItems(JsonParser parser) throws IOException {
      while (parser.nextToken() == JsonToken.START_OBJECT) {
        // The socket's timeout is for each read, so it would never end a reply that trickles.
        if (Instant.now().isAfter(deadline)) {
          throw new SocketTimeoutException();
        }
        action.accept(bind(list, JSON.readTree(parser), type));
      }
    }
  }

  private static <T> T bind(String path, JsonNode tree, Class<T> type) throws IOException {
    try {
      return ApiJson.bind(tree, type);
    } catch (IllegalArgumentException e) {
      throw new IOException("the reply for " + path + " cannot be read: " + e.getMessage(), e);
    }
  }

  private <T> T get(String path, ReplyReader<T> reader) throws IOException {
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

  private InputStream open(String path) throws IOException {
    if (version == UNKNOWN_VERSION) {
      version = findVersion();
    }
    HttpURLConnection connection = request(version, path);
    int code = connection.getResponseCode();
    if (code == 200) {
      return connection.getInputStream();
    }
    // Every version has these two paths, so an upgrade of Slurm has taken our version away.
    if (code == 404 && path.matches("jobs|nodes")) {
      version = UNKNOWN_VERSION;
    }
    throw httpError(path, connection);
  }

  private int findVersion() throws IOException {
    for (int tried = NEWEST_VERSION; tried >= OLDEST_VERSION; tried--) {
      HttpURLConnection ping = request(tried, "ping");
      int code = ping.getResponseCode();
      if (code != 200 && code != 404) {
        throw httpError("ping", ping);
      }
      ping.disconnect();
      if (code == 200) {
        return tried;
      }
    }
    throw new IOException(
        "it serves no API version from v0.0."
            + OLDEST_VERSION
            + " to v0.0."
            + NEWEST_VERSION
            + "; is this slurmrestd's address?");
  }

  /** Describes a failed request. A 404 with no error of Slurm's is a FileNotFoundException. */
  private static IOException httpError(String path, HttpURLConnection connection)
      throws IOException {
    int code = connection.getResponseCode();
    String hint = code == 401 || code == 511 ? " (is the token expired?)" : "";
    String what = "HTTP " + code + " for " + path + hint;
    try (InputStream body =
        requireNonNullElse(connection.getErrorStream(), InputStream.nullInputStream())) {
      throwIfErrors(what, JSON.readTree(body.readNBytes(MAX_ERROR_BYTES)).path("errors"));
    } catch (JsonProcessingException plainText) {
      // The status says enough.
    }
    return code == 404 ? new FileNotFoundException(what) : new IOException(what);
  }

  /** The errors stay a tree, since a proxy may have written them in any form. */
  private static void throwIfErrors(String what, @Nullable JsonNode errors) throws IOException {
    if (errors != null && !errors.isEmpty()) {
      String first = errors.at("/0/error").asText() + " " + errors.at("/0/description").asText();
      throw new IOException(what + ": " + Text.printable(first.strip(), 300));
    }
  }

  private HttpURLConnection request(int apiVersion, String path) throws IOException {
    String root = base.toASCIIString().replaceFirst("/*$", "");
    URI url = URI.create(root + "/slurm/v0.0." + apiVersion + "/" + path);
    var connection = (HttpURLConnection) url.toURL().openConnection();
    // A redirect would take the token elsewhere.
    connection.setInstanceFollowRedirects(false);
    connection.setConnectTimeout((int) timeout.toMillis());
    connection.setReadTimeout((int) timeout.toMillis());
    connection.setRequestProperty("Accept", "application/json");
    connection.setRequestProperty("X-SLURM-USER-NAME", user);
    connection.setRequestProperty("X-SLURM-USER-TOKEN", readToken());
    if (caFile != null && connection instanceof HttpsURLConnection secure) {
      secure.setSSLSocketFactory(socketsThatTrust(caFile));
    }
    return connection;
  }

  /** The file may hold the whole line that scontrol token prints. */
  private String readToken() {
    String token = InputFile.read(tokenFile).strip().replaceFirst("^(export +)?SLURM_JWT=", "");
    if (!token.matches("[!-~]{1,16384}")) {
      throw new BadInputException(tokenFile + ": expected one token, with no space or second line");
    }
    return token;
  }

  private static SSLSocketFactory socketsThatTrust(Path pem) {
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
