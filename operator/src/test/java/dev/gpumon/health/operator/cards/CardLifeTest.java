package dev.gpumon.health.operator.cards;

import static dev.gpumon.health.agent.HealthFixture.XID;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.gpumon.api.card.CardRecord;
import dev.gpumon.api.card.Incident;
import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.health.agent.HealthFixture;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.testing.ReportBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The agent's own code on a made-up node, and the operator's, from a kernel's line to a GpuCard.
 */
class CardLifeTest {

  private static final int NOW = 7200;

  private final MemoryCardStore store = new MemoryCardStore();
  private final SnapshotBuilder cluster = new SnapshotBuilder();
  private HealthFixture node;
  private CardsPart operator;
  private int failures;
  private Instant operatorTime = Instant.now();

  @BeforeEach
  void boot(@TempDir Path dir) {
    node = new HealthFixture(dir);
    node.gpus = List.of(gpu(0, "GPU-a", Recovery.NONE), gpu(1, "GPU-b", Recovery.NONE));
    node.cards = store;
    node.restart(node.report());
    operator = new CardsPart(store, 1 << 20, () -> operatorTime);
  }

  @Test
  void aHealthyNodeAndAJobsOwnXidsStoreNothing() throws IOException {
    node.log(4, NOW, XID + "13, Graphics Exception", 5);
    node.awaitXids("13 x5 GPU-a [ml/train]");
    settle();
    assertThat(store.writes).isZero();
  }

  @Test
  void aBurstIsOneIncidentWithTheDriversLinesAndNoProcess() throws IOException {
    node.log(4, NOW, XID + "48, pid=77, name=se,cr et, An uncorrectable double bit error", 20);
    fail("79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.");
    node.gpus = List.of(gpu(0, "GPU-a", Recovery.LOST), gpu(1, "GPU-b", Recovery.REBOOT));
    settle();
    assertThat(store.records).containsOnlyKeys("gpu-a");
    Incident incident = only("gpu-a");
    assertThat(incident.symptoms())
        .extracting(Incident.Symptom::line)
        .containsExactlyInAnyOrder(
            XID + "48, An uncorrectable double bit error",
            XID + "79, GPU has fallen off the bus.",
            null);
    assertThat(incident.jobsHit()).isEqualTo(1);
    assertThat(incident.hardware().serial()).isEqualTo("S-GPU-a");
    assertThat(incident.toString()).doesNotContain("train");
    int writes = store.writes;
    node.later = Duration.ofSeconds(20);
    settle();
    assertThat(store.writes).isEqualTo(writes);
  }

  @Test
  void theThirdIncidentOutlastsRebootsAndAMoveUntilItIsCleared() throws IOException {
    for (String xid : List.of("79, fell", "48, double bit", "95, uncontained")) {
      assertThat(node.faults()).isEmpty();
      fail(xid);
      node.reboot();
      settle();
    }
    assertThat(store.records.get("gpu-a").incidents())
        .extracting(each -> each.end() == null ? "lasts" : each.end().how())
        .containsExactlyInAnyOrder("lasts", "Reboot", "Reboot");
    assertThat(node.report().incidents()).hasSize(1);
    String held =
        "GPU 0 has failed 3 times in 30 days. Have it inspected, and then run gpumon clear.";
    assertThat(node.faults()).containsExactly(held);

    store.reachable = false;
    node.reboot();
    assertThat(node.faults()).containsExactly(held);
    store.reachable = true;
    operatorTime = operatorTime.plus(Duration.ofDays(500));
    settle();
    assertThat(node.faults()).containsExactly(held);

    operatorTime = Instant.now();
    node.gpus = List.of(gpu(0, "GPU-new", Recovery.NONE));
    assertThat(node.faults()).isEmpty();
    settle();
    store.node = "gpu-2";
    node.gpus = List.of(gpu(0, "GPU-a", Recovery.NONE));
    reinstall();
    assertThat(node.faults()).containsExactly(held);

    clear();
    assertThat(node.faults()).isEmpty();
    assertThat(store.records.get("gpu-a").heldFor()).isNull();
    assertThat(store.records.get("gpu-a").inspections())
        .extracting(CardRecord.Inspection::by)
        .containsExactly("admin");
    reinstall();
    assertThat(node.faults()).isEmpty();
  }

  @Test
  void aClearedFaultStaysClearedAfterAReinstallOrARestoreAndANewOneDoesNot() throws IOException {
    fail("48, double bit");
    node.log(4, NOW, XID + "48, double bit");
    node.awaitXids("48 x2 GPU-a [ml/train]");
    NodeStatus backup = node.report();
    clear();
    assertThat(only("gpu-a").end())
        .extracting(Incident.End::how, Incident.End::by, Incident.End::note)
        .containsExactly("Cleared", "admin", "reseated");

    node.restart(backup);
    assertThat(node.faults()).isEmpty();
    reinstall();
    node.awaitXids("48 x2 GPU-a [ml/train]");
    assertThat(node.faults()).isEmpty();
    settle();
    assertThat(store.records.get("gpu-a").incidents()).hasSize(1);
    fail("48, double bit");
    assertThat(store.records.get("gpu-a").incidents()).hasSize(2);
  }

  @Test
  void anIncidentThatLastsThroughAReinstallIsNotCountedTwice() throws IOException {
    fail("79, fell");
    reinstall();
    node.awaitXids("79 x1 GPU-a [ml/train]");
    settle();
    assertThat(only("gpu-a").end()).isNull();
  }

  @Test
  void theHoursLostIncludeTheFreeCardsBehindTheCordon() throws IOException {
    fail("79, fell");
    node.later = Duration.ofHours(1);
    store.cordoned = true;
    settle();
    node.later = Duration.ofHours(3);
    node.gpus = List.of(gpu(0, "GPU-new", Recovery.NONE), gpu(1, "GPU-b", Recovery.NONE));
    settle();
    assertThat(only("gpu-a").end().how()).isEqualTo("Replaced");
    assertThat(only("gpu-a").hoursLost(Instant.MAX)).isCloseTo(1 + 2 * 2, within(0.03));
  }

  @Test
  void aSwitchAndARequestOfEveryCardAreTheNodesAndAFlapIsOneIncident() throws IOException {
    for (Recovery asked :
        List.of(Recovery.REBOOT, Recovery.REBOOT, Recovery.NONE, Recovery.REBOOT, Recovery.NONE)) {
      node.gpus = List.of(gpu(0, "GPU-a", asked), gpu(1, "GPU-b", asked));
      node.later = node.later.plusMinutes(1);
      settle();
    }
    node.later = node.later.plusMinutes(3);
    settle();
    assertThat(only("node.gpu-1").end().how()).isEqualTo("Recovered");
    for (int slot = 5; slot < 8; slot++) {
      node.log(
          4, NOW, "nvidia-nvswitch0: SXid (PCI:0000:0" + slot + ":00.0): 20034, Fatal, Link 30");
    }
    Awaitility.await().until(() -> node.faults().size() == 3);
    settle();
    assertThat(store.records).containsOnlyKeys("node.gpu-1");
    assertThat(store.records.get("node.gpu-1").incidents()).hasSize(4);
    assertThat(store.records.get("node.gpu-1").heldFor()).isNull();
  }

  @Test
  void aBadLinkIsAnIncidentThatLastsThroughABoot() throws IOException {
    node.gpus = List.of(withLinks(18));
    settle();
    node.gpus = List.of(withLinks(12));
    node.await(HealthSpec.Check.NvLink, "fail");
    node.host.write("proc/uptime", "30.0 1.0");
    node.reboot();
    node.await(HealthSpec.Check.NvLink, "unknown");
    settle();
    assertThat(only("gpu-a").link()).contains("NvLink");
    assertThat(only("gpu-a").end()).isNull();
    node.later = Duration.ofMinutes(11);
    settle();
    assertThat(only("gpu-a").end()).isNull();
    node.gpus = List.of(withLinks(18));
    node.await(HealthSpec.Check.NvLink, "pass");
    node.later = Duration.ofMinutes(15);
    settle();
    assertThat(only("gpu-a").end()).isNotNull();
    assertThat(only("gpu-a").hoursLost(Instant.MAX)).isZero();
  }

  private static GpuState gpu(int slot, String uuid, Recovery recovery) {
    return HealthFixture.gpu(slot, uuid, recovery, Vitals.UNKNOWN);
  }

  private static GpuState withLinks(int links) {
    return HealthFixture.gpu(
        0,
        "GPU-a",
        Recovery.NONE,
        new Vitals(
            links, 16, 16, 1, 700, 89, 0, 0, 0, 0, 0, true, false, Vitals.Fabric.NOT_SUPPORTED));
  }

  private void fail(String xid) throws IOException {
    // Incidents are ordered by their second, so each gets one of its own.
    node.log(4, NOW - 60 + 15 * failures++, XID + xid);
    Awaitility.await()
        .pollInterval(Duration.ofMillis(10))
        .until(() -> node.faults().toString().contains("XID " + xid.substring(0, 2)));
    settle();
  }

  private void clear() {
    List<String> ids = node.poll().faults().stream().map(GpuFault::id).toList();
    node.health.repair(new RepairRequest("request", null, ids, "reseated", "admin"), Instant.now());
    settle();
  }

  private void reinstall() {
    node.restart(new ReportBuilder().set("gpus", List.of()).build());
  }

  private void settle() {
    for (int pass = 0; pass < 3; pass++) {
      operatorTime = operatorTime.plusSeconds(1);
      operator.run(cluster.reporting(store.node, node.report()).build());
    }
  }

  private Incident only(String name) {
    assertThat(store.records.get(name).incidents()).hasSize(1);
    return store.records.get(name).latest();
  }
}
