package dev.gpumon.e2e.bench;

import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Release;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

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
          "60 nodes: the first top, which also saves its classes",
          stage.time("480 GPUs", "top").wallSeconds(),
          "s");
      compareTop(stage, results, "60 nodes", " 97% ", 11);
      results.say(
          "60 nodes: top with a plain java -jar",
          stage.time(Programs.gpumon(List.of()), "480 GPUs", "top").wallSeconds(),
          "s");
      timePackedCommand(stage, results);
      churn(stage, results, 60);

      stage.stopOperator();
      stage.fleet.growTo(Stage.MAX_NODES);
      stage.startOperatorOn(Stage.MAX_NODES);
      compareTop(stage, results, "5000 nodes", "40000 GPUs: 40000 held", 5);
      results.say("5000 nodes: nodes", stage.time("node-4999", "nodes").wallSeconds(), "s");
      churn(stage, results, Stage.MAX_NODES);
      results.atMost(
          256, "5000 nodes: the operator's peak resident memory", stage.peakMemory(), "MiB");
    }
    results.exit();
  }

  /** The command that e2e/command packs has its class archive from the start. */
  private static void timePackedCommand(Stage stage, Results results) {
    String folder = stage.cluster.dir.toString();
    String archive = stage.cluster.programs.run("e2e/command", folder).strip();
    stage.cluster.programs.run("tar", "-C", folder, "-xzf", archive);
    List<Stage.Cost> packed = new ArrayList<>();
    List<Stage.Cost> jar = new ArrayList<>();
    for (int round = 0; round < 11; round++) {
      packed.add(stage.time(List.of(folder + "/gpumon/gpumon"), "480 GPUs", "top"));
      jar.add(stage.time("480 GPUs", "top"));
    }
    results.say("60 nodes: the packed command's first top", packed.get(0).wallSeconds(), "s");
    results.say("60 nodes: its top, median of 11", median(packed, Stage.Cost::wallSeconds), "s");
    results.say("60 nodes: the jar's, in turns with it", median(jar, Stage.Cost::wallSeconds), "s");
  }

  /** A machine's speed varies in spells, so our top and the last release's take turns. */
  private static void compareTop(
      Stage stage, Results results, String fleet, String expected, int rounds) {
    List<String> releasedLauncher = stage.launcher(Release.tree(Release.COMMIT));
    // This run makes the release's class archive, if it has none yet.
    var unused = stage.time(releasedLauncher, " GPUs", "top");
    List<Stage.Cost> ours = new ArrayList<>();
    List<Stage.Cost> released = new ArrayList<>();
    for (int round = 0; round < rounds; round++) {
      ours.add(stage.time(expected, "top"));
      released.add(stage.time(releasedLauncher, expected, "top"));
    }
    results.ratioAtMost(
        1.5,
        fleet + ": top, median of " + rounds,
        median(ours, Stage.Cost::wallSeconds),
        median(released, Stage.Cost::wallSeconds));
    results.say(fleet + ": its CPU time", median(ours, Stage.Cost::cpuSeconds), "s");
    results.say(fleet + ": the release's CPU time", median(released, Stage.Cost::cpuSeconds), "s");
    results.atMost(
        512, fleet + ": its peak resident memory", median(ours, Stage.Cost::peakMebibytes), "MiB");
  }

  private static double median(List<Stage.Cost> runs, Function<Stage.Cost, Double> figure) {
    return Results.median(runs.stream().map(figure).toList());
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
