package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Scrape;
import dev.gpumon.e2e.standin.FakeHost;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The built jar's agent with no Kubernetes, through JNA and the fake driver. */
class StandaloneTest {
  private final String address = "127.0.0.1:" + Programs.freePort();
  private Programs programs;
  private FakeHost host;
  private Process agent;

  @BeforeEach
  void start(@TempDir Path dir) {
    programs = new Programs(dir);
    host = new FakeHost(programs, 2);
    Path config =
        Disk.write(
            dir.resolve("config.yaml"),
            "kind: GpuMonitoring\nspec: {illegalProcesses: {gracePeriod: 0s}}");
    agent =
        programs.start(
            "agent",
            Programs.gpumon(
                List.of(
                    "agent",
                    "--standalone",
                    "--listen=" + address,
                    "--interval=100ms",
                    "--config=" + config,
                    "--host-root=" + host.root,
                    "--nvml-library=" + host.driver.library)));
    eventually(() -> assertThat(up()).containsExactly(1.0));
  }

  @AfterEach
  void stop() {
    programs.close();
  }

  @Test
  void aSlurmNodeShowsEachProcessWithItsJobAndFigures() {
    int job = host.spawn("sim", "/system.slice/slurmstepd.scope/job_42/step_0", "TOKEN=hunter2");
    host.driver.add("process 1 C " + job + " 2048 -1 -1 40 30 20 10");
    host.run(0, "miner", FakeHost.LOGIN);
    eventually(
        () ->
            assertThat(Scrape.of(address).values("gpumon_illegal_processes", "reason=HostProcess"))
                .containsExactly(1.0));
    Scrape scrape = Scrape.of(address);
    assertThat(scrape.label("verdict", "gpumon_process_info", "slurm_job=42", "type=C"))
        .containsExactly("allowed");
    assertThat(
            Stream.of(
                    "sm_utilization_ratio",
                    "memory_copy_utilization_ratio",
                    "encoder_utilization_ratio",
                    "decoder_utilization_ratio",
                    "memory_used_bytes")
                .map(figure -> scrape.sum("gpumon_process_" + figure, "pid=" + job)))
        .containsExactly(0.4, 0.3, 0.2, 0.1, 2048.0 * (1 << 20));
    assertThat(scrape.values("gpumon_gpu_memory_unexplained_bytes"))
        .containsExactly(7168.0 * (1 << 20), 14_336.0 * (1 << 20));
    assertThat(scrape.values("gpumon_gpu_mode")).as("allocations are not known here").isEmpty();
    assertThat(Http.get(address, "/metrics").orElseThrow() + Disk.read(programs.log("agent")))
        .contains("miner")
        .doesNotContain("hunter2");
  }

  @Test
  void oddNamesAndVanishedProcessesBreakNoScrapeAndPastTheLimitIllegalOnesComeFirst() {
    int odd = host.spawn("x", FakeHost.LOGIN);
    Path stat = host.root.resolve("proc/" + odd + "/stat");
    Disk.write(
        stat, Disk.read(stat).replace("(x)", "(a) Z \"\\\n\033[2J\377)").getBytes(ISO_8859_1));
    host.driver.add(
        IntStream.range(0, 300)
            .mapToObj(i -> "process 0 C " + (50_000 + i) + " 9 -1 -1 0 0 0 0")
            .toArray(String[]::new));
    host.driver.add("process 0 C " + odd + " 1 -1 -1 0 0 0 0");
    eventually(
        () ->
            assertThat(Scrape.of(address).values("gpumon_omitted_processes"))
                .containsExactly(45.0));
    Scrape scrape = Scrape.of(address);
    assertThat(scrape.label("name", "gpumon_process_info", "verdict=illegal"))
        .containsExactly("a) Z \\\"\\\\??[2J\uFFFD");
    assertThat(scrape.values("gpumon_process_info", "reason=OwnerUnreadable")).hasSize(255);
    assertThat(Disk.read(programs.log("agent"))).doesNotContain("\033");
  }

  @Test
  void aHungDriverAndALostGpuAreReportedWhileMetricsGoOn() {
    host.driver.add("hang");
    throughout(2, () -> assertThat(Scrape.of(address).values("gpumon_gpu_info")).hasSize(2));
    eventually(() -> assertThat(up()).containsExactly(0.0));
    assertThat(Scrape.of(address).values("gpumon_illegal_processes")).isEmpty();
    assertThat(Disk.read(programs.log("agent"))).contains("has not answered");
    host.driver.remove("hang");
    eventually(() -> assertThat(up()).containsExactly(1.0));

    host.run(0, "miner", FakeHost.LOGIN);
    host.driver.add("fault 1 15");
    eventually(
        () -> assertThat(Disk.read(programs.log("agent"))).contains("GPU 1: the GPU is lost"));
    Scrape scrape = Scrape.of(address);
    assertThat(scrape.values("gpumon_gpu_info")).hasSize(2);
    assertThat(scrape.values("gpumon_gpu_temperature_celsius")).containsExactly(50.0);
    assertThat(scrape.sum("gpumon_illegal_processes")).isEqualTo(1);
    assertThat(agent.isAlive()).isTrue();
  }

  @Test
  void aDriverThatTakesSixSecondsIsSeen() {
    host.driver.add("slow 3000");
    eventually(() -> assertThat(up()).containsExactly(0.0));
    host.run(0, "miner", FakeHost.LOGIN);
    eventually(
        () ->
            assertThat(Scrape.of(address).values("gpumon_illegal_processes", "reason=HostProcess"))
                .containsExactly(1.0));
    assertThat(up()).containsExactly(1.0);
  }

  @Test
  void aCallForTelemetryThatHangsDelaysNoVerdict() {
    host.driver.add("count nvmlDeviceGetTotalEccErrors", "stall nvmlDeviceGetTotalEccErrors");
    eventually(() -> assertThat(host.driver.calls("nvmlDeviceGetTotalEccErrors")).isPositive());
    host.run(0, "miner", FakeHost.LOGIN);
    eventually(() -> assertThat(Scrape.of(address).sum("gpumon_illegal_processes")).isEqualTo(1));
    assertThat(up()).containsExactly(1.0);
  }

  @Test
  void aSlurmJobOnAMigInstanceIsMeasuredWithNoExporter() {
    int job = host.spawn("sim", "/system.slice/slurmstepd.scope/job_42/step_0");
    host.driver.add(
        "hopper 0 60", "mig 0 MIG-a 1 0 10240", "process 0 C " + job + " 2048 1 0 0 0 0 0");
    eventually(
        () ->
            assertThat(Scrape.of(address).values("gpumon_holder_utilization_ratio", "GPU_I_ID=1"))
                .containsExactly(1.0));
  }

  @Test
  void aCardThatGivesEverythingHasAtMostFiftySeriesMoreThanInTheLastRelease() {
    host.driver.add("hopper 0 60");
    eventually(
        () -> assertThat(Scrape.of(address).values("gpumon_gpu_sm_active_ratio")).hasSize(1));
    String released =
        "gpumon_gpu_(info|.*utilization_ratio|memory_(total|used|unexplained)_bytes|(slowdown_)?temperature_celsius|power.*)";
    // The fake's FP64 activity is NaN, which makes one series less.
    assertThat(Scrape.of(address).all().keySet())
        .filteredOn(
            series -> "0".equals(series.labels().get("gpu")) && !series.name().matches(released))
        .hasSizeBetween(40, 50 - 1);
  }

  @Test
  void eachGpuCheckPassesAndFails() {
    List<String> checks =
        List.of(
            "GpuDriver",
            "NvLink",
            "PcieLink",
            "PowerManagement",
            "Power",
            "Temperature",
            "Ecc",
            "RetiredPages",
            "RowRemapping",
            "Recovery");
    eventually(
        () ->
            assertThat(
                    Scrape.of(address)
                        .label("check", "gpumon_health_check", "target=GPU 1", "result=pass"))
                .isEqualTo(checks));
    // Each figure in turn: links, width, managed, power limit, slowdown point, ECC errors,
    // retiring, remapping, remap failed.
    Map.of(
            "11 16 1 400 89 0 0 0 0",
            "NvLink",
            "12 8 1 400 89 0 0 0 0",
            "PcieLink",
            "12 16 0 400 89 0 0 0 0",
            "PowerManagement",
            "12 16 1 180 89 0 0 0 0",
            "Power",
            "12 16 1 190 51 0 0 0 0",
            "Temperature",
            "12 16 1 400 52 3 0 0 0",
            "Ecc",
            "12 16 1 400 89 0 1 0 0",
            "RetiredPages",
            "12 16 1 400 89 0 0 0 1",
            "RowRemapping")
        .forEach(
            (vitals, check) -> {
              host.driver.add("vitals 1 " + vitals);
              eventually(
                  () ->
                      assertThat(
                              Scrape.of(address)
                                  .label("check", "gpumon_health_check", "result=fail"))
                          .containsExactly(check));
            });
    host.driver.add("fault 1 15");
    eventually(
        () ->
            assertThat(
                    Scrape.of(address)
                        .label("reason", "gpumon_health_check", "result=fail", "check=GpuDriver"))
                .singleElement()
                .asString()
                .contains("the GPU is lost"));
  }

  @Test
  void theDriversOwnWordFailsThatGpuForAsLongAsItIsSaid() {
    Map.of(
            "recovery 1 1",
            "Recovery Reset",
            "recovery 1 2",
            "Recovery Reboot",
            "recovery 1 3",
            "Recovery",
            "recovery 1 4",
            "Recovery Reset",
            "figures 1 16",
            "Recovery Reset",
            "fabric 1 3 23 0",
            "Fabric",
            "sram 1",
            "Ecc Replace",
            "fabric 1 3 0 2",
            "Fabric")
        .forEach(
            (line, expected) -> {
              host.driver.add(line);
              eventually(() -> assertThat(failures()).as(line).isEqualTo(expected + " GPU 1"));
              host.driver.remove(line);
              eventually(() -> assertThat(failures()).isEmpty());
            });
    host.driver.add("recovery 0 -1", "fabric 0 0 3 0", "fabric 1 3 0 1");
    eventually(
        () ->
            assertThat(Scrape.of(address).label("result", "gpumon_health_check", "check=Fabric"))
                .containsExactly("unknown", "pass"));
    assertThat(failures()).isEmpty();
  }

  @Test
  void aGpuWithNoLinkFailsBesideOneOnASwitch() {
    host.driver.add(
        "vitals 1 0 16 1 400 89 0 0 0 0",
        "switched 0",
        "gpu GPU-new 2 1 0 0 0 40 100 NVIDIA A100-SXM4-80GB",
        "vitals 2 0 16 1 400 89 0 0 0 0");
    eventually(
        () ->
            assertThat(
                    Scrape.of(address)
                        .label("reason", "gpumon_health_check", "check=NvLink", "target=GPU 2"))
                .containsExactly("0 links are up, and the others of its model have 12"));
  }

  /** The checks that fail, the actions of the faults, and the GPUs. */
  private String failures() {
    Scrape scrape = Scrape.of(address);
    return Stream.of(
            scrape.label("check", "gpumon_health_check", "result=fail"),
            scrape.label("action", "gpumon_gpu_fault"),
            scrape.label("target", "gpumon_health_check", "result=fail"))
        .flatMap(List::stream)
        .collect(joining(" "));
  }

  private List<Double> up() {
    return Scrape.of(address).values("gpumon_source_up", "source=nvml");
  }
}
