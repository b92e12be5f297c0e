package dev.gpumon.health.agent.checks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.health.agent.HealthFixture;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Vitals;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tests the checks NvLink and PcieLink. Each GPU is written as its number of lanes or links. A star
 * means that it is busy, or that its links end at a switch.
 */
class LinkChecksTest {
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
          PcieLink | 8*          | 8*          | pass
          PcieLink | 1*          | 1*          | pass
          PcieLink | 16*         | 8*          | fail
          PcieLink | 16*         | 8           | unknown
          PcieLink | 16* 8*      | 16* 8*      | pass pass
          PcieLink | 16 16 8     | 16 16 8     | pass pass fail
          PcieLink | 16* 16* 8*  | 16* 16* 8*  | pass pass fail
          PcieLink | 16* 16* 8   | 16* 16* 8   | pass pass unknown
          PcieLink | 16 16 16    | 1 1 1       | unknown unknown unknown
          NvLink   | 5 6 4 5     | 5 6 4 5     | pass pass pass pass
          NvLink   | 5 6 4 5     | 5 5 4 5     | pass fail fail pass
          NvLink   | 12 12 11    | 12 12 11    | pass pass fail
          NvLink   | 12          | 11          | fail
          NvLink   | 18* 0       | 18* 0       | pass fail
          NvLink   | 18* 12*     | 18* 12*     | pass fail
          NvLink   | 12 12 0     | 12 12 0     | pass pass unknown
          NvLink   | 0 0         | 0 0         | unknown unknown
          """)
  void aLinkIsComparedWithItsPastAndItsPeersAcrossARestart(
      Check check, String before, String now, String expected) {
    setGpus(before);
    node.restart(node.report());
    setGpus(now);
    assertThat(node.results(check)).isEqualTo(expected);
  }

  @Test
  void aNarrowLinkFailsUntilItIsWideAgainOrAPersonAcceptsIt() {
    setGpus("16*");
    node.poll();
    setGpus("8*");
    node.await(Check.PcieLink, "fail GPU 0: runs at x8, and it had x16");
    node.restart(node.report());
    setGpus("8");
    assertThat(node.results(Check.PcieLink)).isEqualTo("fail");
    node.health.repair(new RepairRequest("id", "GPU-0", List.of(), "", null), Instant.now());
    assertThat(node.results(Check.PcieLink)).isEqualTo("pass");
  }

  @Test
  void linksAreGivenTimeAfterABoot() throws IOException {
    setGpus("12");
    node.host.write("proc/uptime", "60.0 1.0");
    node.reboot();
    setGpus("0");
    assertThat(node.results(Check.NvLink)).isEqualTo("unknown");
    node.later = Duration.ofMinutes(10);
    assertThat(node.results(Check.NvLink)).isEqualTo("fail");
  }

  @Test
  void aFabricThatIsNeverJoinedFails() {
    node.gpus =
        List.of(
            HealthFixture.gpu(0, "GPU-a", Recovery.NONE, vitals("16", Vitals.Fabric.IN_PROGRESS)));
    node.await(Check.Fabric, "unknown it is still joining the NVLink fabric");
    node.later = Duration.ofMinutes(3);
    node.await(Check.Fabric, "fail GPU 0: it has not joined");
  }

  @ParameterizedTest
  @CsvSource({"JOINED, fail pass", "LEFT_OUT, unknown unknown"})
  void aGpuThatIsLeftOutOfTheFabricFailsWhereItsLikeHaveJoined(
      Vitals.Fabric other, String expected) {
    node.gpus =
        List.of(
            HealthFixture.gpu(0, "GPU-a", Recovery.NONE, vitals("16", Vitals.Fabric.LEFT_OUT)),
            HealthFixture.gpu(1, "GPU-b", Recovery.NONE, vitals("16", other)));
    assertThat(node.results(Check.Fabric)).isEqualTo(expected);
  }

  @Test
  void migSuspendsTheJoiningOfAFabric() {
    GpuState gpu =
        HealthFixture.gpu(0, "GPU-a", Recovery.NONE, vitals("16", Vitals.Fabric.IN_PROGRESS));
    var instance = new Gpu.MigInstance("MIG-1", 1, 0, 1, 0.5);
    node.gpus = List.of(gpu.withGpu(gpu.gpu().withInstances(List.of(instance))));
    node.poll();
    node.later = Duration.ofMinutes(3);
    assertThat(node.results(Check.Fabric)).isEqualTo("unknown");
  }

  @Test
  void theChecksRunAsSoonAsAGpusVitalsAreFirstRead() {
    node.poll();
    node.await(Check.PcieLink, "unknown the driver has not given");
    node.restart(node.report());
    node.poll();
    setGpus("16*");
    assertThat(node.poll().outcomes().get(Check.PcieLink).get(0).result().id()).isEqualTo("pass");
  }

  private void setGpus(String gpus) {
    List<String> each = List.of(gpus.split(" +", -1));
    node.gpus =
        IntStream.range(0, each.size())
            .mapToObj(
                i ->
                    HealthFixture.gpu(
                        i,
                        "GPU-" + i,
                        Recovery.NONE,
                        vitals(each.get(i), Vitals.Fabric.NOT_SUPPORTED)))
            .toList();
  }

  private static Vitals vitals(String gpu, Vitals.Fabric fabric) {
    int count = Integer.parseInt(gpu.replace("*", ""));
    return new Vitals(
        count, count, 16, 1, 400, 90, 0, 0, 0, 0, 0, gpu.endsWith("*"), gpu.endsWith("*"), fabric);
  }
}
