package dev.gpumon.e2e.bench;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.app.operator.status.Statuses;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Wait;
import dev.gpumon.e2e.standin.MadeUpFleet;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** The operator as the chart runs it, on a real API server with 50, 500 and 5,000 nodes. */
public final class OperatorBench {

  private final ControlPlane cluster;
  private final Results results;
  private final Stage stage;
  private final MadeUpFleet fleet;

  private OperatorBench(ControlPlane cluster, Results results) {
    this.cluster = cluster;
    this.results = results;
    stage = new Stage(cluster);
    fleet = stage.fleet;
  }

  /** An argument replaces the five settled minutes. */
  public static void main(String[] arguments) {
    var results = new Results();
    try (ControlPlane cluster = ControlPlane.onLoopback()) {

      var bench = new OperatorBench(cluster, results);
      double[] small = bench.measure(50);
      for (int nodes : List.of(500, Stage.MAX_NODES)) {
        double[] large = bench.measure(nodes);
        results.atMost(
            10,
            nodes + " nodes: growth of time or memory, for ten times the nodes",
            Math.max(large[0] / small[0], large[1] / small[1]),
            "times");
        small = large;
      }
      bench.compareStart();
      bench.settled(arguments.length > 0 ? Double.parseDouble(arguments[0]) : 5);
      bench.storm();
    }
    results.exit();
  }

  /** Returns the time to start, and the memory. */
  private double[] measure(int nodes) {
    stage.stopOperator();
    fleet.growTo(nodes);
    stage.startOperator();
    double ready = secondsToReady();
    double start =
        ready
            + until(
                () ->
                    stage.status().nodes() != null && stage.status().nodes().fullySeen() == nodes);
    results.say(nodes + " nodes: from the process's start to Ready", ready, "s");
    results.say(nodes + " nodes: to every node in status", start, "s");
    results.say(
        nodes + " nodes: to a condition on every new Node",
        start
            + Results.seconds(
                () ->
                    cluster.kubectl(
                        "wait",
                        "node/node-" + lastByName(nodes),
                        "--for=condition=GpuHealthy",
                        "--timeout=5m")),
        "s");
    stage.quiet();
    List<Double> changes = new ArrayList<>();
    List<Double> findings = new ArrayList<>();
    for (int round = 1; round <= 5; round++) {
      String interval = (nodes % 97 + round) + "s";
      cluster
          .client
          .resources(GpuMonitoring.class)
          .withName(Names.RESOURCE)
          .patch(
              PatchContext.of(PatchType.JSON_MERGE),
              "{\"spec\": {\"agent\": {\"interval\": \"" + interval + "\"}}}");
      changes.add(
          until(
              () ->
                  cluster
                      .client
                      .configMaps()
                      .inNamespace(Chart.NAMESPACE)
                      .withName(Names.AGENT)
                      .require()
                      .getData()
                      .toString()
                      .contains(interval)));
      Results.pause(2);
      Integer count = nodes / 20 + (nodes % 20 > 0 ? 1 : 0) + round % 2;
      fleet.report(1, round % 2);
      findings.add(until(() -> count.equals(stage.status().illegalProcesses())));
      Results.pause(2);
    }
    fleet.report(1, 0);
    results.atMost(
        1, nodes + " nodes: a spec change is applied, slowest of 5", Collections.max(changes), "s");
    results.atMost(
        5,
        nodes + " nodes: a changed report is in status, slowest of 5",
        Collections.max(findings),
        "s");
    return new double[] {start, memory(nodes + " nodes")};
  }

  private double secondsToReady() {
    return until(
        () ->
            Statuses.find(stage.status(), "Ready")
                .filter(condition -> condition.getStatus().equals("True"))
                .isPresent());
  }

  /** The last release's operator and ours start in turns, on the same settled fleet. */
  private void compareStart() {
    List<Double> released = new ArrayList<>();
    List<Double> ours = new ArrayList<>();
    for (int round = 0; round < 3; round++) {
      stage.stopOperator();
      stage.startReleasedOperator();
      released.add(secondsToReady());
      stage.stopOperator();
      stage.startOperator();
      ours.add(secondsToReady());
    }
    results.ratioAtMost(
        1.5,
        Stage.MAX_NODES + " nodes: a restart to Ready, median of 3",
        Results.median(ours),
        Results.median(released));
  }

  /** Nothing is settled while findings from before the start wait for their Events. */
  private void settled(double minutes) {
    var events =
        cluster.client.v1().events().inAnyNamespace().withField("reason", "IllegalGpuProcess");
    if (!Threads.await(
        Duration.ofMinutes(11),
        () -> {
          Results.pause(5);
          return events.list().getItems().stream()
                  .filter(event -> !event.getInvolvedObject().getName().startsWith("train-1-"))
                  .count()
              == Stage.MAX_NODES / 20;
        })) {
      throw new IllegalStateException("some findings got no Event");
    }
    stage.quiet();
    long before = stage.writes("");
    Results.pause(minutes * 60);
    results.atMost(
        0,
        "writes in " + minutes + " settled minutes, the leader's lease aside",
        (double) (stage.writes("") - before),
        "");
  }

  private void storm() {
    long events = stage.writes("events");
    long statuses = stage.writes("status");
    double seconds =
        Results.seconds(
            () -> {
              fleet.storm();
              Wait.until(
                  "every finding",
                  () ->
                      Objects.equals(
                          stage.status().illegalProcesses(),
                          Stage.MAX_NODES * NodeStatus.MAX_PROCESSES));
              stage.quiet();
            });
    results.say("storm: every node reports 20 findings, until all is quiet", seconds, "s");
    results.atMost(
        301 * Math.ceil(seconds / 300 + 1),
        "storm: Events",
        (double) (stage.writes("events") - events),
        "");
    results.atMost(
        1.5, "storm: writes of status", (stage.writes("status") - statuses) / seconds, "a second");
    results.atMost(
        32,
        "storm: size of status",
        Kube.SERIALIZATION.asJson(stage.status()).length() / 1024.0,
        "KiB");
    var unused = memory("storm");
  }

  private double memory(String when) {
    double peak = stage.peakMemory();
    results.atMost(256, when + ": peak resident memory", peak, "MiB");
    return peak;
  }

  private static double until(BooleanSupplier condition) {
    return Results.seconds(() -> Wait.until("the operator", condition));
  }

  /**
   * Healthy nodes get their condition in the order of their names. This is the last of those that
   * are new.
   */
  private static String lastByName(int nodes) {
    return IntStream.range(nodes / 10, nodes)
        .mapToObj(String::valueOf)
        .max(Comparator.naturalOrder())
        .orElseThrow();
  }
}
