package dev.gpumon.e2e.bench;

import dev.gpumon.agent.health.Outcome;
import dev.gpumon.api.HealthSpec;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.standin.FleetNode;
import dev.gpumon.e2e.standin.GrafanaStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Owner;
import java.nio.file.Files;
import java.nio.file.Path;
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

  /** A browser loads this many panels at once. */
  private static final int BROWSER = 6;

  private static final List<String> FIELDS =
      List.of(
          "DEV_GPU_UTIL",
          "DEV_MEM_COPY_UTIL",
          "DEV_FB_USED",
          "DEV_POWER_USAGE",
          "DEV_GPU_TEMP",
          "DEV_MEMORY_TEMP",
          "DEV_XID_ERRORS",
          "DEV_VGPU_LICENSE_STATUS",
          "PROF_GR_ENGINE_ACTIVE",
          "PROF_DRAM_ACTIVE");

  private DashboardsBench() {}

  public static void main(String[] arguments) {
    var results = new Results();
    Path dir = Disk.get(() -> Files.createTempDirectory("gpumon"));
    try (var programs = new Programs(dir)) {
      var prometheus = new Prometheus(programs, "");
      Instant end = Instant.now();
      IntStream.range(0, NODES)
          .forEach(number -> load(prometheus, number, end.minusSeconds(3600), end));
      prometheus.flush();
      Results.pause(10);
      var grafana = new GrafanaStandIn(prometheus, programs);
      // The first queries after so large a load also pay for the growth of Prometheus's heap.
      var unused = median(() -> open(grafana, "cluster", end, Map.of(), BROWSER));
      for (String name : List.of("cluster", "nodes", "pods", "efficiency", "hosts")) {
        results.atMost(
            5,
            name + ", all nodes",
            median(() -> open(grafana, name, end, Map.of(), BROWSER)),
            "s");
        results.say(
            name + ", all nodes, one query after another",
            median(() -> open(grafana, name, end, Map.of(), 1)),
            "s");
        Map<String, String> one =
            name.equals("pods")
                ? Map.of("namespace", "ml", "pod", "worker-7-0")
                : Map.of("node", "node-7");
        results.atMost(
            1,
            name + (name.equals("pods") ? ", one pod" : ", one node") + ", one query after another",
            median(() -> open(grafana, name, end, one, 1)),
            "s");
      }
    } finally {
      Disk.delete(dir);
    }
    results.exit();
  }

  private static double median(Runnable action) {
    return Results.median(IntStream.range(0, 5).mapToObj(i -> Results.seconds(action)).toList());
  }

  /** Its hidden variables and its annotations count too. */
  private static void open(
      GrafanaStandIn grafana, String name, Instant end, Map<String, String> chosen, int atOnce) {
    GrafanaStandIn.Page page = grafana.open(name, end, chosen);
    ExecutorService connections = Executors.newFixedThreadPool(atOnce);
    Stream.<Supplier<?>>concat(
            page.openPanels().stream().map(panel -> () -> page.run(panel)),
            Stream.of(page::annotations))
        .map(request -> CompletableFuture.supplyAsync(request, connections))
        .toList()
        .forEach(CompletableFuture::join);
    connections.shutdown();
  }

  /** Every GPU has a pod with one process; every twentieth node has an illegal one and an XID. */
  private static void load(Prometheus prometheus, int number, Instant from, Instant to) {
    var node = new FleetNode("node-" + number, "pool-" + number % 10);
    for (int gpu = 0; gpu < 8; gpu++) {
      String uuid = Hardware.uuid(number * 8 + gpu);
      node.gpu(uuid, 0.8, 40, 60, 300)
          .pod("worker-" + number + "-" + gpu, Device.whole(uuid), 1, null, 40, 0.8);
      Map<String, String> labels =
          Map.of(
              "job",
              "dcgm",
              "instance",
              "exporter-" + number,
              "UUID",
              uuid,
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
      double xid = gpu == 0 && number % 20 == 0 ? 31 : 0;
      FIELDS.forEach(
          field ->
              prometheus.write(
                  "DCGM_FI_" + field,
                  labels,
                  from,
                  to,
                  second -> field.contains("XID") ? xid : (double) (40 + second % 47)));
    }
    for (HealthSpec.Check check :
        EnumSet.range(HealthSpec.Check.GpuDriver, HealthSpec.Check.LoggedInUsers)) {
      node.check(
          check,
          IntStream.range(0, check.compareTo(HealthSpec.Check.Xid) < 0 ? 8 : 1)
              .mapToObj(gpu -> Outcome.pass("GPU " + gpu, "fine"))
              .toArray(Outcome[]::new));
    }
    if (number % 20 == 0) {
      node.process(new Owner.Host("root", null, null), Device.whole(node.uuid(0)), 1, 0.1);
    }
    node.write(prometheus, "", from, to);
  }
}
