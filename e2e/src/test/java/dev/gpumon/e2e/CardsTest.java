package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.fleet.StoredNodeReport;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** A card's history, from the kernel's line to the commands, an uninstall and a backup. */
class CardsTest extends OnSimulatedNode {

  private static final String NODE = Hardware.NODE;

  private Chart chart;

  @BeforeAll
  void install() {
    chart = new Chart(cluster, 4);
    installWith("NvLink");
    Workload.start(cluster, Workload.cast().subList(0, 1));
    eventually(() -> assertThat(probe.report().holders()).hasSize(1));
    probe.awaitCondition("CardHistory", "True Recorded");
  }

  private void installWith(String cordonOn) {
    chart.install(
        Probe.FAST[0],
        "nodeActions=Cordon",
        "gpuMonitoring.spec.health.uncordonAfter=0s",
        "gpuMonitoring.spec.health.cordonOn={" + cordonOn + "}");
  }

  @Test
  @Order(1)
  void aHealthyFleetStoresNothing() {
    assertThat(probe.gpumon("cards").out()).startsWith("No incident in the last 30d");
    assertThat(probe.gpumon("card", NODE + "/1").out()).contains("0 incidents", Hardware.uuid(1));
    assertThat(probe.gpumon("nodes", NODE).out())
        .contains("research/Pod/proper", "No incident is stored");
    assertThat(probe.gpumon("nodes", "nowhere").code()).isEqualTo(2);
    assertThat(probe.gpumon("card", "x/../y").code()).isEqualTo(2);
    assertThat(cluster.audit.allWrites()).noneMatch(write -> write.contains("gpucards"));
    assertThat(Stream.of("create", "update", "patch", "delete"))
        .noneMatch(
            verb ->
                cluster
                    .api
                    .as("system:serviceaccount:gpumon:gpumon-agent")
                    .allows("{group: gpumon.dev, resource: gpucards, verb: " + verb + "}"));
  }

  @Test
  @Order(2)
  void aClearedFaultStaysClearedAfterAReinstall() {
    node.host.logKernel(
        "NVRM: Xid (PCI:0000:1a:00): 48, pid=4242, name=secret.py, An uncorrectable double bit"
            + " error");
    eventually(() -> assertThat(cluster.kubectl("get", "gpucards")).contains(NODE, "XID 48"));
    assertThat(probe.gpumon("clear", NODE, "--note=reset by hand").code()).isZero();
    eventually(
        () -> assertThat(card()).contains("A repair was recorded", "By admin: \"reset by hand\""));
    assertThat(probe.gpumon("card", Hardware.uuid(0), "-o=html").out())
        .contains("48, An uncorrectable")
        .doesNotContain("4242", "secret", "research", "proper");
    probe.awaitMarks("True NoFault");

    chart.uninstall();
    assertThat(card()).contains("1 incident", "no node that reports it");
    installWith("Fabric");
    eventually(() -> assertThat(probe.report().xids()).hasSize(1));
    probe.awaitMarks("True NoFault");
    assertThat(probe.report().faults()).isEmpty();
  }

  @Test
  @Order(3)
  void aBadLinkDegradesTheNodeAndCordonsItOnlyIfThatIsAskedFor() {
    node.host.driver.add("vitals 1 12 16 1 400000 89 0 0 0 0");
    eventually(
        () -> assertThat(probe.report().past().cards()).anyMatch(card -> card.nvLinks() == 12));
    node.host.driver.add("vitals 1 8 16 1 400000 89 0 0 0 0");
    eventually(
        () ->
            assertThat(cluster.kubectl("describe", "node", NODE))
                .containsPattern("GpuDegraded +True .* NvLink .*8 links are up"));
    assertThat(probe.marks(NODE)).isEqualTo("True NoFault");
    installWith("NvLink");
    probe.awaitMarks("True NoFault cordoned");
    assertThat(probe.gpumon("clear", NODE, "--gpu=1").out())
        .contains("Accepted as it is now: NvLink");
    probe.awaitMarks("True NoFault");
    assertThat(cluster.kubectl("describe", "node", NODE)).doesNotContain("GpuDegraded");

    node.host.driver.add("vitals 1 4 16 1 400000 89 0 0 0 0");
    probe.awaitMarks("True NoFault cordoned");
    eventually(
        () ->
            assertThat(probe.gpumon("cards").out())
                .containsPattern(NODE + "/1 .* 2 +0 +0 .* failing"));
    chart.uninstall();
    assertThat(cluster.kubectl("get", "node", NODE, "-o=yaml"))
        .doesNotContain("GpuDegraded")
        .contains("unschedulable: true");
  }

  @Test
  @Order(4)
  void theLedgersExportRestoresTheCards() {
    String before = cluster.kubectl("get", "gpucards", "-o=jsonpath={.items[*].spec}");
    Path file =
        Disk.write(cluster.dir.resolve("export.json"), probe.gpumon("ledger", "export").out());
    cluster.kubectl("delete", "gpucards", "--all");
    assertThat(probe.gpumon("ledger", "import", file.toString()).out())
        .contains("Restored the history of 2 cards");
    assertThat(cluster.kubectl("get", "gpucards", "-o=jsonpath={.items[*].spec}"))
        .isEqualTo(before);
    assertThat(probe.gpumon("ledger", "import", file.toString()).out())
        .contains("0 cards; 2 already had a complete history");
  }

  @Test
  @Order(5)
  void aReportThatCannotBeReadIsNamed() {
    cluster.apply(
        "test", "{apiVersion: gpumon.dev/v1alpha1, kind: GpuNodeReport, metadata: {name: odd}}");
    cluster.api.mergePatch(
        StoredNodeReport.PATH + "/odd/status",
        "status: {agentPod: a, coverage: Full, blindSpots: [], gpuCount: -1, gpus: [],"
            + " illegalProcesses: [], endedProcesses: []}");

    eventually(
        () -> assertThat(probe.gpumon("cards").err()).contains("cannot be read", "left out: odd"));
  }

  private String card() {
    return probe.gpumon("card", Hardware.uuid(0)).out().replaceAll("\\s+", " ");
  }
}
