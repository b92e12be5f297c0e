package dev.gpumon.e2e;

import static java.util.stream.Collectors.joining;

import dev.gpumon.api.Names;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.SimulatedNode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/**
 * The story that e2e/demo tells. Everything that it shows comes from a real kubectl, or from
 * gpumon.
 */
public final class Demo {
  private static final String STACK = GpuOperatorStandIn.NAMESPACE;

  private final ControlPlane cluster;
  private final SimulatedNode node;

  private Demo(ControlPlane cluster) {
    this.cluster = cluster;
    this.node = cluster.own(new SimulatedNode(cluster));
    node.timings.put("jobReportDelay", Duration.ofSeconds(4));
    cluster.own(new GpuOperatorStandIn(cluster));
  }

  public static void main(String[] arguments) throws InterruptedException {
    say(
        "Starting a real etcd and API server, a simulated node with two GPUs, and a stand-in for"
            + " NVIDIA's GPU Operator.");
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      try {
        var demo = new Demo(cluster);
        demo.install();
        demo.catchOffenders();
        demo.explainAWait();
        demo.breakAGpu();
        demo.reportOnTheJob();
        demo.billTheMonth();
      } catch (RuntimeException e) {
        cluster.keepLogs("demo");
        throw new IllegalStateException("the demo failed; its logs are in e2e/target/logs/demo", e);
      }
      if (List.of(arguments).contains("--keep")) {
        say("It is still running. To explore:");
        System.out.printf(
            "  export KUBECONFIG=%s PATH=%s:%s:$PATH%n  kubectl gpumon top%nTo end it:"
                + " e2e/demo --stop%n",
            cluster.kubeconfig,
            Path.of(Programs.tool("kubectl")).getParent(),
            Path.of("operator/bin").toAbsolutePath());
        new CountDownLatch(1).await();
      }
      say("Cleaning up. With --keep, it stays running.");
    }
  }

  private void install() {
    long before = exportedFields();
    say("dcgm-exporter runs on its stock list of fields.");
    show("get", "pods", "-n", STACK);
    say("helm install, with a short grace period so that you need not wait.");
    new Chart(cluster, 4)
        .install(
            "gpuMonitoring.spec.agent.interval=1s",
            "gpuMonitoring.spec.illegalProcesses.gracePeriod=2s");
    cluster.kubectl(
        "wait", "gpumonitoring/cluster", "--for=condition=ExporterRolledOut", "--timeout=2m");
    say("The operator wrote a metrics ConfigMap, dashboards and rules,");
    show("get", "configmaps", "-A", "-l", Names.COMPONENT_LABEL);
    say("and set one field of the ClusterPolicy,");
    show(
        "get",
        "clusterpolicies.nvidia.com",
        "-o",
        "custom-columns=NAME:.metadata.name,METRICS:.spec.dcgmExporter.config.name");
    say(
        "so the exporter restarted. It served "
            + before
            + " fields, and now serves "
            + exportedFields()
            + ".");
    show("get", "pods", "-n", STACK);
    cluster.kubectl(
        "wait", "gpumonitoring/cluster", "--for=condition=FullCoverage", "--timeout=2m");
    say("The agent is up, and sees no misuse.");
    show("get", "gpumonitoring");
  }

  private void catchOffenders() {
    say(
        "Now one pod asks for a GPU, and others take one in five ways without asking: a program on"
            + " the node, docker run,\n"
            + "   NVIDIA_VISIBLE_DEVICES in env (as all, and as one GPU's id), a privileged pod,"
            + " and an image that sets that variable.");
    Workload.start(cluster, Workload.cast());
    node.host.run(0, "train.py", FakeHost.LOGIN);
    node.host.run(1, "ollama", FakeHost.DOCKER);
    show(
        "get",
        "pods",
        "-n",
        Workload.NAMESPACE,
        "-o",
        "custom-columns=NAME:.metadata.name,GPU-LIMIT:.spec.containers[0].resources.limits.nvidia\\.com/gpu");
    cluster.kubectl(
        "wait",
        "gpumonitoring/cluster",
        "--for=jsonpath={.status.illegalProcesses}=6",
        "--timeout=2m");
    say("Each is flagged with its reason. The proper pod is not.");
    show("get", "gpumonitoring,gpunodereports");
    gpumon("ps");
    say("Who holds which GPU, with the holder's own use.");
    gpumon("top");
    Wait.until(
        "an Event",
        () -> cluster.kubectl("get", "events", "-n", Workload.NAMESPACE).contains("pod/env-all"));
    say("A pod's owner finds out where they would look.");
    show("events", "-n", Workload.NAMESPACE, "--for", "pod/env-all");
  }

  private void explainAWait() {
    say("A pod asks for both GPUs, and stays Pending.");
    node.offerGpus();
    Workload.start(cluster, List.of(Workload.waiting("pretrain", Hardware.GPUS)));
    gpumon("why", "pretrain", "-n", Workload.NAMESPACE);
    gpumon("capacity");
  }

  private void breakAGpu() {
    say("Now the kernel logs XID 79 for the GPU that the proper pod has. The Node says so.");
    node.host.logKernel("NVRM: Xid (PCI:0000:1a:00): 79, GPU has fallen off the bus.");
    showHealthOnceItIs(false);
    gpumon("nodes");
    say("After the repair, an administrator records it.");
    gpumon("clear", Hardware.NODE, "--note", "reseated");
    showHealthOnceItIs(true);
    say("The card keeps its history. Its third incident in 30 days would keep it out.");
    Wait.until(
        "the repair", () -> cluster.kubectl("get", "gpucards", "-o=json").contains("reseated"));
    gpumon("card", Hardware.NODE + "/0");
  }

  private void billTheMonth() {
    say(
        "Every GPU second is counted. An agent hands in its count every 15 minutes, and when it"
            + " stops; so here it is restarted.");
    cluster.kubectl(
        "delete",
        "pod",
        "-n",
        Chart.NAMESPACE,
        "-l",
        Names.COMPONENT_LABEL + "=" + Names.AGENT_COMPONENT);
    Wait.until(
        "the ledger", () -> cluster.kubectl("get", "gpuusages", "-o=json").contains("Pod/proper"));
    gpumon("usage", "--price", "A100=2.90");
  }

  private void reportOnTheJob() {
    say("The proper pod is deleted. Its owner, who may only view the namespace, asks how it did.");
    cluster.kubectl(
        "create",
        "rolebinding",
        "owner",
        "-n",
        Workload.NAMESPACE,
        "--clusterrole=view",
        "--user=owner");
    cluster.kubectl("delete", "pod", "proper", "-n", Workload.NAMESPACE);
    Wait.until(
        "the job's report",
        () -> cluster.kubectl("get", "gpujobreports", "-A").contains("Stopped"));
    gpumon("job", "proper", "-n", Workload.NAMESPACE, "--as", "owner");
  }

  private void showHealthOnceItIs(boolean healthy) {
    cluster.kubectl(
        "wait", "node/" + Hardware.NODE, "--for=condition=GpuHealthy=" + healthy, "--timeout=2m");
    show(
        "get",
        "node",
        Hardware.NODE,
        "-o",
        "jsonpath={range .status.conditions[?(@.type==\"GpuHealthy\")]}{.type}={.status} "
            + " {.message}{\"\\n"
            + "\"}{end}");
  }

  private long exportedFields() {
    return Http.get(node.exporter().address(), "/metrics")
        .orElseThrow()
        .lines()
        .filter(line -> line.startsWith("# TYPE"))
        .count();
  }

  private void show(String... arguments) {
    System.out.println(
        "$ kubectl "
            + Arrays.stream(arguments)
                .map(word -> word.matches("[\\w./=:,-]+") ? word : "'" + word + "'")
                .collect(joining(" ")));
    System.out.print(cluster.kubectl(arguments));
  }

  private void gpumon(String... arguments) {
    System.out.println("$ gpumon " + String.join(" ", arguments));
    System.out.print(cluster.programs.run(Programs.gpumon(List.of(arguments)), ""));
  }

  private static void say(String text) {
    System.out.println("\n== " + text);
  }
}
