package dev.gpumon.node.amd;

import static dev.gpumon.testing.Scene.cgroup;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuSample;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.GuardedSource;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.node.proc.HostUsers;
import dev.gpumon.node.proc.ProcFs;
import dev.gpumon.node.proc.ProcessTable;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Scene;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A made-up sysfs, laid out as the kernel's source has it: one whole card, and one in two parts.
 */
class AmdSourceTest {
  private static final String WHOLE = "0000:c1:00.0";
  private static final String SPLIT = "0001:05:00.0";
  private Scene scene;

  @BeforeEach
  void setUp(@TempDir Path dir) throws IOException {
    scene = new Scene(dir);
    scene.write("sys/class/kfd/kfd/topology/nodes/0/gpu_id", "0\n");
    Files.createDirectories(dir.resolve("sys/class/kfd/kfd/proc"));
    unit(1, "location_id 49408\ndomain 0\nunique_id 18446744073709551615", WHOLE);
    unit(2, "location_id 1280\ndomain 1\nunique_id 0", SPLIT);
    unit(10, "location_id 1281\ndomain 1\nunique_id 0", "amdgpu_xcp_7");
    Map.of(
            "vendor",
            "0x1002",
            "class",
            "0x120000",
            "product_name",
            "Instinct MI300X",
            "mem_info_vram_total",
            "1000",
            "mem_info_vram_used",
            "400",
            "gpu_busy_percent",
            "75",
            "hwmon/hwmon3/temp2_input",
            "61000",
            "hwmon/hwmon3/power1_input",
            "350000000")
        .forEach(
            (file, text) -> scene.write("sys/bus/pci/devices/" + WHOLE + "/" + file, text + "\n"));
  }

  @Test
  void figuresAreInBaseUnitsAndAMissingOneIsNotZero() {
    GpuSample sample = source(true).sample();
    GpuState whole = sample.gpus().get(0);
    assertThat(sample.problem()).isNull();
    assertThat(whole.gpu())
        .extracting(Gpu::uuid, Gpu::model, Gpu::memoryBytes)
        .containsExactly("AMD-ffffffffffffffff", "Instinct MI300X", 1000L);
    assertThat(
            List.of(
                whole.usedMemoryBytes(), whole.utilization().sm(), whole.celsius(), whole.watts()))
        .containsExactly(400.0, 0.75, 61.0, 350.0);
    assertThat(sample.gpus().get(1).celsius()).isNaN();
  }

  @Test
  void whatSysfsSaysOfHealthIsRead() {
    Map.of(
            "current_link_width",
            "8",
            "max_link_width",
            "16",
            "hwmon/hwmon3/power1_cap",
            "750000000",
            "hwmon/hwmon3/temp2_crit",
            "100000",
            "ras/umc_err_count",
            "ue: 2\nce: 9",
            "ras/gpu_vram_bad_pages",
            "0x1 : 0x1000 : R\n0x2 : 0x1000 : P")
        .forEach(
            (file, text) -> scene.write("sys/bus/pci/devices/" + WHOLE + "/" + file, text + "\n"));
    assertThat(source(true).sample().gpus())
        .extracting(GpuState::vitals)
        .containsExactly(
            new Vitals(
                Double.NaN,
                8,
                16,
                1,
                750,
                100,
                2,
                1,
                Double.NaN,
                Double.NaN,
                Double.NaN,
                true,
                false,
                Vitals.Fabric.NOT_SUPPORTED),
            Vitals.UNKNOWN);
  }

  @Test
  void processesAreJudgedByCardAndByPartition() {
    grant("a", WHOLE);
    grant("b", "amdgpu_xcp_7");
    run(cgroup("a", "main"), 1);
    run(cgroup("b", "main"), 10);
    run(cgroup("b", "main"), 2);
    int queued = run(Scene.SESSION, -1);
    scene.write("sys/class/kfd/kfd/proc/" + queued + "/queues/0/gpuid", "5001");
    run(Scene.SESSION, -1);
    Map<String, Object> files = scene.files();
    NodeView view =
        new Inspector(
                List.of(new GuardedSource(source(true), Duration.ofMinutes(1))),
                new ProcessTable(
                    new ProcFs(scene.dir.resolve("proc")),
                    new HostUsers(scene.dir.resolve("etc/passwd"))),
                SavedWorkloads.read(
                    (Path) files.get("--pods"), (Path) files.get("--pod-resources")),
                true,
                process -> true)
            .look(AgentConfig.of(GpuMonitoring.of(null)), Instant.EPOCH, null);
    assertThat(view.processes())
        .extracting(each -> each.process().pid() + " " + each.judgement().reason().id())
        .containsExactlyInAnyOrder(
            "101 Granted", "102 Granted", "103 WrongDevice", "104 HostProcess");
  }

  @Test
  void whereProcessesCannotBeKnownTheCardIsNotShownAsFree() {
    scene.write("sys/class/kfd/kfd/proc/77/pasid", "32769");
    assertThat(source(true).sample().problem()).contains("too old");
    run(Scene.SESSION, 1);
    GpuSample nested = source(false).sample();
    assertThat(nested.problem()).contains("real host");
    assertThat(nested.gpus()).hasSize(2).noneMatch(GpuState::listed);
  }

  @Test
  void aCardWithNoDriverIsExpectedAndReported() throws IOException {
    Files.delete(scene.dir.resolve("sys/class/kfd/kfd/proc"));
    assertThat(source(true).hardwarePresent()).isTrue();
    assertThat(source(true).sample().problem()).contains("not loaded");
  }

  /** Root may read any file, so a folder in the file's place stands for the kernel's refusal. */
  @ParameterizedTest
  @ValueSource(strings = {"1", "1 2 10"})
  void aRefusedGpuIsABlindSpot(String nodes) throws IOException {
    for (String node : nodes.split(" ", -1)) {
      Path file = scene.dir.resolve("sys/class/kfd/kfd/topology/nodes/" + node + "/gpu_id");
      Files.delete(file);
      Files.createDirectory(file);
    }
    assertThat(source(true).sample().problem()).contains("refuse", "agent.privileged");
    CommandRun run = CommandRun.gpumon("scan", "--host-root", scene.dir);
    assertThat(run.code()).isEqualTo(3);
    assertThat(run.err()).contains("agent.privileged");
  }

  @Test
  void aCardThatIsTakenOutIsMissedOnlyUntilMaintenance() {
    AmdSource source = source(true);
    assertThat(source.sample().problem()).isNull();
    scene.write("sys/class/kfd/kfd/topology/nodes/1/gpu_id", "0\n");
    assertThat(source.sample().problem()).contains("1 of the 2 GPUs");

    source.release();
    assertThat(source.sample().problem()).isNull();
  }

  private AmdSource source(boolean hostPids) {
    return new AmdSource(scene.dir.resolve("sys"), "node", hostPids);
  }

  private void grant(String pod, String id) {
    scene
        .container(pod, "resources: {limits: {amd.com/gpu: 1}}")
        .assign(pod, "main", "amd.com/gpu", id);
  }

  private int run(String group, int onUnit) {
    int pid = scene.spawn(group, 1);
    Stream.of(1, 2, 10)
        .forEach(
            unit ->
                scene.write(
                    "sys/class/kfd/kfd/proc/" + pid + "/vram_" + (5000 + unit),
                    unit == onUnit ? "100" : "0"));
    return pid;
  }

  private void unit(int number, String properties, String device) throws IOException {
    String node = "sys/class/kfd/kfd/topology/nodes/" + number;
    scene.write(node + "/gpu_id", 5000 + number + "\n");
    scene.write(node + "/properties", properties + "\ndrm_render_minor " + (128 + number) + "\n");
    Files.createSymbolicLink(
        Files.createDirectories(scene.dir.resolve("sys/class/drm/renderD" + (128 + number)))
            .resolve("device"),
        Path.of("../../..", device));
  }
}
