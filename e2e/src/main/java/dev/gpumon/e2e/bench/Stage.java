package dev.gpumon.e2e.bench;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.MadeUpFleet;
import dev.gpumon.e2e.standin.SimulatedNode;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * The operator as the chart runs it, with a ClusterPolicy, over a fleet that is only objects in a
 * real API server.
 */
final class Stage {

  static final int MOST = 5000;

  final ControlPlane cluster;
  final MadeUpFleet fleet;
  private final Pod pod;
  private final FakeHost host;
  private GpumonPod operator;

  Stage(ControlPlane cluster) {
    this.cluster = cluster;
    cluster.own(() -> cluster.keepLogs("bench"));
    try (var node = new SimulatedNode(cluster);
        var unused = new GpuOperatorStandIn(cluster)) {
      cluster.kubectl("label", "node", Hardware.NODE, "nvidia.com/gpu.present-");
      new Chart(cluster, 4).install();
      cluster.kubectl(
          "wait", "gpumonitoring/cluster", "--for=condition=ExporterRolledOut", "--timeout=2m");
      host = node.host;
    }
    cluster.stopControllers();
    pod = cluster.client.pods().inNamespace(Chart.NAMESPACE).list().getItems().get(0);
    fleet = new MadeUpFleet(cluster);
    operator = new GpumonPod(cluster, pod, host);
  }

  void stopOperator() {
    operator.stop();
  }

  /** With no status of an earlier one to go by. */
  void startOperator() {
    cluster.kubectl(
        "patch",
        "gpumonitoring",
        Names.RESOURCE,
        "--subresource=status",
        "--type=json",
        "--patch=[{op: add, path: /status, value: {}}]");
    operator = new GpumonPod(cluster, pod, host);
  }

  double peakMemory() {
    return Results.mebibytes(operator.process(), "VmHWM");
  }

  GpuMonitoringStatus status() {
    return cluster
        .client
        .resources(GpuMonitoring.class)
        .withName(Names.RESOURCE)
        .require()
        .getStatus();
  }

  /** Waits for the operator's writes to end. */
  void quiet() {
    if (!Threads.await(
        Duration.ofMinutes(6),
        () -> {
          long before = writes("");
          Results.pause(8);
          return writes("") == before;
        })) {
      throw new IllegalStateException("the operator keeps writing");
    }
  }

  long ledgerWrites() {
    return cluster.allWrites().size() - (long) cluster.writes().size();
  }

  long writes(String uriPart) {
    return cluster.writes().stream().filter(write -> write.contains(uriPart)).count();
  }

  /**
   * Runs kubectl gpumon, and returns its wall time and CPU time in seconds, and its peak memory in
   * MiB. Its output must hold {@code expected}.
   */
  double[] time(String expected, String... arguments) {
    return time(List.of("operator/bin/kubectl-gpumon"), expected, arguments);
  }

  double[] time(List<String> program, String expected, String... arguments) {
    Path figures = cluster.dir.resolve("time");
    String output =
        cluster.programs.run(
            Programs.concat(
                Programs.concat(
                    List.of(Programs.tool("time"), "--format=%e %U %S %M", "--output=" + figures),
                    program),
                List.of(arguments)),
            "");
    if (!output.contains(expected)) {
      throw new IllegalStateException(
          "gpumon "
              + arguments[0]
              + " did not print '"
              + expected
              + "': "
              + Text.printable(output, 2000));
    }
    double[] read =
        Stream.of(Disk.read(figures).strip().split(" ", -1))
            .mapToDouble(Double::parseDouble)
            .toArray();
    return new double[] {read[0], read[1] + read[2], read[3] / 1024};
  }
}
