package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.app.cli.install.WithoutExporter;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Prometheus;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.standin.FleetNode;
import dev.gpumon.e2e.standin.GrafanaStandIn;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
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
  private String withoutRules;

  @BeforeAll
  void loadTheFleet(@TempDir Path dir) {
    programs = new Programs(dir);
    grafana = new GrafanaStandIn(new Prometheus(programs, ""), programs);
    var fleet = new KnownFleet(grafana.prometheus(), END);
    fleet.load();
    withoutRules = grafana.open("efficiency", END, Map.of()).text();
    fleet.record();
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
            "Nodes = 3",
            "Allocated = 1; Total = 2",
            "GPU Utilization = 0.3",
            "Illegal GPU Processes [none]: Total = 0",
            "Faults [none]:  = 0",
            "None where the kernel log is read",
            "Not known on some nodes")
        .doesNotContain("whole", "shared");
    assertThat(grafana.open("nodes", END, Map.of("node", "whole", "gpu", "0")).text())
        .contains(
            "Exclusive = 1",
            "Allocated = 1; Total = 1",
            "whole GPU 0 = 0.8",
            "(None for these GPUs")
        .doesNotContain("GPU 1", "shared", "GPU-w1");
    assertThat(grafana.open("pods", END, Map.of("namespace", "ml", "pod", "b")).text())
        .contains("ml/b = 0.16", "ml/b GPU 0 = 0.64")
        .doesNotContain("ml/a", "ml/train", "slice");
    assertThat(grafana.open("pods", END, Map.of("workload", "train")).text())
        .contains("GPUs = 2.75");
    assertThat(grafana.open("pods", END, Map.of("workload", "rain")).text())
        .contains("GPUs Held [none]: (None")
        .doesNotContain("ml/");
    assertThat(grafana.open("nodes", END, Map.of("node", "gone")).text())
        .contains("Not seen, gone, Its agent is silent, 1200");
    assertThat(grafana.open("cluster", END, Map.of("cluster", "other")).text())
        .contains("(Not monitored)")
        .doesNotContain(" = ");
  }

  @Test
  void anIdleHolderIsDiagnosedThoughAnIntruderKeepsItsGpuBusy() {
    assertThat(grafana.open("efficiency", END.minusSeconds(7200), Map.of()).text())
        .contains(
            "lazy, ml, train, Near zero while allocated, The work is not on the GPU",
            "a forgotten notebook., 1\n",
            "ml, train, notebook, lazy, 1\n")
        .containsPattern("Idle, Allocated\\s+ml, 1(\\.00\\d+)?, 1(\\.00\\d+)?");
  }

  @Test
  void xidsAndIllegalProcessesAreMarkedOnTheCharts() {
    assertThat(grafana.open("nodes", END, Map.of()).annotations())
        .containsExactly(
            "Illegal process of user bob on shared", "XID 31 on shared", "XID 79 on whole");
  }

  @Test
  void anXidIsMarkedWhateverTheStep() {
    for (int hours : List.of(2, 24, 7 * 24, 30 * 24)) {
      for (int later = 0; later < 3600; later += 450) {
        assertThat(
                grafana
                    .open("nodes", END.plusSeconds(later), Duration.ofHours(hours), Map.of())
                    .annotations())
            .contains("XID 31 on shared", "XID 79 on whole");
      }
    }
  }

  @Test
  void withoutTheRulesTheDiagnosesSaySoAndTheHoursAreThere() {
    assertThat(withoutRules)
        .containsPattern(
            "(?s)Wastes the Most:.*rules are not loaded.*GPU Hours:.*ml, .*Idle Allocated"
                + " GPUs:.*rules are not loaded.*Current Diagnoses:.*rules are not loaded");
  }

  @Test
  void anIdleSlurmJobIsCountedAndListed(@TempDir Path dir) {
    try (var own = new Programs(dir)) {
      var fleet = new KnownFleet(new Prometheus(own, ""), END);
      Instant from = fleet.ago(1);
      fleet.write(
          "", "slurm_job=7 account=lab node=hpc1", "gpumon_slurm_job_node_gpus=2", from, END);
      fleet.write("", "job=slurm", "slurm_jobs_running=1", from, END);
      Map<String, String> holder =
          Map.of("node", "hpc1", "UUID", "GPU-a", "workload", "Slurm job 7");
      fleet
          .prometheus()
          .write("gpumon_holder_utilization_ratio", holder, from, END, second -> 0.01);
      fleet.prometheus().write("holder:gpumon_idle_share_ratio", holder, from, END, second -> 1);
      fleet.prometheus().flush();
      assertThat(
              new GrafanaStandIn(fleet.prometheus(), own).open("scheduler", END, Map.of()).text())
          .contains("Idle Jobs [none]:  = 1", "7, lab, hpc1, 2, 0.01, 1");
    }
  }

  /**
   * Its increase() does not extrapolate, so the hours differ in their third digit. It also drops an
   * ended series sooner, and keeps an empty label.
   */
  @Test
  void victoriaMetricsShowsTheSameWithSixtyFourNodesChosen() {
    var victoria = new GrafanaStandIn(Prometheus.victoriaMetrics(programs), programs);
    var fleet = new KnownFleet(victoria.prometheus(), END);
    fleet.load();
    fleet.record();
    Map<String, String> chosen =
        Map.of(
            "node",
            IntStream.range(100, 158)
                .mapToObj(
                    i -> "ip-10-100-200-" + i + "\\\\.ap-southeast-2\\\\.compute\\\\.internal")
                .collect(joining("|", "(", "|amd|bare|gone|mig|shared|whole)")));
    for (String name : List.of("cluster", "nodes", "pods", "efficiency", "hosts", "scheduler")) {
      UnaryOperator<String> rounded =
          text ->
              text.replace("old whole/0 = 0.6; ", "")
                  .replace("Node, Workload, Pattern", "Node, Pattern")
                  .replace("whole, -, Zero", "whole, Zero")
                  .replaceFirst(
                      "ml, 0\\.(49|50)\\d+, 0\\.2[34]\\d*, 0\\.625, 1\\.3\\d+",
                      "ml, 0.5, 0.24, 0.625, 1.4")
                  .replaceAll(
                      "(?m)^(  No pod, |  ml, (?=0\\.\\d+$)|Total Energy.*= )(0\\.\\d)\\d*$",
                      "$1$2");
      assertThat(rounded.apply(victoria.open(name, END, chosen).text()))
          .isEqualTo(rounded.apply(Disk.read(Path.of("e2e/src/test/pages", name + ".txt"))));
    }
    assertThat(victoria.open("nodes", END, chosen).annotations()).contains("XID 31 on shared");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
"""
          nvidia-docs-a100-mig    | GPU Utilization    | real GPU 1 MIG 13 = 0.995687
runai-mig-4-workloads   | GPU Utilization    | real GPU 0 MIG 8 = 0.408493
""")
  void realScrapesFillThePanels(String file, String panel, String shown, @TempDir Path dir) {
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
      assertThat(page).anyMatch(line -> line.startsWith(panel + " [") && line.contains(shown));
    }
  }

  @Test
  void thePanelsThatStatusCallsOffAreThoseThatEmptyWithoutTheExporter() {
    List<String> onHopper = WithoutExporter.on(/* allHaveGpm= */ true).panels();
    assertThat(emptiedWithout("DCGM_FI_")).hasSizeLessThanOrEqualTo(5).hasSameElementsAs(onHopper);
    assertThat(emptiedWithout("DCGM_FI_|gpumon_gpu_[a-z0-9]+_(active|occupancy)_"))
        .hasSameElementsAs(WithoutExporter.on(/* allHaveGpm= */ false).panels());
  }

  /** The panels that are empty if no series' name starts like this, and only then. */
  private Set<String> emptiedWithout(String names) {
    Set<String> emptied = new TreeSet<>();
    for (String name : List.of("cluster", "nodes", "pods", "efficiency", "hosts", "scheduler")) {
      GrafanaStandIn.Page page = grafana.open(name, END, Map.of());
      JsonNode without =
          Kube.SERIALIZATION.unmarshal(
              page.json().toString().replaceAll(names, "gone_"), JsonNode.class);
      List<String> emptyAnyway = page.emptyPanels();
      new GrafanaStandIn.Page(grafana, without, END, page.range(), page.variables())
          .emptyPanels().stream()
              .filter(panel -> !emptyAnyway.contains(panel))
              .forEach(panel -> emptied.add(panel.replaceFirst(":.*", "")));
    }
    return emptied;
  }
}
