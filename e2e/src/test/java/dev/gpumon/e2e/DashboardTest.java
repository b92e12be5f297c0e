package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.standin.FleetNode;
import dev.gpumon.e2e.standin.GrafanaStandIn;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every panel on a real Prometheus. The expected pages are worked out from {@link KnownFleet}. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DashboardTest {
  private static final Instant END = Instant.parse("2026-06-01T12:00:00Z");
  private Programs programs;
  private GrafanaStandIn grafana;

  @BeforeAll
  void loadTheFleet(@TempDir Path dir) {
    programs = new Programs(dir);
    grafana = new GrafanaStandIn(new Prometheus(programs, ""), programs);
    new KnownFleet(grafana.prometheus(), END).load();
  }

  @AfterAll
  void stop() {
    programs.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"cluster", "nodes", "pods", "efficiency", "hosts", "scheduler"})
  void everyPanelShowsTheRightValues(String name) {
    String shown = grafana.open(name, END, Map.of()).text();
    Disk.write(Path.of("e2e/target/pages", name + ".txt"), shown);
    assertThat(shown)
        .as("e2e/target/pages has what was shown")
        .isEqualTo(Disk.read(Path.of("e2e/src/test/pages", name + ".txt")));
  }

  @Test
  void variablesNarrowEveryPanel() {
    assertThat(grafana.open("cluster", END, Map.of("node_pool", "b")).text())
        .contains(
            "Nodes = 2",
            "Allocated = 1; Total = 2",
            "GPU Utilization = 0.3",
            "Illegal GPU Processes [none]: Total = 0",
            "Last XID Error: (Neither")
        .doesNotContain("whole", "shared");
    assertThat(grafana.open("nodes", END, Map.of("node", "whole", "gpu", "0")).text())
        .contains("Exclusive = 1", "Allocated = 1; Total = 1", "whole GPU 0 = 0.8", "none, -")
        .doesNotContain("GPU 1", "shared", "GPU-w1");
    assertThat(grafana.open("pods", END, Map.of("namespace", "ml", "pod", "b")).text())
        .contains("ml/b = 0.16", "ml/b GPU 0 = 0.64")
        .doesNotContain("ml/a", "train", "slice");
    assertThat(grafana.open("cluster", END, Map.of("cluster", "other")).text())
        .contains("(Not monitored)")
        .doesNotContain(" = ");
  }

  @Test
  void anIdleAllocationIsDiagnosedAndItsHoursAreCounted() {
    assertThat(grafana.open("efficiency", END.minusSeconds(7200), Map.of()).text())
        .contains(
            "lazy, ml, Job train, Near zero while allocated, The work is not on the GPU",
            "ml, notebook, lazy, 1\n")
        .containsPattern("ml, 1(\\.00\\d+)?, 0");
  }

  @Test
  void xidsAndIllegalProcessesAreMarkedOnTheCharts() {
    assertThat(grafana.open("nodes", END, Map.of()).annotations())
        .containsExactly(
            "Illegal process of user bob on shared", "XID 31 on shared", "XID 79 on whole");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          aicr-h100-8gpu-k8s       | real GPU 0 = 0            | real GPU 0 = 113.611
          nvidia-docs-a100-mig     | real GPU 1 MIG 13 = 0.995687 | real GPU 1 = 409.692
          runai-mig-4-workloads    | real GPU 0 MIG 8 = 0.408493 | real GPU 0 = 112.252
          runai-mig-disabled-idle  | real GPU 0 = 0            | real GPU 0 = 45.999
          """)
  void realScrapesFillThePanels(String file, String utilization, String power, @TempDir Path dir) {
    Optional<Path> capture = Disk.reference("data/scrapes/" + file + ".prom");
    assumeTrue(capture.isPresent(), "GPUMON_REFERENCE_DATA is not set");
    try (var own = new Programs(dir)) {
      var prometheus = new Prometheus(own, "");
      var node = new FleetNode("real", "");
      Map<Scrape.Series, Double> samples =
          new Scrape(
                  Disk.read(capture.get())
                      .replaceAll("(?m)^(?!DCGM).*\n?", "")
                      .replace("\", ", "\","))
              .all();
      samples.forEach(
          (series, value) ->
              prometheus.write(
                  series.name(), series.labels(), END.minusSeconds(60), END, second -> value));
      samples.keySet().stream()
          .map(series -> series.labels().get("UUID"))
          .distinct()
          .forEach(uuid -> node.gpu(uuid, Double.NaN, 0, Double.NaN, Double.NaN));
      node.write(prometheus, "", END.minusSeconds(60), END);
      prometheus.flush();
      List<String> page =
          new GrafanaStandIn(prometheus, own).open("nodes", END, Map.of()).text().lines().toList();
      assertThat(page)
          .anyMatch(line -> line.startsWith("GPU Utilization [") && line.contains(utilization))
          .anyMatch(line -> line.startsWith("Power Usage [") && line.contains(power));
    }
  }
}
