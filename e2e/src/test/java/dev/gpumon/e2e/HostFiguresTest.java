package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.standin.FleetNode;
import dev.gpumon.e2e.standin.GrafanaStandIn;
import dev.gpumon.node.gpu.Sysfs;
import dev.gpumon.observability.query.HostFigure;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The recording rules and host panels over a real node_exporter. */
class HostFiguresTest {
  @Test
  void everyFigureIsRecordedAndAgreesWithThisMachine(@TempDir Path dir) {
    try (var programs = new Programs(dir)) {
      String exporter = "127.0.0.1:" + Programs.freePort();

      programs.start(
          "node_exporter",
          List.of(
              Programs.tool("node_exporter"),
              "--web.listen-address=" + exporter,
              "--collector.disable-defaults",
              "--collector.cpu",
              "--collector.meminfo",
              "--collector.stat",
              "--collector.uname",
              "--collector.netdev"));
      var prometheus =
          new Prometheus(
              programs,
              "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: ["
                  + Path.of("config/prometheus/rules.yaml").toAbsolutePath()
                  + "]\nscrape_configs: [{job_name: node, static_configs: [{targets: ['"
                  + exporter
                  + "']}]}]");
      String node = Sysfs.text(Path.of("/proc/sys/kernel/hostname"));
      new FleetNode(node, "")
          .gpu("GPU-0", 0.25, 1, 40, 1)
          .gpu("GPU-1", 0.75, 1, 60, 1)
          .write(prometheus, "", Instant.now(), Instant.now());
      prometheus.flush();

      String meminfo = Disk.read(Path.of("/proc/meminfo"));
      boolean networked =
          Sysfs.children(Path.of("/sys/class/net")).stream()
              .anyMatch(device -> device.getFileName().toString().matches("(eth|en).*"));
      List<String> expected =
          Stream.of(HostFigure.values())
              .map(HostFigure::recorded)
              .filter(
                  name ->
                      (networked || !name.contains("network"))
                          && (meminfo.contains("HardwareCorrupted") || !name.contains("corrupted")))
              .toList();
      Map<String, Double> recorded = new HashMap<>();
      eventually(
          () -> {
            prometheus
                .query("{__name__=~\"node:gpumon_.+\",node=\"" + node + "\"}", Instant.now())
                .forEach(sample -> recorded.put(sample.labels().get("__name__"), sample.value()));
            assertThat(recorded.keySet())
                .containsAll(expected)
                .contains("node:gpumon_gpu_temperature_celsius");
          });
      double total =
          1024
              * Double.parseDouble(
                  meminfo.lines().findFirst().orElseThrow().replaceAll("[^0-9]", ""));
      assertThat(recorded)
          .containsEntry("node:gpumon_memory_total_bytes", total)
          .containsEntry("node:gpumon_gpu_utilization_ratio", 0.5)
          .containsEntry("node:gpumon_gpu_temperature_celsius", 50.0);
      assertThat(recorded.get("node:gpumon_memory_used_bytes")).isBetween(1e6, total);
      assertThat(recorded.get("node:gpumon_memory_used_ratio"))
          .isCloseTo(1 - recorded.get("node:gpumon_memory_available_bytes") / total, within(0.05));
      assertThat(
              new GrafanaStandIn(prometheus, programs)
                  .open("hosts", Instant.now(), Map.of())
                  .emptyPanels())
          .noneMatch(panel -> panel.matches("(CPU|Memory|Blocked).*"));
    }
  }
}
