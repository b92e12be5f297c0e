package dev.gpumon.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.node.gpu.GuardedSource;
import dev.gpumon.node.gpu.Passthrough;
import dev.gpumon.node.grants.Claims;
import dev.gpumon.node.grants.ResourceClaimJson;
import dev.gpumon.node.grants.ResourceSliceJson;
import dev.gpumon.node.nvml.NvmlSource;
import dev.gpumon.node.proc.HostUsers;
import dev.gpumon.node.proc.ProcFs;
import dev.gpumon.node.proc.ProcessTable;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.node.workloads.SourceState;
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
import org.junit.jupiter.params.provider.CsvSource;

/** The times when the driver is out of service on purpose. */
class DriverMaintenanceTest {
  private static final Instant START = Instant.parse("2027-01-01T00:00:00Z");
  private static final String GPU = "0000:3b:00.0";

  private Scene scene;

  @BeforeEach
  void setUp(@TempDir Path dir) {
    scene = new Scene(dir);
    scene.write("sys/bus/pci/devices/" + GPU + "/vendor", "0x10de\n");
    scene.write("sys/bus/pci/devices/" + GPU + "/class", "0x030200\n");
  }

  @ParameterizedTest
  @CsvSource({
    "paused-for-mig-change, pending, true",
    "paused-for-mig-change, rebooting, true",
    "paused-for-mig-change, failed, false",
    "paused-for-mig-change, success, false",
    "paused-for-driver-upgrade, success, true",
    "true, pending, false"
  })
  void aMigPauseCountsOnlyWhileTheLayoutChanges(String label, String state, boolean paused) {
    assertThat(
            DriverMaintenance.pause(
                    Map.of(
                        "nvidia.com/gpu.deploy.nvsm", label, "nvidia.com/mig.config.state", state))
                != null)
        .isEqualTo(paused);
  }

  @Test
  void aDriverIsGivenHalfAnHourToBeBuilt() {
    var maintenance = new DriverMaintenance(scene.dir);
    Map<String, String> labels = Map.of("nvidia.com/gpu.deploy.driver", "true");
    assertThat(maintenance.building(Map.of(), look(0))).isFalse();
    assertThat(Stream.of(0, 29, 31).map(minute -> maintenance.building(labels, look(minute))))
        .containsExactly(true, true, false);
    scene.write("run/nvidia/validations/driver-ready", "");
    assertThat(new DriverMaintenance(scene.dir).building(labels, look(0))).isFalse();
  }

  @Test
  void aNodeWhoseGpusAreAllVfiosHasNoBlindSpot() throws IOException {
    assertThat(look(0).coverage()).isEqualTo(NodeStatus.Coverage.NONE);
    bindToVfio();
    assertThat(look(0).blind()).isFalse();
    assertThat(look(0).sources()).contains(new SourceState("nvml", null));
  }

  @Test
  void theDriverIsLetGoUntilAClaimedGpuIsBoundOrTimeIsUp() throws IOException {
    Map<String, String> claimed =
        Claims.of(
                List.of(
                    ApiJson.bind(
                        Scene.yaml(
                            "{metadata: {namespace: vm, name: c}, status: {allocation: {devices:"
                                + " {results: [{driver: gpu.nvidia.com, pool: p, device:"
                                + " gpu-vfio-0}]}}}}"),
                        ResourceClaimJson.class)),
                List.of(
                    ApiJson.bind(
                        Scene.yaml(
                            "{spec: {driver: gpu.nvidia.com, pool: {name: p}, devices: [{name:"
                                + " gpu-vfio-0, attributes: {type: {string: vfio},"
                                + " resource.kubernetes.io/pciBusID: {string: '"
                                + GPU
                                + "'}}}]}}"),
                        ResourceSliceJson.class)))
            .passthrough();
    var passthrough = new Passthrough(scene.dir.resolve("sys"));
    assertThat(passthrough.release(claimed, START).orElseThrow()).contains("vm/c");
    assertThat(passthrough.release(claimed, START.plusSeconds(181))).isEmpty();
    bindToVfio();
    assertThat(new Passthrough(scene.dir.resolve("sys")).release(claimed, START)).isEmpty();
  }

  private void bindToVfio() throws IOException {
    Files.createSymbolicLink(
        scene.dir.resolve("sys/bus/pci/devices/" + GPU + "/driver"),
        Path.of("../../drivers/vfio-pci"));
  }

  private NodeView look(int minute) {
    try (var inspector =
        new Inspector(
            List.of(
                new GuardedSource(
                    NvmlSource.of(scene.dir.resolve("absent"), scene.dir), Duration.ofMinutes(1))),
            new ProcessTable(
                new ProcFs(scene.dir.resolve("proc")),
                new HostUsers(scene.dir.resolve("etc/passwd"))),
            SavedWorkloads.NONE,
            false,
            process -> true)) {
      return inspector.look(
          AgentConfig.of(GpuMonitoring.of(null)), START.plusSeconds(60L * minute), null);
    }
  }
}
