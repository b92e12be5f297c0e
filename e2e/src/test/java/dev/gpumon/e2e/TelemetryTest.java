package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.metrics.Series;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.FakeDriver;
import dev.gpumon.node.NodeMetrics;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.node.nvml.NvmlSource;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the agent reads of a card besides its processes, through JNA and the fake driver. */
class TelemetryTest {
  private static final double MIB = 1 << 20;

  @TempDir Path dir;
  private Programs programs;
  private FakeDriver driver;
  private NvmlSource source;

  @BeforeEach
  void setUp() {
    programs = new Programs(dir);
  }

  @AfterEach
  void tearDown() {
    driver.remove("stall .*");
    source.release();
    programs.close();
  }

  @Test
  void eachFigureOfAHopperCardBecomesItsSeries() {
    start(1);
    driver.add("hopper 0 62", "throttled 0 73");
    eventually(() -> assertThat(series()).containsKey("sm_active_ratio"));

    assertThat(series())
        .containsAllEntriesOf(
            parse(
                """
                board_info:1650000000000:692-2G506-0200-002:92.00.36.00.02=1
                sm_clock_hertz=1410e6 memory_clock_hertz=1593e6 video_clock_hertz=1275e6 performance_state=2
                application_sm_clock_hertz=1155e6 application_memory_clock_hertz=1512e6
                clock_event_reasons=73 throttled:power_cap=0 throttled:hw_slowdown=1 throttled:sync_boost=0
                throttled:sw_thermal=0 throttled:hw_thermal=1 throttled:power_brake=0
                throttled_seconds_total:power_cap=74 throttled_seconds_total:thermal=75 throttled_seconds_total:sync_boost=76
                throttled_seconds_total:board_limit=77 throttled_seconds_total:low_utilization=78
                throttled_seconds_total:reliability=79 throttled_seconds_total:sw_thermal=269
                throttled_seconds_total:hw_thermal=270 throttled_seconds_total:power_brake=271
                memory_temperature_celsius=56 fan_speed_ratio=0.35 bar1_used_bytes=2097152 bar1_total_bytes=268435456
                memory_reserved_bytes=536870912 memory_free_bytes=76772540416
                ecc_errors_total:correctable=7 ecc_errors_total:uncorrectable=0 row_remap_failed=0
                retired_pages:correctable=3 retired_pages:uncorrectable=1
                remapped_rows:correctable=4 remapped_rows:uncorrectable=2 pcie_replays_total=5
                pcie_transmit_bytes_per_second:mean=20971520 pcie_receive_bytes_per_second:mean=22020096
                nvlink_receive_bytes_per_second=62914560 nvlink_transmit_bytes_per_second=63963136
                engine_active_ratio=1 sm_active_ratio=0.62 sm_occupancy_ratio=0.03 tensor_active_ratio=0.05
                dram_active_ratio=0.1 fp32_active_ratio=0.12 fp16_active_ratio=0.13
                """))
        .doesNotContainKeys("fp64_active_ratio", "pcie_transmit_bytes_per_second:snapshot");
  }

  @Test
  void aCardWithoutGpmHasItsTrafficAndNoActivity() {
    start(1);
    eventually(
        () ->
            assertThat(series().get("nvlink_receive_bytes_per_second")).isBetween(1900e3, 2200e3));

    assertThat(series())
        .containsAllEntriesOf(
            parse(
                "pcie_transmit_bytes_per_second:snapshot=102400"
                    + " pcie_receive_bytes_per_second:snapshot=204800"))
        .doesNotContainKey("sm_active_ratio");
    assertThat(card(0).gpu().board().gpm()).isFalse();
  }

  @Test
  void eachMigInstanceHasItsOwnActivityAndMemory() {
    start(1);
    driver.add(
        "hopper 0 60", "mig 0 MIG-a 1 0 10240", "mig 0 MIG-b 2 0 10240", "mig 0 MIG-c 2 1 10240");
    eventually(() -> assertThat(series()).containsKey("sm_active_ratio:2"));

    assertThat(series())
        .containsAllEntriesOf(
            parse(
                "sm_active_ratio:1=0.61 sm_active_ratio:2=0.62 engine_active_ratio:1=1"
                    + " pcie_transmit_bytes_per_second:mean=20971520"))
        .containsEntry("instance_memory_used_bytes:2", 2 * MIB)
        .doesNotContainKey("sm_active_ratio");

    driver.remove("mig .*");
    assertThat(card(0).telemetry().instances()).isEmpty();
    eventually(
        () ->
            assertThat(series())
                .containsKeys("sm_active_ratio", "utilization_ratio", "row_remap_failed"));
  }

  @Test
  void aRefusedCallCostsItsFigureAloneAndIsAskedOnce() {
    start(1);
    List<String> refused =
        List.of(
            "nvmlDeviceGetFanSpeed",
            "nvmlDeviceGetSerial",
            "82",
            "nvmlGpmSampleGet",
            "nvmlDeviceGetEncoderUtilization");
    refused.forEach(function -> driver.add("refuse " + function + " 3", "count " + function));
    driver.add("hopper 0 62", "count nvmlDeviceGetPerformanceState");

    eventually(
        () -> {
          card(0);
          assertThat(driver.calls("nvmlDeviceGetPerformanceState")).isGreaterThan(3);
        });

    assertThat(refused)
        .allSatisfy(function -> assertThat(driver.calls(function)).as(function).isEqualTo(1));
    assertThat(series())
        .doesNotContainKeys(
            "fan_speed_ratio",
            "memory_temperature_celsius",
            "sm_active_ratio",
            "encoder_utilization_ratio")
        .containsKeys(
            "sm_clock_hertz",
            "pcie_replays_total",
            "decoder_utilization_ratio",
            "board_info:692-2G506-0200-002:92.00.36.00.02");
  }

  @Test
  void aCallThatFailsForAnotherReasonIsAskedAgain() {
    start(1);
    driver.add("refuse nvmlDeviceGetFanSpeed 999");
    eventually(
        () ->
            assertThat(series())
                .containsKey("sm_clock_hertz")
                .doesNotContainKey("fan_speed_ratio"));
    driver.remove("refuse .*");
    eventually(() -> assertThat(series()).containsKey("fan_speed_ratio"));
  }

  @Test
  void whileACallHangsProcessesAreListedAndOldFiguresEndInABlindSpot() {
    driver = new FakeDriver(programs, dir, 1);
    source = NvmlSource.of(driver.library, dir).withTelemetry(Duration.ofSeconds(2));
    eventually(() -> assertThat(series()).containsKey("sm_clock_hertz"));

    driver.add("stall nvmlDeviceGetClockInfo");
    eventually(
        () -> assertThat(source.sample().problem()).contains("health and telemetry of GPU 0"));
    driver.add("process 0 C 77 1 -1 -1 0 0 0 0");
    assertThat(card(0).processes()).extracting(GpuProcess::pid).containsExactly(77);
    assertThat(card(0).vitals().known()).isFalse();
    assertThat(series()).containsKey("temperature_celsius").doesNotContainKey("sm_clock_hertz");

    driver.remove("stall .*");
    eventually(() -> assertThat(source.sample().problem()).isNull());
  }

  @Test
  void lettingGoOfTheDriverFreesEverySampleEvenDuringACall() {
    start(2);
    driver.add(
        "hopper 0 62",
        "hopper 1 62",
        "mig 1 MIG-a 1 0 10240",
        "count nvmlGpmSampleAlloc",
        "count nvmlGpmSampleFree");
    eventually(
        () -> assertThat(card(1).telemetry().ofInstance(1, Figure.SM_ACTIVE)).isEqualTo(0.63));
    driver.add("stall nvmlGpmSampleGet", "count nvmlGpmSampleGet");
    eventually(
        () -> {
          card(0);
          assertThat(driver.calls("nvmlGpmSampleGet")).isPositive();
        });

    source.release();
    driver.remove("stall .*");

    eventually(
        () ->
            assertThat(Disk.read(Path.of("/proc/self/maps")))
                .doesNotContain(driver.library.toString()));
    assertThat(driver.calls("nvmlGpmSampleFree")).isEqualTo(driver.calls("nvmlGpmSampleAlloc"));
  }

  @Test
  void aLostCardKeepsItsBoardAndTheOthersTheirActivity() {
    start(2);
    driver.add("hopper 0 62");
    eventually(() -> assertThat(card(1).vitals().known()).isTrue());
    driver.add("fault 1 15");
    IntStream.range(0, 3).forEach(poll -> card(0));
    driver.add("hopper 0 40");

    eventually(() -> assertThat(card(0).telemetry().card()).containsEntry(Figure.SM_ACTIVE, 0.4));
    assertThat(card(1).recovery()).isEqualTo(Recovery.LOST);
    assertThat(card(1).gpu().board())
        .isEqualTo(new Board("1650000000001", "692-2G506-0200-002", "92.00.36.00.02", false));
  }

  @Test
  void aBlackwellCardGivesEachProcesssUtilizationThroughTheNewerCall() {
    start(1);
    driver.add("blackwell 0", "process 0 C 7 1 -1 -1 40 30 20 10", "process 0 C 8 1 -1 -1 0 0 0 0");
    driver.add(
        IntStream.range(100, 400)
            .mapToObj(pid -> "process 0 C " + pid + " 1 -1 -1 1 0 0 0")
            .toArray(String[]::new));

    assertThat(card(0).processes())
        .extracting(GpuProcess::utilization)
        .startsWith(new Utilization(0.4, 0.3, 0.2, 0.1), Utilization.IDLE)
        .endsWith(new Utilization(0.01, 0, 0, 0));
  }

  @Test
  void driver535SaysWhetherAGpuHasJoinedItsFabric() {
    start(3, "R535");
    driver.add("fabric 0 2 0 0", "fabric 1 3 0 0", "fabric 2 3 3 0");
    eventually(
        () ->
            assertThat(source.sample().gpus())
                .extracting(state -> state.vitals().fabric())
                .containsExactly(
                    Vitals.Fabric.IN_PROGRESS, Vitals.Fabric.JOINED, Vitals.Fabric.LEFT_OUT));
  }

  @Test
  void aDriverWithoutTheSummaryOfHealthStillSaysThatJoiningFailed() {
    start(1);
    driver.add("fabric 0 3 23 -1");
    eventually(() -> assertThat(card(0).vitals().fabric()).isEqualTo(Vitals.Fabric.FAILED));
  }

  @Test
  void theSlowdownPointLinksAndSramAreReadAsNewerCardsGiveThem() {
    start(2);
    driver.add(
        "margin 0 39",
        "vitals 0 36 16 1 700 0 0 0 0 0",
        "vitals 1 4 16 1 400 83 0 0 0 0",
        "asleep 1 7",
        "sram 1");
    eventually(
        () ->
            assertThat(source.sample().gpus())
                .extracting(GpuState::vitals)
                .extracting(
                    vitals ->
                        List.of(
                            vitals.slowdownCelsius(),
                            vitals.linksUp(),
                            vitals.sramThresholdExceeded()))
                .containsExactly(List.of(50.0 + 39 + 2, 36.0, 0.0), List.of(83.0, 11.0, 1.0)));
  }

  private void start(int gpus, String... defines) {
    driver = new FakeDriver(programs, dir, gpus, defines);
    source = NvmlSource.of(driver.library, dir).withTelemetry(Duration.ofMinutes(5));
  }

  private GpuState card(int index) {
    return source.sample().gpus().get(index);
  }

  /** The first card's series, by the end of their name and the values of their own labels. */
  private Map<String, Double> series() {
    var out = new Series();
    NodeMetrics.write(
        "n",
        "",
        new NodeView(Instant.now(), List.of(card(0)), List.of(), null, List.of(), List.of(), false),
        out);
    Map<String, Double> values = new TreeMap<>();
    out.families().stream()
        .flatMap(family -> family.samples.stream())
        .forEach(
            sample -> {
              var key = new StringBuilder(sample.name.replace("gpumon_gpu_", ""));
              sample.labelValues.stream()
                  .skip(3)
                  .filter(value -> !value.isEmpty())
                  .forEach(value -> key.append(':').append(value));
              values.put(key.toString(), Math.rint(sample.value * 1e4) / 1e4);
            });
    return values;
  }

  private static Map<String, Double> parse(String pairs) {
    Map<String, Double> values = new TreeMap<>();
    for (String pair : pairs.strip().split("\\s+", -1)) {
      values.put(pair.replaceFirst("=.*", ""), Double.valueOf(pair.replaceFirst(".*=", "")));
    }
    return values;
  }
}
