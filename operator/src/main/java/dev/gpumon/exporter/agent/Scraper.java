package dev.gpumon.exporter.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.PrometheusText;
import dev.gpumon.base.metrics.PrometheusText.Sample;
import dev.gpumon.verdict.Device;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Fetches an exporter's /metrics once, and says whether Prometheus would get the node's GPUs from
 * it. Only one line is in memory at a time. It uses HttpURLConnection because the newer client of
 * Java 17 has no timeout for reading a body.
 */
final class Scraper {
  /** The timeout for the connection, and for each read. */
  private static final int TIMEOUT_MILLIS = 10_000;

  private static final Duration BODY_TIMEOUT = Duration.ofSeconds(30);
  private static final int MAX_LINE_LENGTH = 256 << 10;
  private static final String ACTIVITY_METRIC = "DCGM_FI_PROF_GR_ENGINE_ACTIVE";
  private static final Pattern MIG_INSTANCE = Pattern.compile("[0-9]{1,4}");
  private static final Pattern DECIMAL = Pattern.compile("[0-9]+(?:\\.[0-9]+)?(?:e-[0-9]+)?");

  /** What one scrape showed. */
  enum Kind {
    /** The answer parses, and has series of this node's GPUs. */
    GOOD,
    /** The exporter answered with an error, or with text that does not parse. */
    BROKEN,
    /** The answer has nothing about this node's GPUs. */
    EMPTY,
    /** The scrape says nothing about the exporter: the network or a proxy may be the cause. */
    UNREACHED
  }

  /**
   * The result of one scrape.
   *
   * @param activity how busy each MIG instance is, from 0 to 1
   */
  record Answer(Kind kind, String message, Map<Device, Double> activity) {
    Answer(Kind kind, String message) {
      this(kind, message, Map.of());
    }
  }

  private Scraper() {}

  /** {@code gpus} are the UUIDs of the node's GPUs; empty if they are not known. */
  static Answer scrape(String address, Set<String> gpus) {
    HttpURLConnection connection = null;
    try {
      connection = open(address);
      int code = connection.getResponseCode();
      if (code == 200) {
        return judge(connection.getInputStream(), gpus);
      }
      // The exporter itself fails with 500. Other codes come from TLS, a password or a mesh.
      return new Answer(
          code == 500 ? Kind.BROKEN : Kind.UNREACHED,
          "the exporter's /metrics answers HTTP " + code);
    } catch (IOException | IllegalArgumentException e) {
      return new Answer(Kind.UNREACHED, "the agent cannot reach the exporter: " + Text.cause(e));
    } finally {
      if (connection != null) {
        connection.disconnect();
      }
    }
  }

  private static HttpURLConnection open(String address) throws IOException {
    var connection =
        (HttpURLConnection)
            URI.create("http://" + address + "/metrics").toURL().openConnection(Proxy.NO_PROXY);
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    connection.setInstanceFollowRedirects(false);
    connection.setRequestProperty("Accept", "text/plain");
    connection.setRequestProperty("Connection", "close");
    return connection;
  }

  /** Reads the body of an answer with the status 200. */
  static Answer judge(InputStream body, Set<String> gpus) throws IOException {
    long deadline = System.nanoTime() + BODY_TIMEOUT.toNanos();
    var text = new BufferedReader(new InputStreamReader(body, UTF_8));
    boolean foundGpu = false;
    Map<Device, Double> activity = new HashMap<>();
    for (String line = readLine(text, deadline); line != null; line = readLine(text, deadline)) {
      if (PrometheusText.isBlankOrComment(line)) {
        continue;
      }
      Optional<Sample> sample = PrometheusText.parse(line);
      if (sample.isEmpty()) {
        String metric = Text.printable(line.strip().split("[{ ]", 2)[0], 80);
        return new Answer(Kind.BROKEN, "the exporter's /metrics does not parse, at " + metric);
      }
      Optional<String> gpu = gpuOf(sample.get(), gpus);
      if (gpu.isPresent()) {
        foundGpu = true;
        addActivity(sample.get(), gpu.get(), activity);
      }
    }
    if (foundGpu) {
      return new Answer(Kind.GOOD, "the exporter serves this node's GPUs", activity);
    }
    return gpus.isEmpty()
        ? new Answer(Kind.UNREACHED, "neither the exporter nor the agent sees a GPU")
        : new Answer(Kind.EMPTY, "the exporter's /metrics has no series for the node's GPUs");
  }

  /** Like BufferedReader.readLine, but with limits, so that an endless answer does no harm. */
  private static @Nullable String readLine(Reader text, long deadline) throws IOException {
    var line = new StringBuilder();
    while (line.length() <= MAX_LINE_LENGTH && System.nanoTime() - deadline <= 0) {
      int next = text.read();
      if (next < 0 && line.isEmpty()) {
        return null;
      }
      if (next < 0 || next == '\n') {
        return line.toString();
      }
      line.append((char) next);
    }
    throw new IOException("its answer is too long");
  }

  /** The UUID of the GPU that the sample is about, if that GPU may be one of this node's. */
  private static Optional<String> gpuOf(Sample sample, Set<String> gpus) {
    return sample
        .label("UUID")
        .or(() -> sample.label("uuid"))
        .filter(uuid -> gpus.isEmpty() || gpus.contains(uuid));
  }

  private static void addActivity(Sample sample, String gpu, Map<Device, Double> activity) {
    if (!sample.name().equals(ACTIVITY_METRIC) || !DECIMAL.matcher(sample.value()).matches()) {
      return;
    }
    double value = Double.parseDouble(sample.value());
    Optional<String> instance = sample.label("GPU_I_ID").filter(MIG_INSTANCE.asMatchPredicate());
    // DCGM gives a huge number for a figure that it does not have.
    if (instance.isPresent() && value <= 1) {
      activity.put(new Device(gpu, Integer.valueOf(instance.get()), null), value);
    }
  }
}
