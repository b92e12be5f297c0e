package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/**
 * Both ways to install, on the oldest Kubernetes that the chart accepts. This class keeps the real
 * timings, so that one install and one rollout of this tier run at the pace that users get.
 */
class OldestKubernetesTest extends OnSimulatedNode {
  @Override
  ControlPlane controlPlane() {
    return ControlPlane.oldest();
  }

  @Test
  void helmInstallsAndFindsAProcessAndKustomizeIsAccepted() {
    assertThat(Disk.read(Path.of("helm/gpu-monitoring/Chart.yaml")))
        .contains(">=1." + cluster.client.getKubernetesVersion().getMinor() + ".0-0");
    node.timings.clear();
    var gpuOperator = cluster.own(new GpuOperatorStandIn(cluster));
    JsonNode original = gpuOperator.policy().path("spec");
    var chart = new Chart(cluster, 3);
    chart.install(Probe.FAST);
    node.host.run(1, "miner", FakeHost.LOGIN);
    probe.awaitCondition("IllegalProcesses", "True Found");
    probe.awaitCondition("ExporterRolledOut", "True Complete");
    probe.awaitCondition("CrdsCurrent", "True Current");
    probe.awaitCondition("UsageRecorded", "True Recording");
    assertThat(probe.refusals()).isEmpty();
    chart.uninstall();
    assertThat(gpuOperator.policy().path("spec")).isEqualTo(original);

    assertThat(
            cluster.kubectl(
                "apply",
                "--server-side",
                "--force-conflicts",
                "--dry-run=server",
                "-k",
                "config/operator"))
        .contains("deployment.apps/gpumon-operator");
  }
}
