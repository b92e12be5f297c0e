package dev.gpumon.exporter.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.Text;
import dev.gpumon.verdict.Device;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Fetches an exporter's /metrics, and says whether Prometheus would get the node's GPUs from it. It
 * keeps one line at a time.
 */
public final class Scraper {
  private static final int TIMEOUT_MILLIS = 10_000;
  private static final int LONGEST_LINE = 256 << 10;
  private static final Pattern SAMPLE =
      Pattern.compile(
          "[a-zA-Z_:][\\w:]*+\\s*+(?:\\{(?:\\s*+(?:\\w++|\"[^\"]*+\")\\s*+=\\s*+\"(?:[^\"\\\\]++|\\\\.)*+\"\\s*+,?+)*+\\s*+})?+"
              + "\\s*+[-+]?+(?:[0-9.]++(?:[eE][-+]?+[0-9]++)?+|(?i:nan|inf(?:inity)?+))(?:\\s++-?[0-9]++)?+\\s*+");
  private static final Pattern UUID_LABEL = Pattern.compile("[{,]\\s*+(?:UUID|uuid)=\"([^\"]++)\"");

  private static final Pattern ACTIVITY =
      Pattern.compile(
          "DCGM_FI_PROF_GR_ENGINE_ACTIVE\\{.*\\bGPU_I_ID=\"([0-9]{1,4})\".*}\\s*([0-9]+(?:\\.[0-9]+)?(?:e-[0-9]+)?)(?:"
              + " .*)?");

  /** What one scrape showed. */
  public enum Kind {
    GOOD,
    /** An error, or text that does not parse. */
    BROKEN,
    /** Nothing about this node's GPUs. */
    EMPTY,
    /** Whatever may be the network's or a proxy's doing. */
    UNREACHED
  }

  /** {@code activity} is that of each MIG instance, from 0 to 1. */
  public record Answer(Kind kind, String message, Map<Device, Double> activity) {

    public Answer(Kind kind, String message) {
      this(kind, message, Map.of());
    }
  }

  private Scraper() {}

  /** {@code gpus} are the UUIDs of the node's GPUs; empty where they are not known. */
  public static Answer scrape(String address, Set<String> gpus) {
    HttpURLConnection connection = null;
    try {
      connection =
          (HttpURLConnection)
              URI.create("http://" + address + "/metrics").toURL().openConnection(Proxy.NO_PROXY);
      connection.setConnectTimeout(TIMEOUT_MILLIS);
      connection.setReadTimeout(TIMEOUT_MILLIS);
      connection.setInstanceFollowRedirects(false);
      connection.setRequestProperty("Accept", "text/plain");
      connection.setRequestProperty("Connection", "close");
      int code = connection.getResponseCode();
      // TLS, a password or a mesh give the other codes.
      return code == 200
          ? judge(connection.getInputStream(), gpus)
          : new Answer(
              code == 500 ? Kind.BROKEN : Kind.UNREACHED,
              "the exporter's /metrics answers HTTP " + code);
    } catch (IOException | IllegalArgumentException e) {
      return new Answer(Kind.UNREACHED, "the agent cannot reach the exporter: " + Text.cause(e));
    } finally {
      Optional.ofNullable(connection).ifPresent(HttpURLConnection::disconnect);
    }
  }

  static Answer judge(InputStream body, Set<String> gpus) throws IOException {
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(3L * TIMEOUT_MILLIS);
    var text = new InputStreamReader(body, UTF_8);
    var line = new StringBuilder();
    char[] buffer = new char[4096];
    boolean found = false;
    Map<Device, Double> activity = new HashMap<>();
    for (int length = 0; length >= 0; ) {
      length = text.read(buffer);
      if (line.length() > LONGEST_LINE || System.nanoTime() - deadline > 0) {
        throw new IOException("its answer is too long");
      }
      // The end of the text ends a line too.
      for (int at = 0; at < Math.max(1, length); at++) {
        if (length > 0 && buffer[at] != '\n') {
          line.append(buffer[at]);
          continue;
        }
        String sample = line.toString().strip();
        line.setLength(0);
        if (!sample.isEmpty() && !sample.startsWith("#")) {
          if (!SAMPLE.matcher(sample).matches()) {
            return new Answer(
                Kind.BROKEN,
                "the exporter's /metrics does not parse, at "
                    + Text.printable(sample.split("[{ ]", 2)[0], 80));
          }
          Matcher uuid = UUID_LABEL.matcher(sample);
          if (uuid.find() && (gpus.isEmpty() || gpus.contains(uuid.group(1)))) {
            found = true;
            Matcher active = ACTIVITY.matcher(sample);
            if (active.matches() && Double.parseDouble(active.group(2)) <= 1) {
              activity.put(
                  new Device(uuid.group(1), Integer.valueOf(active.group(1)), null),
                  Double.valueOf(active.group(2)));
            }
          }
        }
      }
    }
    if (found) {
      return new Answer(Kind.GOOD, "the exporter serves this node's GPUs", activity);
    }
    return gpus.isEmpty()
        ? new Answer(Kind.UNREACHED, "neither the exporter nor the agent sees a GPU")
        : new Answer(Kind.EMPTY, "the exporter's /metrics has no series for the node's GPUs");
  }
}
