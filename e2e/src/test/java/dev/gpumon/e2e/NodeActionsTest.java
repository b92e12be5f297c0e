package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.Hardware;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** One node's condition and cordon, through faults, people's commands and changes of mode. */
class NodeActionsTest extends OnSimulatedNode {
  private static final String NODE = Hardware.NODE;
  private static final String BROKEN = "False NeedsReboot";

  private Chart chart;

  @BeforeAll
  void install() {
    chart = new Chart(cluster, 4);
    cluster.kubectl("taint", "node", NODE, "theirs=1:PreferNoSchedule");
    chart.install(Probe.FAST);
    Workload.start(cluster, Workload.cast().subList(0, 1));
    probe.awaitMarks("True NoFault");
  }

  @Test
  @Order(1)
  void byDefaultAFaultIsAConditionAndEventsUntilItIsCleared() {
    eventually(
        () ->
            assertThat(node.agent().scrape().label("pod_name", "gpumon_process_info"))
                .containsExactly("proper"));
    fall();
    probe.awaitMarks(BROKEN);
    eventually(
        () ->
            assertThat(probe.events("GpuFault"))
                .extracting(event -> event.getInvolvedObject().getName())
                .containsExactlyInAnyOrder(NODE, "proper"));
    assertThat(cluster.kubectl("describe", "node", NODE))
        .contains(
            "GPU 0 fell off the bus (XID 79). Reboot the node. Pods that were hit: 1.", "theirs=1")
        .containsPattern("Ready +True");
    assertThat(cluster.kubectl("get", "events", "-n", "default", "-o=yaml"))
        .doesNotContain("research");
    assertThat(node.agent().log()).contains("GPU 0 fell off the bus");
    assertThat(
            cluster
                .tryKubectl(
                    "",
                    "auth",
                    "can-i",
                    "patch",
                    "nodes",
                    "--as=system:serviceaccount:gpumon:gpumon-operator")
                .out())
        .startsWith("no");

    assertThat(probe.gpumon("clear", NODE, "--gpu=7").err()).contains("has no GPU 7");
    assertThat(probe.gpumon("clear", "nowhere").code()).isEqualTo(2);
    Programs.Result other = probe.gpumon("clear", NODE, "--gpu=1");
    assertThat(other.out())
        .contains("It cleared no fault.", "Still fails: GPU 0 fell")
        .hasLineCount(2);
    assertThat(other.code()).isEqualTo(1);
    assertThat(probe.gpumon("clear", NODE, "--note=new riser \033[2J").out())
        .contains("Cleared: GPU 0 fell", "Nothing fails.")
        .doesNotContain("Reboot the node");
    probe.awaitMarks("True NoFault");
    assertThat(probe.report().past().repairs().get(0).note()).isEqualTo("new riser ?[2J");
  }

  @Test
  @Order(2)
  void aBrokenNodeIsCordonedAgainAndOneThatIsHeldStaysOutAfterItsRepair() {
    mode("Cordon");
    node.host.driver.add("recovery 1 2");
    probe.awaitMarks(BROKEN + " cordoned");
    cluster.kubectl("uncordon", NODE);
    throughout(4, () -> assertThat(probe.marks(NODE)).isEqualTo(BROKEN));
    probe.awaitMarks(BROKEN + " cordoned");
    eventually(
        () ->
            assertThat(probe.events("GpuNodeCordoned"))
                .anySatisfy(
                    event ->
                        assertThat(event.getMessage())
                            .contains(
                                "cordoned again", "gpumon clear " + NODE, NodeActions.LABEL)));

    assertThat(probe.gpumon("hold", "nowhere").code()).isEqualTo(2);
    assertThat(probe.gpumon("hold", NODE).text())
        .isEqualTo(
            "The cordon of node gpu-node-1 is now yours. gpumon will not lift it. To end it, run:"
                + " kubectl uncordon gpu-node-1\n");
    node.host.driver.remove("recovery.*");
    probe.awaitMarks("True NoFault cordoned");
    throughoutARetry(() -> assertThat(probe.marks(NODE)).isEqualTo("True NoFault cordoned"));
    cluster.kubectl("uncordon", NODE);
  }

  @Test
  @Order(3)
  void aLabelOptsTheNodeOutHoweverManyHaveWrittenToIt() {
    node.host.driver.add("recovery 1 2");
    probe.awaitMarks(BROKEN + " cordoned");
    IntStream.range(0, 12)
        .forEach(
            writer ->
                cluster.apply(
                    "writer-" + writer,
                    "{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {writer-%d: a}}}"
                        .formatted(NODE, writer)));
    cluster.kubectl("label", "node", NODE, NodeActions.LABEL + "=Disabled");
    probe.awaitMarks("");

    cluster.kubectl("label", "node", NODE, NodeActions.LABEL + "-");
    probe.awaitMarks(BROKEN + " cordoned");
    assertThat(probe.refusals()).isEmpty();
  }

  @Test
  @Order(4)
  void turningItDownAndUninstallingLeaveABrokenNodeCordonedAndNothingElse() {
    mode("Condition");
    assertThat(probe.marks(NODE)).isEqualTo(BROKEN + " cordoned");
    mode("Disabled");
    assertThat(probe.marks(NODE)).isEqualTo("cordoned");
    cluster.kubectl("uncordon", NODE);
    eventually(
        () -> assertThat(chart.leftovers()).noneMatch(name -> name.contains("release-nodes")));
    mode("Cordon");
    probe.awaitMarks(BROKEN + " cordoned");
    assertThat(probe.gpumon("uninstall", "--dry-run").out().replaceAll("\\s+", " "))
        .contains("stay cordoned until you run kubectl uncordon: " + NODE);
    chart.uninstall();
    assertThat(cluster.kubectl("get", "node", NODE, "-o=yaml"))
        .doesNotContain("gpumon", "GpuHealthy")
        .contains("theirs", "Ready", "unschedulable: true");
    assertThat(probe.events("GpuNodeHandedOver")).hasSize(1);
  }

  private void mode(String mode) {
    chart.install(
        Probe.FAST[0],
        Probe.FAST[1],
        "gpuMonitoring.spec.health.uncordonAfter=0s",
        "nodeActions=" + mode);
  }

  private void fall() {
    node.host.logKernel("NVRM: Xid (PCI:0000:1a:00): 79, pid=1, GPU has fallen off the bus.");
  }
}
