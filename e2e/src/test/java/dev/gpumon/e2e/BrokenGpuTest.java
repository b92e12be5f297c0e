package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static dev.gpumon.e2e.Probe.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.base.kube.Kube;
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
import java.util.UUID;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** XIDs under the real scheduler and kubelet. */
class BrokenGpuTest extends OnRealNode {
  private Path log;
  private Path bootId;
  private int records;

  @BeforeAll
  void install() {
    // This machine has mounts of its own, so the real kernel log is not touched.
    log = Disk.write(Path.of("/run/kernel-log"), "");
    cluster.programs.run("mount", "--bind", log.toString(), "/dev/kmsg");
    bootId = Disk.write(Path.of("/run/boot-id"), UUID.randomUUID().toString());
    cluster.programs.run("mount", "--bind", bootId.toString(), "/proc/sys/kernel/random/boot_id");
    chart.install("nodeActions=Cordon", "gpuMonitoring.spec.health.uncordonAfter=5s");
  }

  /** The Job deletes its pods as soon as it has failed, and the agent is restarted on the way. */
  @Test
  @Order(1)
  void aJobOfTwoPodsGetsOneFinalReportWithTheLedgersHours() throws IOException {
    Path stop = Workload.DEVICES.resolve("stop");
    String script =
        "exec 3<%s/$NVIDIA_VISIBLE_DEVICES; until [ -e %s ]; do sleep 1 3<&-; done; exit 7"
            .formatted(Workload.DEVICES, stop);
    Pod template =
        Workload.pod(
            "any",
            Workload.asking("main", "nvidia.com/gpu").withCommand("sh", "-c", script).build());
    template.getSpec().setRestartPolicy("Never");
    probe.awaitCondition("FullCoverage", "True AllSeen");
    Workload.start(cluster, List.of());
    cluster.apply(
        "test",
        "{apiVersion: batch/v1, kind: Job, metadata: {name: train, namespace: research}, spec: {parallelism: 2, completions: 2, backoffLimit: 0, ttlSecondsAfterFinished: 0, template: {spec: %s}}}"
            .formatted(Kube.SERIALIZATION.asJson(template.getSpec())));
    eventually(() -> assertThat(probe.report().holders()).hasSize(2));
    restartAgent();
    probe.awaitCondition("FullCoverage", "True AllSeen");
    logXid(0, "13, Graphics Exception");
    eventually(() -> assertThat(probe.events("GpuXid")).hasSize(1));
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpunodeusages", "-o=json"))
                .contains("\"code\": 13"));
    Disk.write(stop, "");

    eventually(
        () ->
            assertThat(probe.gpumon("job", "train", "-n", Workload.NAMESPACE).text())
                .contains(
                    "Job/train in research failed after",
                    "2 A100 on 1 node",
                    "exit code 7",
                    "logged XID 13",
                    "The job failed"));
    assertThat(cluster.kubectl("get", "pods,jobs", "-n", Workload.NAMESPACE))
        .doesNotContain("train");
    JsonNode jobs = json("jobs", "-o=json").get("jobs");
    assertThat(jobs).hasSize(1);
    eventually(
        () ->
            assertThat(
                    json("usage", "-n", Workload.NAMESPACE, "--from=2026-01-01", "-o=json")
                        .at("/total/allocatedHours")
                        .asDouble())
                .isPositive()
                .isCloseTo(jobs.at("/0/gpuHours").asDouble(), within(0.0015)));
  }

  private JsonNode json(String... command) {
    return Kube.SERIALIZATION.unmarshal(probe.gpumon(command).out(), JsonNode.class);
  }

  /** The kernel gives each record its time since the boot. */
  private void logXid(int gpu, String text) throws IOException {
    long micros =
        (long) (1e6 * Double.parseDouble(Disk.read(Path.of("/proc/uptime")).split(" ", 2)[0]));
    Files.writeString(
        log,
        "4,%d,%d,-;NVRM: Xid (PCI:0000:%02x:00): %s\n"
            .formatted(++records, micros, 0x1a + gpu, text),
        StandardOpenOption.APPEND);
  }

  private void restartAgent() {
    String agent = pod("agent").getMetadata().getName();
    cluster.kubectl("rollout", "restart", "daemonset/" + Names.AGENT, "-n", Chart.NAMESPACE);
    cluster.kubectl(
        "rollout", "status", "daemonset/" + Names.AGENT, "-n", Chart.NAMESPACE, "--timeout=2m");
    eventually(() -> assertThat(probe.report().agentPod()).isNotEqualTo(agent));
  }

  @Test
  @Order(2)
  void newWorkStaysOffTheNodeUntilItIsRepaired() throws IOException {
    Workload.start(cluster, Workload.cast().subList(0, 1));
    eventually(() -> assertThat(reasons("pod_name=proper")).containsExactly("Granted"));
    probe.awaitMarks("True NoFault");
    int gpu =
        Hardware.index(agent().label("UUID", "gpumon_process_info", "pod_name=proper").get(0));
    Pod running = workload("proper");

    logXid(gpu, "79, GPU has fallen off the bus.");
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
    restartAgent();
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

  /** To the agent, a reboot is a new boot id, an empty kernel log and its own restart. */
  @Test
  @Order(3)
  void aCardThatFailsThreeTimesStaysOutAfterItsReboot() throws IOException {
    int gpu = 1 - json("cards", "-o=json").at("/cards/0/index").asInt();
    for (String xid : List.of("48, double bit", "95, uncontained", "79, fell")) {
      probe.awaitMarks("True NoFault");
      logXid(gpu, xid);
      eventually(() -> assertThat(probe.marks(Hardware.NODE)).matches("False Needs\\w+ cordoned"));
      Disk.truncate(log);
      Files.writeString(bootId, UUID.randomUUID().toString());
      restartAgent();
    }
    eventually(
        () ->
            assertThat(probe.report().faults())
                .extracting(GpuFault::cause)
                .containsExactly("RepeatOffender"));
    throughout(
        8, () -> assertThat(probe.marks(Hardware.NODE)).isEqualTo("False NeedsInspect cordoned"));
    assertThat(probe.gpumon("clear", Hardware.NODE).out())
        .contains("Cleared: GPU " + gpu + " has failed 3 times");
    probe.awaitMarks("True NoFault");
    assertThat(probe.refusals()).isEmpty();
  }

  private Pod workload(String name) {
    return cluster.client.pods().inNamespace(Workload.NAMESPACE).withName(name).require();
  }
}
