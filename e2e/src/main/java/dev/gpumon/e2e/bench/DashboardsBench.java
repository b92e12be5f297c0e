package dev.gpumon.e2e.bench;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.harness.Release;
import dev.gpumon.e2e.standin.FleetNode;
import dev.gpumon.e2e.standin.GrafanaStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.health.agent.checks.CheckOutcome;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.observability.rules.Rules;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Owner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The time that each dashboard's open panels take on a large fleet. */
public final class DashboardsBench {
  private static final int NODES = 1000;

  /** How many panels load at once, and how many queries of each. */
  private record Loading(int panels, int queries) {}

  private static final Loading GRAFANA_12 = new Loading(6, 10);

  private static final Loading IN_TURN = new Loading(1, 1);

  private static final List<String> FIELDS =
      List.of(
          "DEV_FB_USED", "DEV_VGPU_LICENSE_STATUS", "PROF_GR_ENGINE_ACTIVE", "PROF_DRAM_ACTIVE");

  /** All that the Efficiency dashboard reads. */
  private static final String OF_EFFICIENCY =
      "gpumon_(last_poll.*|source_up|gpu_(info|utilization_ratio|memory_used_bytes|temperature_celsius|power_watts|seconds_total))";

  private DashboardsBench() {}

  public static void main(String[] arguments) {
    var results = new Results();
    Path dir = Disk.get(() -> Files.createTempDirectory("gpumon"));
    try (var programs = new Programs(dir)) {
      lastHour(programs, results);
      longRange(programs, results, Duration.ofHours(24), 30);
      longRange(programs, results, Duration.ofDays(30), 900);
    } finally {
      Disk.delete(dir);
    }
    results.exit();
  }

  private static void lastHour(Programs programs, Results results) {
    var prometheus = new Prometheus(programs, "");
    Instant end = Instant.now();
    Instant from = end.minusSeconds(3600);
    for (int number = 0; number < NODES; number++) {
      FleetNode node = node(number);
      node.write(prometheus, "", from, end);
      exporter(prometheus, node, number, from, end);
    }
    // What wastes GPUs comes from the recording rules, which look back half an hour.
    prometheus.record(Rules.of(Settings.of(null)).at("/groups/0"), end.minusSeconds(2100), end);
    Results.pause(10);
    var grafana = new GrafanaStandIn(prometheus, programs);
    // The first queries after so large a load also pay for the growth of Prometheus's heap.
    var unused = median(grafana.open("cluster", end, Map.of()), GRAFANA_12);
    List<String> names = List.of("cluster", "nodes", "pods", "efficiency", "hosts");
    double slowest =
        names.stream()
            .mapToDouble(
                name ->
                    median(
                        grafana.open(released(name), end, Duration.ofHours(1), Map.of()),
                        GRAFANA_12))
            .max()
            .orElseThrow();
    results.say("the slowest dashboard of release " + Release.COMMIT, slowest, "s");
    for (String name : names) {
      results.atMost(
          slowest,
          name + ", all nodes",
          median(grafana.open(name, end, Map.of()), GRAFANA_12),
          "s");
      Map<String, String> one =
          name.equals("pods")
              ? Map.of("namespace", "ml", "pod", "worker-7-0")
              : Map.of("node", "node-7");
      results.atMost(
          0.5,
          name + (name.equals("pods") ? ", one pod" : ", one node") + ", one query after another",
          median(grafana.open(name, end, one), IN_TURN),
          "s");
    }
    prometheus.stop();
  }

  /**
   * Its store holds only what the Efficiency dashboard reads, with a point every {@code interval}
   * seconds.
   */
  private static void longRange(Programs programs, Results results, Duration range, int interval) {
    var prometheus = new Prometheus(programs, "");
    prometheus.interval = interval;
    Instant end = Instant.now();
    IntStream.range(0, NODES)
        .forEach(
            number ->
                node(number).only(OF_EFFICIENCY).write(prometheus, "", end.minus(range), end));
    prometheus.flush();
    Results.pause(10);
    var grafana = new GrafanaStandIn(prometheus, programs);
    GrafanaStandIn.Page page = grafana.open("efficiency", end, range, Map.of());
    String what = "efficiency over " + range.toHours() + " h, ";
    results.ratioAtMost(
        0.5,
        what + "all nodes",
        median(page, GRAFANA_12),
        median(grafana.open(released("efficiency"), end, range, Map.of()), GRAFANA_12));
    JsonNode hours =
        page.panels().stream()
            .filter(panel -> panel.path("title").asText().endsWith("GPU Hours"))
            .findFirst()
            .orElseThrow();
    results.atMost(2, what + "the table of hours", median(() -> page.run(hours)), "s");
    results.atMost(
        0.1,
        what + "its allocated hours are off by",
        100
            * Math.abs(
                page.run(hours).stream()
                            .flatMap(List::stream)
                            .mapToDouble(Prometheus.Sample::value)
                            .sum()
                        / (8.0 * NODES * (double) range.toHours())
                    - 1),
        "%");
    prometheus.stop();
  }

  private static Path released(String name) {
    return Release.tree(Release.COMMIT).resolve("config/dashboards/gpumon-" + name + ".json");
  }

  private static double median(GrafanaStandIn.Page page, Loading loading) {
    return median(() -> open(page, loading));
  }

  private static double median(Runnable action) {
    return Results.median(IntStream.range(0, 7).mapToObj(i -> Results.seconds(action)).toList());
  }

  /** Its annotations count too. */
  private static void open(GrafanaStandIn.Page page, Loading loading) {
    together(
        loading.panels(),
        Stream.concat(
            page.openPanels().stream().map(panel -> () -> load(page, panel, loading)),
            Stream.of(page::annotations)));
  }

  private static List<?> load(GrafanaStandIn.Page page, JsonNode panel, Loading loading) {
    return together(
        loading.queries(),
        panel.path("targets").valueStream().map(target -> () -> page.run(panel, target)));
  }

  private static List<?> together(int atOnce, Stream<Supplier<?>> requests) {
    ExecutorService connections = Executors.newFixedThreadPool(atOnce);
    try {
      return requests
          .map(request -> CompletableFuture.supplyAsync(request, connections))
          .toList()
          .stream()
          .map(CompletableFuture::join)
          .toList();
    } finally {
      connections.shutdown();
    }
  }

  /** Every GPU has a pod with one process; every twentieth node has an illegal one and an XID. */
  private static FleetNode node(int number) {
    var node = new FleetNode("node-" + number, "pool-" + number % 10);
    for (int gpu = 0; gpu < 8; gpu++) {
      String uuid = Hardware.uuid(number * 8 + gpu);
      node.gpu(uuid, 0.8, 40, 60, 300)
          .telemetry(
              new Telemetry(
                  Map.of(
                      Figure.MEMORY_TEMPERATURE,
                      66.0,
                      Figure.ENGINE_ACTIVE,
                      0.8,
                      Figure.DRAM_ACTIVE,
                      0.4),
                  Map.of()))
          .pod("worker-" + number + "-" + gpu, Device.whole(uuid), 1, null, 40, 0.8);
    }
    for (HealthSpec.Check check :
        EnumSet.range(HealthSpec.Check.GpuDriver, HealthSpec.Check.LoggedInUsers)) {
      node.check(
          check,
          IntStream.range(0, check.compareTo(HealthSpec.Check.Xid) < 0 ? 8 : 1)
              .mapToObj(gpu -> CheckOutcome.pass("GPU " + gpu, "fine"))
              .toArray(CheckOutcome[]::new));
    }
    if (number % 20 == 0) {
      node.process(new Owner.Host("root", null, null), Device.whole(node.uuid(0)), 1, 0.1)
          .xid(0, 31, Instant.now().minusSeconds(600), "/");
    }
    return node;
  }

  private static void exporter(
      Prometheus prometheus, FleetNode node, int number, Instant from, Instant to) {
    for (int gpu = 0; gpu < 8; gpu++) {
      Map<String, String> labels =
          Map.of(
              "job",
              "dcgm",
              "instance",
              "exporter-" + number,
              "UUID",
              node.uuid(gpu),
              "gpu",
              String.valueOf(gpu),
              "device",
              "nvidia" + gpu,
              "modelName",
              "A100",
              "Hostname",
              "node-" + number,
              "exported_pod",
              "worker-" + number + "-" + gpu);
      FIELDS.forEach(
          field ->
              prometheus.write(
                  "DCGM_FI_" + field,
                  labels,
                  from,
                  to,
                  second ->
                      field.matches(".*(USED|TEMP)")
                          ? (double) (40 + second % 47)
                          : (double) (second % 47) / 47));
    }
  }
}
