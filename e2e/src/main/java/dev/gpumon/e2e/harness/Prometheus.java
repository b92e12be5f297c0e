package dev.gpumon.e2e.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.CodedOutputStream;
import dev.gpumon.proto.RemoteWrite.Request;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** A real Prometheus on loopback, which also takes remote writes, or a VictoriaMetrics. */
public final class Prometheus {
  /** A series with its latest value. */
  public record Sample(Map<String, String> labels, double value) {}

  private static final ObjectMapper ANSWERS =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  public final String address;
  private final Programs programs;
  private final List<String> command;
  private final List<Request.Series> pending = new ArrayList<>();
  private Process process;

  /** The seconds between the points that {@link #write} adds. */
  public int interval = 30;

  public Prometheus(Programs programs, String config) {
    this(programs, config, "127.0.0.1:" + Programs.freePort());
  }

  public Prometheus(Programs programs, String config, String address) {
    this(programs, address, prometheus(programs, config, address));
  }

  private Prometheus(Programs programs, String address, List<String> command) {
    this.programs = programs;
    this.address = address;
    this.command = command;
    process = launch();
  }

  /** With its default limits. */
  public static Prometheus victoriaMetrics(Programs programs) {
    String address = "127.0.0.1:" + Programs.freePort();
    return new Prometheus(
        programs,
        address,
        List.of(
            Programs.tool("victoria-metrics"),
            "-httpListenAddr=" + address,
            "-storageDataPath=" + programs.dir().resolve("victoria"),
            "-retentionPeriod=100y"));
  }

  private static List<String> prometheus(Programs programs, String config, String address) {
    Path dir = Disk.get(() -> Files.createTempDirectory(programs.dir(), "prometheus"));
    return List.of(
        Programs.tool(config.contains("kubernetes_sd") ? "prometheus-upstream" : "prometheus"),
        "--config.file=" + Disk.write(dir.resolve("config.yaml"), config),
        "--web.listen-address=" + address,
        "--storage.tsdb.path=" + dir.resolve("data"),
        "--web.enable-remote-write-receiver",
        "--storage.tsdb.retention.time=900d",
        "--storage.tsdb.min-block-duration=90d",
        "--storage.tsdb.max-block-duration=90d");
  }

  private Process launch() {
    Process started = programs.start("prometheus", command);
    Wait.until(
        "Prometheus",
        () -> {
          if (!started.isAlive()) {
            throw new IllegalStateException(Disk.read(programs.log("prometheus")));
          }
          return Http.get(address, "/-/ready").isPresent();
        });
    return started;
  }

  public void stop() {
    process.destroy();
    process.onExit().join();
  }

  public void start() {
    process = launch();
  }

  /**
   * Adds a point at each interval, with no staleness marker at the end: the worst case for a join.
   * Call {@link #flush} after the last.
   */
  public void write(
      String name,
      Map<String, String> labels,
      Instant from,
      Instant to,
      LongToDoubleFunction bySecond) {
    Request.Series.Builder series = series(name, labels);
    for (long second = from.getEpochSecond(); second <= to.getEpochSecond(); second += interval) {
      series.addPoints(
          Request.Point.newBuilder()
              .setMillis(second * 1000)
              .setValue(bySecond.applyAsDouble(second)));
    }
    add(series);
  }

  private static Request.Series.Builder series(String name, Map<String, String> labels) {
    Map<String, String> sorted = new TreeMap<>(labels);
    sorted.put("__name__", name);
    sorted.values().removeIf(String::isEmpty);
    var series = Request.Series.newBuilder();
    sorted.forEach(
        (key, value) -> series.addLabels(Request.Label.newBuilder().setName(key).setValue(value)));
    return series;
  }

  private void add(Request.Series.Builder series) {
    pending.add(series.build());
    if (pending.size() >= 500) {
      send();
    }
  }

  /** Writes what the rules of one group would have recorded over this time, at each interval. */
  public void record(JsonNode group, Instant from, Instant to) {
    for (JsonNode rule : group.path("rules")) {
      flush();
      for (Series found :
          result(
              "query_range",
              rule.path("expr").asText(),
              "&start="
                  + from.getEpochSecond()
                  + "&end="
                  + to.getEpochSecond()
                  + "&step="
                  + interval)) {
        Map<String, String> labels = new HashMap<>(found.metric());
        labels.putAll(labels(rule.path("labels")));
        Request.Series.Builder series = series(rule.path("record").asText(), labels);
        found
            .points()
            .forEach(
                point ->
                    series.addPoints(
                        Request.Point.newBuilder()
                            .setMillis(Long.parseLong(point.get(0)) * 1000)
                            .setValue(number(point))));
        add(series);
      }
    }
    flush();
  }

  public void flush() {
    send();
    if (command.get(0).endsWith("victoria-metrics")) {
      Wait.until("the flush", () -> Http.get(address, "/internal/force_flush").isPresent());
    }
  }

  private void send() {
    byte[] request = Request.newBuilder().addAllSeries(pending).build().toByteArray();
    pending.clear();
    if (request.length > 0) {
      var unused =
          Http.post(
              address,
              "/api/v1/write",
              Disk.get(() -> snappy(request)),
              "Content-Encoding",
              "snappy",
              "Content-Type",
              "application/x-protobuf");
    }
  }

  public List<Sample> query(String query, Instant time) {
    return ask("query", query, "&time=" + time.getEpochSecond());
  }

  /** Each series in the range, with its last value. */
  public List<Sample> range(String query, Instant end, Duration length, long step) {
    return ask(
        "query_range",
        query,
        "&start="
            + (end.getEpochSecond() - length.toSeconds() / step * step)
            + "&end="
            + end.getEpochSecond()
            + "&step="
            + step);
  }

  private List<Sample> ask(String endpoint, String query, String more) {
    return result(endpoint, query, more).stream()
        .map(
            series ->
                new Sample(
                    series.metric(), number(series.points().get(series.points().size() - 1))))
        .toList();
  }

  private record Answer(Data data) {}

  private record Data(List<Series> result) {}

  /** A point is a time and a value. */
  private record Series(
      Map<String, String> metric,
      @Nullable List<String> value,
      @Nullable List<List<String>> values) {
    List<List<String>> points() {
      return values != null ? values : List.of(requireNonNull(value));
    }
  }

  private List<Series> result(String endpoint, String query, String more) {
    String body =
        Http.post(
            address,
            "/api/v1/" + endpoint,
            ("query=" + URLEncoder.encode(query, UTF_8) + more).getBytes(UTF_8),
            "Content-Type",
            "application/x-www-form-urlencoded");
    return Disk.get(() -> ANSWERS.readValue(body, Answer.class)).data().result();
  }

  private static Map<String, String> labels(JsonNode object) {
    return object
        .propertyStream()
        .collect(toMap(Map.Entry::getKey, label -> label.getValue().asText()));
  }

  private static double number(List<String> point) {
    return Double.parseDouble(point.get(1).replace("Inf", "Infinity"));
  }

  /** A Snappy block may be one uncompressed run. */
  private static byte[] snappy(byte[] data) throws IOException {
    var bytes = new ByteArrayOutputStream();
    CodedOutputStream out = CodedOutputStream.newInstance(bytes);
    out.writeUInt32NoTag(data.length);
    out.writeRawByte(63 << 2);
    out.writeFixed32NoTag(data.length - 1);
    out.writeRawBytes(data);
    out.flush();
    return bytes.toByteArray();
  }
}
