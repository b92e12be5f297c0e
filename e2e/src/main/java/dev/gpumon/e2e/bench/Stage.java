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
import dev.gpumon.e2e.harness.Release;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpuOperatorStandIn;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.Hardware;
import dev.gpumon.e2e.standin.MadeUpFleet;
import dev.gpumon.e2e.standin.SimulatedNode;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * The operator as the chart runs it, with a ClusterPolicy, over a fleet that is only objects in a
 * real API server.
 */
final class Stage {

  static final int MAX_NODES = 5000;

  /** What one run of a command cost. */
  record Cost(double wallSeconds, double cpuSeconds, double peakMebibytes) {}

  /** A command's words, and something that its output must hold. */
  record Run(String line, String expected) {}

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

  void startOperator() {
    startOperator(pod);
  }

  /** Starts the operator of the last release in place of ours. */
  void startReleasedOperator() {
    startOperator(
        new PodBuilder(pod)
            .editSpec()
            .editFirstContainer()
            .withImage(Chart.REPOSITORY + ":" + Release.COMMIT)
            .endContainer()
            .endSpec()
            .build());
  }

  /** Empties the status first, so that the new operator must work all of it out. */
  private void startOperator(Pod operatorPod) {
    cluster.kubectl(
        "patch",
        "gpumonitoring",
        Names.RESOURCE,
        "--subresource=status",
        "--type=json",
        "--patch=[{op: add, path: /status, value: {}}]");
    operator = new GpumonPod(cluster, operatorPod, host);
  }

  /** Starts the stopped operator, and waits until it has seen this many nodes and is quiet. */
  void startOperatorOn(int nodes) {
    startOperator();
    await("every node", () -> status().nodes() != null && status().nodes().fullySeen() == nodes);
    quiet();
  }

  /** Waits for what takes minutes on a large fleet. */
  static void await(String what, BooleanSupplier done) {
    if (!Threads.await(
        Duration.ofMinutes(10),
        () -> {
          Results.pause(3);
          return done.getAsBoolean();
        })) {
      throw new IllegalStateException("gave up waiting for " + what);
    }
  }

  /** Runs two commands in turns. Returns the first one's median time, and its highest memory. */
  Cost compare(Results results, double budget, int rounds, Run ours, Run yardstick) {
    List<Cost> first = new ArrayList<>();
    List<Double> second = new ArrayList<>();
    // The first round saves the commands' classes.
    for (int round = 0; round <= rounds; round++) {
      first.add(time(ours.expected(), ours.line().split(" ", -1)));
      second.add(time(yardstick.expected(), yardstick.line().split(" ", -1)).wallSeconds());
    }
    List<Cost> timed = first.subList(1, first.size());
    double seconds = Results.median(timed.stream().map(Cost::wallSeconds).toList());
    double otherSeconds = Results.median(second.subList(1, second.size()));
    results.say(ours.line() + ", median of " + rounds, seconds, "s");
    results.say(yardstick.line() + ", in turns with it", otherSeconds, "s");
    results.atMost(budget, "the ratio of the two", seconds / otherSeconds, "times");
    return new Cost(
        seconds,
        Results.median(timed.stream().map(Cost::cpuSeconds).toList()),
        timed.stream().mapToDouble(Cost::peakMebibytes).max().orElseThrow());
  }

  double peakMemory() {
    return Programs.mebibytes(operator.process(), "VmHWM");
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
    return cluster.audit.allWrites().size() - (long) cluster.audit.writes().size();
  }

  long writes(String uriPart) {
    return cluster.audit.writes().stream().filter(write -> write.contains(uriPart)).count();
  }

  /** The command line of the kubectl plugin of a source tree, with a class archive of its own. */
  List<String> launcher(Path tree) {
    return List.of(
        "env",
        "XDG_CACHE_HOME=" + cluster.dir.resolve("cache-" + Text.hash(tree.toString())),
        tree.resolve("operator/bin/kubectl-gpumon").toString());
  }

  /** Runs our kubectl gpumon, whose output must hold {@code expected}. */
  Cost time(String expected, String... arguments) {
    return time(launcher(Path.of(".")), expected, arguments);
  }

  Cost time(List<String> program, String expected, String... arguments) {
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
    return new Cost(read[0], read[1] + read[2], read[3] / 1024);
  }
}
