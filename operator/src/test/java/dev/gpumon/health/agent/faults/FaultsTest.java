package dev.gpumon.health.agent.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.api.nodereport.XidRecord;
import dev.gpumon.health.agent.HealthFixture;
import dev.gpumon.health.agent.kernel.XidLine;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.testing.ReportBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests what raises a fault, and what ends one. */
class FaultsTest {
  private static final String XID = HealthFixture.XID;
  private static final String FELL = "GPU 0 fell off the bus (XID 79). Reboot the node.";
  private static final String ECC = "GPU 0 reported XID 48 (Double-bit ECC error). Reset the GPU.";

  private HealthFixture node;

  @BeforeEach
  void boot(@TempDir Path dir) {
    node = new HealthFixture(dir);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          NVRM: Xid (PCI:0000:3b:00): 31, pid=7, name=python, MMU Fault                             | Xid 31 RestartJob
          NVRM: Xid (PCI:0000:3B:00 GPU-I:05): 95, pid='<unknown>', Uncontained                     | Xid 95 Reset
          NVRM: Xid (0000:3b:00): 64, x                                                             | Xid 64 Replace
          NVRM: Xid (PCI:0000:3b:00): 145, RLW Nonfatal XC0                                         | Xid 145 None
          NVRM: Xid (PCI:0000:3b:00): 145, RLW Fatal XC0                                            | Xid 145 Reset
          NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required) | Xid 154 Reboot
          NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)   | Xid 154 None
          NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)   | Xid 154 Reset
          NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)      | Xid 154 Reset
          NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x0 (None) to 0x3 (Drain P2P)            | Xid 154 None
          NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x0 (None) to 0x5 (Recover IMEX Domain)  | Xid 154 None
          NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x0 (None) to 0x9 (Something New)        | Xid 154 Unknown
          NVRM: Xid (PCI:0000:3b:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 02 (0x026001c6 0x00000000)               | Xid 149 None
          NVRM: Xid (PCI:0000:3b:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 02 (0x028001c6 0x00000000)               | Xid 149 None
          NVRM: Xid (PCI:0000:3b:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 02 (0x025001c6 0x00000000)               | Xid 149 Reset
          NVRM: Xid (PCI:0000:3b:00): 149, NETIR_LINK_DOWN  Fatal   XC0 i0 Link 03 (0x02600011 0x00000000)           | Xid 149 None
          NVRM: Xid (PCI:0000:3b:00): 149, NETIR_LINK_DOWN  Fatal   XC0 i0 Link 03 (0x02500011 0x00000000)           | Xid 149 Reset
          NVRM: Xid (PCI:0000:3b:00): 94, pid=7, name=python, Contained: SM (0x1). RST: No, D-RST: No                | Xid 94 RestartJob
          NVRM: Xid (PCI:0000:3b:00): 94, pid=7, name=python, Contained: SM (0x1). RST: Yes, D-RST: No               | Xid 94 Reset
          NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 94, pid=7, Contained: CE User Channel (0x9). RST: No, D-RST: Yes      | Xid 94 Reset
          nvidia-nvswitch0: SXid (PCI:0000:3b:00.0): 12021, Correctable, Link 08 ECC error          | SXid 12021 None
          NVRM: Xid (PCI:0000:3b:00): 185, new                                                      | Xid 185 Unknown
          NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.                                       | Xid 79 Reboot
          nvidia-nvswitch0: SXid (PCI:0000:3b:00.0): 20034, Fatal, Link 30                          | SXid 20034 Reboot
          nvidia-nvswitch0: SXid (PCI:0000:3b:00.0): 12028, Non-fatal, Link 3                       | SXid 12028 None
          nvidia-nvswitch0: SXid (PCI:0000:3b:00.0): 20034, Data {0x1}                              |
          """)
  void eachLineGetsItsAction(String line, String expected) {
    assertThat(
            XidLine.parse(line)
                .filter(xid -> xid.pciAddress().equals("0000:3b:00.0"))
                .map(xid -> xid.kind() + " " + xid.code() + " " + xid.action().id())
                .orElse(null))
        .isEqualTo(expected);
  }

  @Test
  void aRestartNeitherLosesNorDoublesAnXidEvenWhenTheLogHasWrapped() throws IOException {
    node.log(4, 100, XID + "31, old");
    node.log(4, 7200, XID + "31, new");
    node.awaitXids("31 x2 GPU-a [ml/train]");
    NodeStatus report = node.report();
    Path kmsg = node.host.dir.resolve("dev/kmsg");
    List<String> kept = Files.readAllLines(kmsg).subList(2, 4);
    Files.delete(kmsg);
    Files.write(kmsg, kept);
    node.log(4, 7200, XID + "31, while no agent ran");
    node.log(4, 100, XID + "79, GPU has fallen off the bus.");
    node.log(4, 100, "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.");
    node.log(12, 7200, XID + "48, written by a program");
    node.restart(report);
    node.awaitXids("79 x1 GPU-a []", "31 x3 GPU-a [ml/train]");
    node.await(Check.Xid, "fail " + FELL);
  }

  @Test
  void neitherTimeNorAnUnseenGpuNorARestartEndsAFault() throws IOException {
    raise(48, ECC);
    List<GpuFault> faults = node.poll().faults();
    assertThat(faults.get(0).hitPods())
        .containsExactly(new GpuFault.AffectedPod("ml", "train", "uid"));
    node.later = Duration.ofDays(30);
    node.restart(node.report());
    assertThat(node.results(Check.Xid)).isEqualTo("fail");
    node.gpus = List.of();
    assertThat(node.poll().faults()).isEqualTo(faults);
  }

  @Test
  void aRebootEndsAFaultUntilItsThirdBootAndANewCardStartsFromZero() throws IOException {
    for (int boot = 1; boot <= 3; boot++) {
      raise(79, boot < 3 ? FELL : "GPU 0 fell off the bus (XID 79) in 3 boots. Replace the GPU.");
      node.reboot();
      assertThat(node.faults()).hasSize(boot < 3 ? 0 : 1);
    }
    node.reboot();
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-new", Recovery.NONE, Vitals.UNKNOWN));
    node.await(Check.Xid, "pass");
    raise(79, FELL);
    node.awaitXids("79 x1 GPU-new []", "79 x3 GPU-a [ml/train]");
  }

  @Test
  void aCardThatDoesNotComeBackFromTheRebootIsStillAFault() throws IOException {
    List<GpuState> whole = node.gpus;
    raise(79, FELL);
    node.reboot();
    node.gpus = List.of();
    assertThat(node.faults()).containsExactly(FELL);
    node.gpus = List.of(HealthFixture.gpu(1, "GPU-b", Recovery.NONE, Vitals.UNKNOWN));
    assertThat(node.faults())
        .containsExactly("GPU 0 has not come back after the reboot. Replace the GPU.");
    node.gpus = whole;
    assertThat(node.faults()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"NONE, 0", "NOT_SAID, 1"})
  void afterMaintenanceADriverThatAsksForNothingEndsAnXid(Recovery recovery, int left)
      throws IOException {
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-a", recovery, Vitals.UNKNOWN));
    raise(48, ECC);
    List<GpuState> seen = node.gpus;
    node.gpus = List.of(GpuState.unseen(seen.get(0).gpu()));
    node.maintenance = true;
    assertThat(node.faults()).containsExactly(ECC);
    node.gpus = seen;
    node.maintenance = false;
    assertThat(node.faults()).hasSize(left);
  }

  @Test
  void aDriverThatStopsAskingEndsTheCardsXidsToo() throws IOException {
    raise(48, ECC);
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-a", Recovery.RESET, Vitals.UNKNOWN));
    assertThat(node.faults())
        .containsExactly(ECC, "GPU 0 needs a reset, the driver says. Reset the GPU.");
    node.restart(node.report());
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-a", Recovery.NONE, Vitals.UNKNOWN));
    assertThat(node.faults()).isEmpty();

    raise(48, ECC);
    raise(145, "GPU 0 reported XID 145 (NVLink error). Reset the GPU.");
    node.log(4, 7200, XID + "154, GPU recovery action changed from 0x3 (Drain P2P) to 0x0 (None)");
    Awaitility.await().until(() -> node.faults().equals(List.of(ECC)));
    node.log(
        4,
        7200,
        XID + "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)");
    node.await(Check.Xid, "pass");
  }

  @ParameterizedTest
  @CsvSource({"UNKNOWN", "OTHER"})
  void aDriverThatFailsToAnswerHasNotStoppedAsking(Recovery recovery) {
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-a", Recovery.RESET, Vitals.UNKNOWN));
    List<GpuFault> faults = node.poll().faults();
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-a", recovery, Vitals.UNKNOWN));
    assertThat(node.poll().faults()).hasSize(1).isEqualTo(faults);
  }

  @ParameterizedTest
  @CsvSource({"true, 1", "false, 0"})
  void anOldXidIsLeftToTheDriverOnlyWhereGpumonIsNew(boolean hadAgent, int faults)
      throws IOException {
    if (hadAgent) {
      node.restart(node.report());
    }
    node.later = Duration.ofDays(2);
    node.log(4, 100, XID + "48, long ago");
    node.awaitXids("48 x1 GPU-a []");
    assertThat(node.faults()).hasSize(faults);
  }

  @Test
  void aReportThatComesLateBringsBackNoFaultThatHasEnded() throws IOException {
    raise(48, ECC);
    NodeStatus report = node.report();
    node.log(
        4,
        7200,
        XID + "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)");
    node.await(Check.Xid, "pass");
    node.health.restore(report);
    assertThat(node.faults()).isEmpty();
  }

  @Test
  void aCardThatIsGoneAfterABootFailsUntilAPersonAcceptsIt() throws IOException {
    List<GpuState> one = node.gpus;
    node.gpus = List.of(one.get(0), HealthFixture.gpu(1, "GPU-b", Recovery.NONE, Vitals.UNKNOWN));
    node.reboot();
    node.gpus = one;
    node.await(Check.GpuDriver, "fail 0000:3c:00.0: it was GPU 1");
    node.health.repair(new RepairRequest("id", null, List.of(), "", null), Instant.now());
    node.await(Check.GpuDriver, "pass");
    node.reboot();
    node.gpus = List.of(HealthFixture.gpu(5, "GPU-elsewhere", Recovery.NONE, Vitals.UNKNOWN));
    assertThat(node.poll().past().cards())
        .extracting(HardwareHistory.Card::uuid)
        .containsExactly("GPU-elsewhere");
  }

  @Test
  void aPersonClearsWhatTheySawButNotWhatTheDriverStillReports() throws IOException {
    raise(48, ECC);
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-a", Recovery.REBOOT, Vitals.UNKNOWN));
    List<GpuFault> faults = node.poll().faults();
    var request =
        new RepairRequest("first", null, faults.stream().map(GpuFault::id).toList(), "reset", null);
    node.health.repair(request, Instant.now());
    assertThat(node.poll().faults()).containsExactly(faults.get(0));

    node.restart(node.report());
    node.log(4, 7200, XID + "43, marks the end");
    node.awaitXids("48 x1 GPU-a [ml/train]", "43 x1 GPU-a [ml/train]");
    assertThat(node.faults()).doesNotContain(ECC);
    raise(48, ECC);
    node.health.repair(request, Instant.now());
    assertThat(node.faults()).contains(ECC);
    assertThat(node.poll().past().repairs())
        .extracting(HardwareHistory.Repair::cleared)
        .containsExactly(List.of(faults.get(1).id()));
  }

  @Test
  void theLastReleasesXidsBecomeFaults() {
    node.restart(
        new ReportBuilder()
            .set(
                "gpus",
                List.of(
                    new NodeStatus.GpuSummary(
                        0,
                        "GPU-a",
                        "",
                        "",
                        1,
                        null,
                        /* serial= */ null,
                        /* partNumber= */ null,
                        /* vbios= */ null,
                        /* sramThresholdExceeded= */ null,
                        /* gpm= */ null)))
            .set(
                "xids",
                Stream.of("first", "earlier")
                    .map(
                        boot ->
                            new XidRecord(
                                "Xid",
                                boot.equals("first") ? 79 : 151,
                                "0000:3b:00.0",
                                "GPU-a",
                                "Replace",
                                4,
                                "2026-01-01T00:00:00Z",
                                List.of(),
                                1,
                                boot,
                                5))
                    .toList())
            .build());
    assertThat(node.faults()).containsExactly(FELL);
  }

  @ParameterizedTest
  @ValueSource(strings = {"EXT4-fs error", XID + "13, a storm"})
  void anXidBehindAFloodWakesTheAgentAndIsInItsNextPoll(String flood) throws Exception {
    node.log(3, 7200, flood, 60_000);
    node.log(4, 7200, XID + "79, GPU has fallen off the bus.");
    var woken = new CountDownLatch(1);
    node.health.onFault(woken::countDown);
    node.poll();
    assertThat(woken.await(1, TimeUnit.MINUTES)).isTrue();
    assertThat(node.faults()).containsExactly(FELL);
  }

  @Test
  void recordsThatTheKernelDroppedAreABlindSpot() throws IOException {
    node.log(6, 7200, "before");
    node.await(Check.Xid, "pass");
    node.sequence += 500;
    node.log(6, 7200, "after");
    node.await(Check.Xid, "unknown the kernel dropped records");
    assertThat(node.poll().blindSpot()).contains("an XID may have been missed");
  }

  @Test
  void aDisabledCheckMakesNoFault() throws IOException {
    raise(48, ECC);
    node.configure("{disabledChecks: [Xid]}");
    assertThat(node.faults()).isEmpty();
  }

  @Test
  void anSramPastItsThresholdNeedsANewCardAndNoRebootEndsThat() throws IOException {
    String message = "GPU 0 has had too many errors in its SRAM. Replace the GPU.";
    var worn = new Vitals(0, 16, 16, 1, 400, 90, 0, 0, 0, 0, 1, false, false, Vitals.Fabric.JOINED);
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-a", Recovery.NONE, worn));
    assertThat(node.faults()).containsExactly(message);
    node.await(Check.Ecc, "fail GPU 0: its SRAM");

    node.reboot();
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-a", Recovery.NONE, Vitals.UNKNOWN));
    assertThat(node.faults()).containsExactly(message);
    node.gpus = List.of(HealthFixture.gpu(0, "GPU-new", Recovery.NONE, Vitals.UNKNOWN));
    assertThat(node.faults()).isEmpty();
  }

  private void raise(int code, String message) throws IOException {
    node.log(4, 7200, XID + code + ", now");
    Awaitility.await()
        .pollInterval(Duration.ofMillis(10))
        .until(() -> node.faults().contains(message));
  }
}
