package dev.gpumon.e2e.bench;

import dev.gpumon.e2e.harness.ControlPlane;
import java.util.List;

/**
 * The commands that answer for jobs, waiting pods and cards, and the operator behind them. Each
 * load stays in the cluster, so the last one measures the operator's memory with all of them.
 */
public final class AnswersBench {

  private static final List<String> LOADS = List.of("jobs", "waiting", "cards");

  private AnswersBench() {}

  public static void main(String[] arguments) {
    List<String> loads = arguments.length == 0 ? LOADS : List.of(arguments);
    if (!LOADS.containsAll(loads)) {
      throw new IllegalArgumentException("name some of " + LOADS + ", or none for all");
    }
    var results = new Results();
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      var stage = new Stage(cluster);
      var jobs = new JobsLoad(stage, results);
      if (loads.contains("jobs")) {
        jobs.onSmallFleet();
      }
      stage.stopOperator();
      stage.fleet.growTo(Stage.MAX_NODES);
      stage.startOperatorOn(Stage.MAX_NODES);
      if (loads.contains("waiting")) {
        new WaitingLoad(stage, results).run();
      }
      if (loads.contains("jobs")) {
        jobs.onLargeFleet();
      }
      if (loads.contains("cards")) {
        new CardsLoad(stage, results).run();
      }
    }
    results.exit();
  }
}
