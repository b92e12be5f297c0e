package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.Names;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.Hardware;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.Test;

/** XID 79 under the real scheduler and kubelet. */
class BrokenGpuTest extends OnRealNode {
  @Test
  void newWorkStaysOffTheNodeUntilItIsRepaired() throws IOException {
    // This machine has mounts of its own, so the real kernel log is not touched.
    Path log = Disk.write(Path.of("/run/kernel-log"), "");
    cluster.programs.run("mount", "--bind", log.toString(), "/dev/kmsg");
    chart.install("nodeActions=Cordon", "gpuMonitoring.spec.health.uncordonAfter=5s");
    Workload.start(cluster, Workload.cast().subList(0, 1));
    eventually(() -> assertThat(reasons("pod_name=proper")).containsExactly("Granted"));
    probe.awaitMarks("True NoFault");
    int gpu =
        Hardware.index(agent().label("UUID", "gpumon_process_info", "pod_name=proper").get(0));
    Pod running = workload("proper");

    Files.writeString(
        log,
        "4,1,999999999999,-;NVRM: Xid (PCI:0000:%02x:00): 79, GPU has fallen off the bus.\n"
            .formatted(0x1a + gpu),
        StandardOpenOption.APPEND);
    probe.awaitMarks("False NeedsReboot cordoned");
    eventually(
        () ->
            assertThat(cluster.kubectl("describe", "pod", "proper", "-n", Workload.NAMESPACE))
                .contains("GpuFault", "fell off the bus"));
    Workload.start(
        cluster, List.of(Workload.pod("next", Workload.asking("main", "nvidia.com/gpu").build())));
    eventually(
        () ->
            assertThat(cluster.kubectl("describe", "pod", "next", "-n", Workload.NAMESPACE))
                .contains("were unschedulable"));

    // The operator's own pod could not be placed again on this lone node, so only its process is
    // ended.
    node.kill(pod("operator"));
    eventually(
        () ->
            assertThat(pod("operator").getStatus().getContainerStatuses().get(0).getRestartCount())
                .isEqualTo(1));
    String agent = pod("agent").getMetadata().getName();
    cluster.kubectl("rollout", "restart", "daemonset/" + Names.AGENT, "-n", Chart.NAMESPACE);
    cluster.kubectl(
        "rollout", "status", "daemonset/" + Names.AGENT, "-n", Chart.NAMESPACE, "--timeout=2m");
    eventually(() -> assertThat(probe.report().agentPod()).isNotEqualTo(agent));
    throughout(
        3, () -> assertThat(probe.marks(Hardware.NODE)).isEqualTo("False NeedsReboot cordoned"));
    assertThat(workload("next").getStatus().getPhase()).isEqualTo("Pending");
    assertThat(workload("proper")).isEqualTo(running);

    assertThat(probe.gpumon("clear", Hardware.NODE).out()).contains("Cleared: GPU " + gpu);
    probe.awaitMarks("True NoFault cordoned");
    probe.awaitMarks("True NoFault");
    eventually(() -> assertThat(workload("next").getStatus().getPhase()).isEqualTo("Running"));
    assertThat(probe.events("GpuFault")).hasSize(2);
    assertThat(probe.refusals()).isEmpty();
  }

  private Pod workload(String name) {
    return cluster.client.pods().inNamespace(Workload.NAMESPACE).withName(name).require();
  }
}
