package dev.gpumon.e2e.bench;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.e2e.harness.Chart;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Workload;
import dev.gpumon.e2e.standin.FakeHost;
import dev.gpumon.e2e.standin.GpumonPod;
import dev.gpumon.e2e.standin.SimulatedNode;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.TreeMap;

/**
 * The operator and an agent for half an hour, while a process and a pod come and go every two
 * seconds.
 */
public final class SoakBench {
  private static final int LIVE = 12;

  private SoakBench() {}

  /** An argument replaces the 30 minutes. */
  public static void main(String[] arguments) {
    var results = new Results();
    double third = (arguments.length > 0 ? Double.parseDouble(arguments[0]) : 30) * 20;
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      SimulatedNode node = cluster.own(new SimulatedNode(cluster));
      new Chart(cluster, 4).install();
      Workload.start(cluster, Workload.cast().subList(0, 1));
      Map<String, GpumonPod> watched =
          new TreeMap<>(Map.of("agent", node.agent(), "operator", node.operator()));
      Map<String, Process> processes =
          watched.entrySet().stream()
              .collect(toMap(Map.Entry::getKey, each -> each.getValue().process()));
      Map<String, double[]> peaks = new TreeMap<>();
      Deque<Integer> pids = new ArrayDeque<>();
      Instant start = Instant.now();
      for (int turn = 0, period = 0;
          period < 3;
          turn++,
              period =
                  (int) ((double) Duration.between(start, Instant.now()).toSeconds() / third)) {
        pids.add(node.host.run(turn % 2, "miner-" + turn, FakeHost.LOGIN));
        var pods = cluster.client.pods().inNamespace(Workload.NAMESPACE);
        pods.resource(
                Workload.pod(
                    "churn-" + turn, Workload.taking(turn % 2, Workload.PLAIN_IMAGE).build()))
            .create();
        if (pids.size() > LIVE) {
          node.host.end(pids.remove());
          pods.withName("churn-" + (turn - LIVE)).delete();
        }
        for (var each : watched.entrySet()) {
          for (var figure :
              Map.of(
                      "series",
                      (double) each.getValue().scrape().all().size(),
                      "MiB resident",
                      Programs.mebibytes(requireNonNull(processes.get(each.getKey())), "VmRSS"))
                  .entrySet()) {
            double[] byPeriod =
                peaks.computeIfAbsent(each.getKey() + ", " + figure.getKey(), key -> new double[3]);
            byPeriod[period] = Math.max(byPeriod[period], figure.getValue());
          }
        }
        Results.pause(2);
      }
      peaks.forEach(
          (what, byPeriod) ->
              results.atMost(
                  1.05,
                  "%s: peaks of each third %.0f, %.0f, %.0f; last to second"
                      .formatted(what, byPeriod[0], byPeriod[1], byPeriod[2]),
                  byPeriod[2] / byPeriod[1],
                  "times"));
      results.atMost(
          0,
          "processes that died",
          (double) processes.values().stream().filter(process -> !process.isAlive()).count(),
          "");
    }
    results.exit();
  }
}
