package dev.gpumon.e2e.demo;

import dev.gpumon.api.Names;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Http;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.Hardware;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/**
 * The story that e2e/demo tells on the {@link DemoFleet}. Everything that it shows comes from a
 * real kubectl, or from gpumon.
 */
public final class Demo {
  private static final String STACK = GpuOperatorStandIn.NAMESPACE;
  private static final Path ENVIRONMENT = Path.of("e2e/target/demo.env");

  private final ControlPlane cluster;
  private final DemoFleet fleet;

  private Demo(ControlPlane cluster) {
    this.cluster = cluster;
    this.fleet = new DemoFleet(cluster);
  }

  public static void main(String[] arguments) throws InterruptedException {
    say(
        "Starting a real API server with twelve GPU nodes and a month of history. One node runs the"
            + " real agent on a\n"
            + "   stand-in driver, and the other nodes and their jobs are made up.");
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      try {
        new Demo(cluster).tell();
      } catch (RuntimeException e) {
        cluster.keepLogs("demo");
        throw new IllegalStateException("the demo failed; its logs are in e2e/target/logs/demo", e);
      }
      if (List.of(arguments).contains("--keep")) {
        writeEnvironment(cluster);
        sayWhatToTry();
        new CountDownLatch(1).await();
      }
      say("Cleaning up. With --keep, the cluster stays for you to explore.");
    }
  }

  /** e2e/demo returns to its user once it has seen the last line of this. */
  private static void sayWhatToTry() {
    say("The cluster is still running. Try this:");
    System.out.print(
        """
          source %s

          gpumon jobs                       how each job of the last three days did
          gpumon job finetune -n llm        a job that hangs
          gpumon why                        what waits for GPUs, and why
          gpumon capacity                   what is free
          gpumon top --idle 1h              who holds a GPU and does nothing
          gpumon ps                         who uses a GPU without asking
          gpumon card gpu-node-1/0          the card that keeps failing
          gpumon usage --month last --by label:project

        Add --as %s to see what a tenant sees. No scheduler runs, so a waiting pod stays waiting.
        To end it: e2e/demo --stop
        """
            .formatted(ENVIRONMENT, DemoFleet.TENANT));
  }

  private static void writeEnvironment(ControlPlane cluster) {
    Path bin = Disk.get(() -> Files.createDirectory(cluster.dir.resolve("bin")));
    String launcher = "operator/bin/kubectl-gpumon";
    Map.of(
            "gpumon",
            launcher,
            "kubectl-gpumon",
            launcher,
            "kubectl",
            Programs.tool("kubectl"),
            "helm",
            Programs.tool("helm4"))
        .forEach(
            (name, program) ->
                Disk.get(
                    () ->
                        Files.createSymbolicLink(
                            bin.resolve(name), Path.of(program).toAbsolutePath())));
    Disk.write(
        ENVIRONMENT, "export KUBECONFIG='%s' PATH='%s':$PATH\n".formatted(cluster.kubeconfig, bin));
  }

  private void tell() {
    install();
    catchOffenders();
    fleet.settlePast();

    say("These workloads hold GPUs. A notebook has done nothing for two days.");
    gpumon("top", "--by", "workload");
    say("A job of eight GPUs waits, although more than eight are free.");
    gpumon("why", "tts", "-n", "speech");
    say(
        "A job failed five hours ago. Its owner, who may only view the namespace, asks what"
            + " happened.");
    gpumon("job", "segment", "-n", "vision", "--as", DemoFleet.TENANT);

    say(
        "Now the kernel of "
            + Hardware.NODE
            + " logs XID 79, for a card that has failed twice before. The node is cordoned.");
    fleet.breakGpu();
    gpumon("cards");

    say("This is last month's bill.");
    gpumon("usage", "--month", "last");
  }

  private void install() {
    long before = exportedFields();
    say("helm install. The operator writes a metrics ConfigMap, dashboards and rules,");
    fleet.install();
    kubectl("get", "configmaps", "-A", "-l", Names.COMPONENT_LABEL);
    say("and sets one field of NVIDIA's ClusterPolicy.");
    kubectl(
        "get",
        "clusterpolicies.nvidia.com",
        "-o",
        "custom-columns=NAME:.metadata.name,METRICS:.spec.dcgmExporter.config.name");
    say(
        "So dcgm-exporter has restarted. It served "
            + before
            + " fields, and now serves "
            + exportedFields()
            + ".");
    kubectl("get", "pods", "-n", STACK);
    say("The agents are up, and see no misuse.");
    kubectl("get", "gpumonitoring");
  }

  private void catchOffenders() {
    say(
        "On "
            + Hardware.NODE
            + ", one pod now asks for a GPU. Six other processes take one without asking, and each"
            + " is flagged.");
    fleet.startOffenders();
    gpumon("ps");
    Wait.until(
        "an Event",
        () -> cluster.kubectl("get", "events", "-n", Workload.NAMESPACE).contains("pod/env-all"));
    say("The owner of such a pod finds an Event on it.");
    kubectl("events", "-n", Workload.NAMESPACE, "--for", "pod/env-all");
  }

  private long exportedFields() {
    return Http.get(fleet.simulated.exporter().address(), "/metrics")
        .orElseThrow()
        .lines()
        .filter(line -> line.startsWith("# TYPE"))
        .count();
  }

  private void kubectl(String... arguments) {
    System.out.println("$ kubectl " + String.join(" ", arguments));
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
