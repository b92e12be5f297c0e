package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.support.Kube;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The dashboard's queries on a real Prometheus that scrapes the real agent and operator. */
class DashboardTest extends OnSimulatedNode {
  private static final double GIB = 1L << 30;

  private final String prometheus = "127.0.0.1:" + Programs.freePort();
  private JsonNode dashboard;
  private Path exporterTargets;

  @BeforeAll
  void install() {
    cluster.own(new GpuOperatorStandIn(cluster));
    new Chart(cluster, 4).install(Probe.FAST);
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    dashboard =
        Kube.SERIALIZATION.unmarshal(
            cluster
                .client
                .configMaps()
                .inNamespace("gpumon")
                .withName("gpumon-dashboard-cluster")
                .require()
                .getData()
                .get("gpumon-cluster.json"),
            JsonNode.class);
    Workload.start(cluster, Workload.cast().subList(0, 2));
    exporterTargets = Disk.write(cluster.dir.resolve("exporter.json"), "[]");
    // The agent is scraped twice, as when an old and a new pod overlap: nothing may double.
    Path config =
        Disk.write(
            cluster.dir.resolve("prometheus.yaml"),
            """
            global: {scrape_interval: 1s}
            scrape_configs:
              - {job_name: gpumon, static_configs: [{targets: ["%1$s", "%2$s"]}]}
              - {job_name: again, static_configs: [{targets: ["%1$s"]}]}
              - {job_name: dcgm, file_sd_configs: [{files: ["%3$s"], refresh_interval: 1s}]}
            """
                .formatted(node.agent().address(), node.operator().address(), exporterTargets));
    cluster.programs.start(
        "prometheus",
        List.of(
            Programs.tool("prometheus"),
            "--config.file=" + config,
            "--web.listen-address=" + prometheus,
            "--storage.tsdb.path=" + cluster.dir.resolve("tsdb")));
  }

  @Test
  @Order(1)
  void withNoExporterTheAgentsFiguresFillThePanels() {
    eventually(
        () -> {
          assertThat(values("Illegal GPU Processes")).containsExactly(1.0);
          assertThat(values("Total GPU Nodes")).containsExactly(1.0);
          assertThat(values("Allocated GPUs")).containsExactly(1.0, 2.0);
          assertThat(values("Allocated GPU Memory")).containsExactly(0.5);
          assertThat(values("Used GPU Memory")).containsExactly(24.0 / 160);
          assertThat(values("Average GPU Utilization").get(0)).isCloseTo(0.575, within(1e-9));
          assertThat(values("GPU Memory Copy Utilization")).containsExactly(0.3);
          assertThat(values("Monitoring Coverage")).containsExactly(1.0, 0.0, 0.0);
          assertThat(results("Illegal GPU Process History"))
              .singleElement()
              .satisfies(
                  row ->
                      assertThat(row.path("metric").toString() + row.at("/value/1"))
                          .contains(Hardware.NODE, "Pod research/env-all", "VisibleDevicesEnv")
                          .endsWith("\"1\""));
        });
    assertThat(results("Last XID Error"))
        .as("it must not say 'none' where nothing is watching")
        .isEmpty();
  }

  @Test
  @Order(2)
  void theExportersFiguresTakeOverWhenItIsScraped() {
    Disk.write(exporterTargets, "[{\"targets\": [\"" + node.exporter().address() + "\"]}]");

    eventually(() -> assertThat(values("Used GPU Memory")).containsExactly(60.0 / 160));
    assertThat(values("Average GPU Utilization").get(0)).isCloseTo(0.6, within(1e-9));
    assertThat(results("GPU Node Details"))
        .filteredOn(row -> row.at("/metric/gpu").asText().equals("0"))
        .extracting(row -> row.at("/value/1").asDouble())
        .containsExactly(0.8, 0.4, 40 * GIB, 80 * GIB, 80 * GIB, 300.0, 70.0, 76.0);
    assertThat(results("GPU Node Details").stream().map(row -> row.path("metric")).distinct())
        .as("the table merges rows by their labels")
        .hasSize(2);
    assertThat(results("Last XID Error"))
        .extracting(row -> row.at("/metric/err_msg").asText())
        .containsExactly("none");
  }

  @Test
  @Order(3)
  void anXidShowsItsCodeMeaningNodeAndAge() {
    node.exporter().exporter().raiseXid(79);

    eventually(
        () ->
            assertThat(results("Last XID Error"))
                .singleElement()
                .satisfies(
                    row -> {
                      assertThat(row.path("metric").toString())
                          .contains(
                              "\"err_code\":\"79\"",
                              "Meaning of 79",
                              "\"gpu\":\"1\"",
                              Hardware.NODE);
                      assertThat(row.at("/value/1").asDouble()).isBetween(0.0, 600.0);
                    }));
  }

  @Test
  @Order(4)
  void aBlindNodeShowsNoCountOfIllegalProcesses() {
    node.host.driver.add("init 9");

    eventually(() -> assertThat(values("Monitoring Coverage")).containsExactly(0.0, 0.0, 1.0));
    eventually(() -> assertThat(values("Illegal GPU Processes")).isEmpty());
  }

  private List<Double> values(String title) {
    return results(title).stream().map(row -> row.at("/value/1").asDouble()).toList();
  }

  /** The results of all of a panel's queries, in order. */
  private List<JsonNode> results(String title) {
    JsonNode panel =
        dashboard
            .path("panels")
            .valueStream()
            .filter(each -> each.path("title").asText().equals(title))
            .findFirst()
            .orElseThrow();
    return panel
        .path("targets")
        .valueStream()
        .map(
            target ->
                target
                    .path("expr")
                    .asText()
                    .replace("$node", ".+")
                    .replace("$__rate_interval", "1m"))
        .map(
            query ->
                Http.get(prometheus, "/api/v1/query?query=" + URLEncoder.encode(query, UTF_8))
                    .orElseThrow(() -> new AssertionError("refused: " + query)))
        .flatMap(
            body ->
                Kube.SERIALIZATION.unmarshal(body, JsonNode.class).at("/data/result").valueStream())
        .toList();
  }
}
