package dev.gpumon.e2e.bench;

import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Release;
import dev.gpumon.e2e.harness.Wait;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** gpumon top at 60 and 5,000 nodes, and the operator while pods come and go. */
public final class CommandsBench {

  private static final int CHURN_SECONDS = 90;

  private CommandsBench() {}

  public static void main(String[] arguments) {
    var results = new Results();
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      var stage = new Stage(cluster);
      stage.fleet.growTo(60);
      stage.quiet();
      results.say(
          "60 nodes: CPU time of the first top, which also saves its classes",
          stage.time("480 GPUs", "top")[1],
          "s");
      cpu(stage, results);
      results.say(
          "60 nodes: CPU time of top with a plain java -jar",
          median(() -> stage.time(Programs.gpumon(List.of()), "480 GPUs", "top")[1]),
          "s");
      churn(stage, results, 60);

      stage.stopOperator();
      stage.fleet.growTo(Stage.MOST);
      stage.startOperator();
      Wait.until(
          "every node",
          () -> stage.status().nodes() != null && stage.status().nodes().fullySeen() == Stage.MOST);
      stage.quiet();
      List<double[]> runs =
          Stream.generate(() -> stage.time("40000 GPUs: 40000 held", "top")).limit(3).toList();
      results.atMost(
          10,
          "5000 nodes: top, slowest of 3",
          runs.stream().mapToDouble(run -> run[0]).max().orElseThrow(),
          "s");
      results.atMost(
          512,
          "5000 nodes: peak resident memory of top",
          runs.stream().mapToDouble(run -> run[2]).max().orElseThrow(),
          "MiB");
      results.say("5000 nodes: nodes", stage.time("node-4999", "nodes")[0], "s");
      churn(stage, results, Stage.MOST);
      results.atMost(
          256, "5000 nodes: the operator's peak resident memory", stage.peakMemory(), "MiB");
    }
    results.exit();
  }

  /**
   * The same run's CPU time varies in spells, so a known program takes turns with top, for scale.
   */
  private static void cpu(Stage stage, Results results) {
    List<String> released =
        List.of(
            "java",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-jar",
            Release.jar("ab7b0be").toString());
    List<Double> ours = new ArrayList<>();
    List<Double> known = new ArrayList<>();
    for (int round = 0; round < 11; round++) {
      ours.add(stage.time(" 97% ", "top")[1]);
      known.add(stage.time(released, "NODE", "ps")[1]);
    }
    results.atMost(
        1.5,
        "60 nodes: CPU time of top, with every live figure, least of 11",
        Collections.min(ours),
        "s");
    results.atMost(1.5, "60 nodes: its median", Results.median(ours), "s");
    results.say(
        "60 nodes: CPU time of release 0.1.0's ps, least of 11", Collections.min(known), "s");
    results.say("60 nodes: its median", Results.median(known), "s");
    results.atMost(
        0.6,
        "60 nodes: the first median over the second",
        Results.median(ours) / Results.median(known),
        "");
  }

  private static double median(Supplier<Double> run) {
    return Results.median(Stream.generate(run).limit(5).toList());
  }

  /**
   * Each second a pod takes another namespace's place on a GPU. That changes two namespaces'
   * reports.
   */
  private static void churn(Stage stage, Results results, int nodes) {
    long before = stage.writes("") - stage.writes("events");
    for (int second = 1; second <= CHURN_SECONDS; second++) {
      stage.fleet.startPod(second * 37 % nodes);
      Results.pause(1);
    }
    stage.quiet();
    double each = (double) (stage.writes("") - stage.writes("events") - before) / CHURN_SECONDS;
    results.atMost(
        2.1, nodes + " nodes, a new pod each second: the operator's writes for each", each, "");
  }
}
