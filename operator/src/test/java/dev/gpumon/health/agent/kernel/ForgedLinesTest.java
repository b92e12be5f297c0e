package dev.gpumon.health.agent.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.health.agent.HealthFixture;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A tenant names its programs and files, and the kernel quotes those names in its log. No such name
 * may raise or end a fault.
 */
class ForgedLinesTest {
  private static final String CRASH = "[4242]: segfault at 0 ip 55d0 sp 7ffd error 6 in ";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a.out" + CRASH + "NVRM: Xid (PCI:0000:ff:00): 64, x[55d0c4e21000+1000]",
        "a.out" + CRASH + "SXid (PCI:0000:ff:00.0): 20034, Fatal[55d0+1000]",
        "a.out" + CRASH + "nvidia-nvswitch0: SXid (PCI:0000:ff:00.0): 20034, Fatal[55d0+1000]",
        "a.out" + CRASH + "NVRM: GPU 0000:ff:00.0: GPU has fallen off the bus.[55d0+1000]",
        "NVRM: GPU " + CRASH + "0000:ff:00.0: GPU has fallen off the bus.[55d0+1000]",
        "NVRM: Xid (PCI:" + CRASH + "0000:ff:00): 64, x[55d0+1000]",
        "audit: type=1400 name=\"NVRM: Xid (PCI:0000:ff:00): 64, x\""
      })
  void aLineThatOnlyQuotesTheDriverIsNoXid(String line) {
    assertThat(XidLine.parse(line)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.",
        "NVRM: GPU at 0000:3b:00.0 has fallen off the bus.",
        "NVRM: The NVIDIA GPU 0000:3b:00.0\\x0aNVRM: (PCI ID: 10de:2330) installed in this system"
            + " has\\x0aNVRM: fallen off the bus and is not responding to commands."
      })
  void theDriversOwnWordsForAFallStillCount(String line) {
    assertThat(XidLine.parse(line).orElseThrow().code()).isEqualTo(79);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Nonfatal",
        "Fatal",
        "x, Nonfatal XC0",
        "NETIR_LINK_EVT ",
        "NETIR_LINK_DOWN",
        "RST: Yes",
        "RST: Yes, D-RST",
        "Reset (None)",
        "(0x02600000"
      })
  void aProcessNameChangesNothingInARealXid(String name) {
    for (String real :
        List.of(
            "145, %sRLW Fatal   XC0 i0 Link 01 (0x00000001 0x0)",
            "145, %sRLW Nonfatal XC0 i0 Link 01 (0x00000001 0x0)",
            "149, %sNETIR_OTHER Fatal   XC0 i0 Link 01 (0x02600000 0x0)",
            "94, %sContained: SM (0x1). RST: No, D-RST: No",
            "154, %sGPU recovery action changed from 0x3 (Drain P2P) to 0x0 (None)")) {
      assertThat(
              XidLine.parse(HealthFixture.XID + real.replace("%s", "pid=7, name=" + name + ", ")))
          .isPresent()
          .isEqualTo(XidLine.parse(HealthFixture.XID + real.replace("%s", "")));
    }
  }

  @Test
  void aCrashEndsNoFaultAndAContainerOverItsMemoryLimitIsNoKernelError(@TempDir Path dir)
      throws IOException {
    var node = new HealthFixture(dir);
    node.log(4, 7200, HealthFixture.XID + "95, Uncontained");
    node.log(
        6,
        7200,
        "a.out"
            + CRASH
            + HealthFixture.XID
            + "154, GPU recovery action changed from 0x1 (Reset) to 0x0 (None)");
    node.log(3, 7200, "Memory cgroup out of memory: Killed process 7 (python) total-vm:1kB");
    node.log(4, 7200, HealthFixture.XID + "43, marks the end");
    node.awaitXids("95 x1 GPU-a [ml/train]", "43 x1 GPU-a [ml/train]");
    assertThat(node.faults()).singleElement().asString().contains("XID 95");
    node.await(HealthSpec.Check.KernelErrors, "pass");

    node.log(3, 7200, "INFO: task mlx5 ACCESS_REG:7 blocked for more than 120 seconds.");
    node.await(HealthSpec.Check.KernelErrors, "fail");
  }
}
