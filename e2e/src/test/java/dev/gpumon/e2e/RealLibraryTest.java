package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gpumon.api.Names;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.DevicePluginStandIn;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import io.fabric8.kubernetes.api.model.EnvVar;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/**
 * The main job on NVIDIA's own library. Only the kernel module below it is a stand-in, with one
 * GPU.
 */
class RealLibraryTest extends OnRealNode {
  private String version;

  @BeforeAll
  void installTheLibrary() throws IOException {
    assumeTrue(
        System.getProperty("os.arch").equals("amd64"),
        "the kernel module's stand-in is for x86-64");
    Path library = Path.of(Programs.tool("libnvidia-ml"));
    version = library.getFileName().toString().replace("libnvidia-ml.so.", "");
    Files.copy(library, node.driver.library, StandardCopyOption.REPLACE_EXISTING);
    Path module = node.driver.kernelModule(cluster.programs, version);
    cluster.apply("helm", GpuOperatorStandIn.policyYaml().replace("4.5.1-4.8.0", "4.6.0-4.8.3"));

    // No agent may start before it has the module, or the library would look for a real one.
    cluster.kubectl("label", "node", Hardware.NODE, "nvidia.com/gpu.present-");
    chart.install(Probe.FAST[0], Probe.FAST[1], "gpuMonitoring.spec.exporter.mode=Unmanaged");
    cluster.kubectl(
        "set",
        "env",
        "daemonset/" + Names.AGENT,
        "-n",
        Chart.NAMESPACE,
        "LD_PRELOAD=/host" + module);
    cluster.kubectl("label", "node", Hardware.NODE, "nvidia.com/gpu.present=true");
  }

  @Test
  @Order(1)
  void ourImageLoadsItAndFlagsRealPodsProcesses() {
    probe.awaitCondition("IllegalProcesses", "False NoneFound");
    assertThat(probe.report().gpus())
        .extracting(gpu -> gpu.model() + " " + gpu.driverVersion())
        .containsExactly("Tesla T4 " + version);
    cluster.own(
        new DevicePluginStandIn("nvidia.com/gpu.shared", List.of(Hardware.uuid(0) + "::0")));

    Workload.start(
        cluster,
        List.of(
            Workload.pod(
                "proper",
                Workload.asking("main", "nvidia.com/gpu.shared")
                    .addToEnv(new EnvVar(Workload.TARGET, Hardware.uuid(0), null))
                    .build()),
            Workload.cast().get(1),
            Workload.pod("cuda-image", Workload.taking(0, Workload.CUDA_IMAGE).build())));

    eventually(
        () ->
            assertThat(probe.findings())
                .containsExactlyInAnyOrder(
                    "VisibleDevicesEnv Pod research/env-all",
                    "VisibleDevicesInherited Pod research/cuda-image"));
    eventually(() -> assertThat(reasons("pod_name=proper")).containsExactly("Granted"));
    assertThat(agent().values("gpumon_process_memory_used_bytes"))
        .hasSize(3)
        .containsOnly(300.0 * (1 << 20));
    eventually(() -> assertThat(probe.events("IllegalGpuProcess")).hasSize(2));
  }

  @Test
  @Order(2)
  void theExporterIsRolledOutAndBackByScrape() {
    probe.spec("{}");
    probe.awaitPhase("Passed");
    String good = gpuOperator.configName();
    assertThat(probe.report().exporter().lastServed().configMap()).isEqualTo(good);

    probe.spec(ScrapeRolloutTest.POISON);

    probe.awaitCondition("Stalled", "True RolledBack");
    assertThat(probe.condition("Stalled").getMessage()).contains("HTTP 500");
    probe.awaitPhase("RolledBack");
    assertThat(gpuOperator.configName()).isEqualTo(good);
    probe.awaitCondition("ExporterServing", "True Serving");
    assertThat(probe.refusals()).isEmpty();
  }
}
