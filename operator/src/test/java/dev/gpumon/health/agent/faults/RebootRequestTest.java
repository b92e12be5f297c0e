package dev.gpumon.health.agent.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.health.agent.HealthFixture;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Vitals;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When one GPU fails badly enough, the driver asks for a reboot on all eight. */
class RebootRequestTest {
  private static final String OF_THE_NODE =
      "Every GPU needs a reboot, the driver says. Reboot the node.";

  private HealthFixture node;

  @BeforeEach
  void boot(@TempDir Path dir) {
    node = new HealthFixture(dir);
    ask(0, Recovery.NONE);
    node.poll();
  }

  @Test
  void sixteenRequestsAreOneFaultBesideThatOfTheCardThatCausedThem() throws IOException {
    ask(8, Recovery.REBOOT);
    logRequests();
    node.log(4, 7200, HealthFixture.XID + "79, GPU has fallen off the bus.");
    awaitXids(9);

    assertThat(node.faults())
        .containsExactly("GPU 0 fell off the bus (XID 79). Reboot the node.", OF_THE_NODE);
    assertThat(node.results(Check.Recovery)).isEqualTo("fail");
    List<GpuFault> faults = node.poll().faults();
    assertThat(faults.get(1).hitPods()).extracting(GpuFault.AffectedPod::name).contains("train");

    node.restart(node.report());
    assertThat(node.poll().faults()).isEqualTo(faults);
    ask(0, Recovery.NONE);
    node.reboot();
    assertThat(node.faults()).isEmpty();
  }

  @Test
  void aRequestOfOnlySomeCardsNamesThem() {
    ask(2, Recovery.REBOOT);
    assertThat(node.poll().faults()).extracting(GpuFault::gpuIndex).containsExactlyInAnyOrder(0, 1);
  }

  @Test
  void theFaultEndsWhenTheDriverStopsAskingButNotWhenItCannotBeAsked() {
    ask(8, Recovery.REBOOT);
    assertThat(node.faults()).containsExactly(OF_THE_NODE);
    ask(8, Recovery.UNKNOWN);
    assertThat(node.faults()).containsExactly(OF_THE_NODE);
    ask(0, Recovery.NONE);
    assertThat(node.faults()).isEmpty();
  }

  @Test
  void requestsThatAreOnlyInTheLogStandUntilTheReboot() throws IOException {
    logRequests();
    awaitXids(8);
    NodeStatus report = node.report();
    node.restart(report);
    assertThat(node.faults()).containsExactly(OF_THE_NODE);
  }

  @Test
  void disablingRecoveryDoesNotHideTheXids() throws IOException {
    node.configure("{disabledChecks: [Recovery]}");
    logRequests();
    awaitXids(8);
    assertThat(node.faults()).hasSize(8);
  }

  private void ask(int cards, Recovery recovery) {
    node.gpus =
        IntStream.range(0, 8)
            .mapToObj(
                i ->
                    HealthFixture.gpu(
                        i,
                        "GPU-" + (char) ('a' + i),
                        i < cards ? recovery : Recovery.NONE,
                        Vitals.UNKNOWN))
            .toList();
  }

  private void logRequests() throws IOException {
    for (int slot = 0; slot < 8; slot++) {
      node.log(
          4,
          7200,
          "NVRM: Xid (PCI:0000:%02x:00): 154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"
              .formatted(0x3b + slot));
    }
  }

  private void awaitXids(int count) {
    Awaitility.await()
        .pollInterval(Duration.ofMillis(10))
        .until(() -> node.poll().xids().size() == count);
  }
}
