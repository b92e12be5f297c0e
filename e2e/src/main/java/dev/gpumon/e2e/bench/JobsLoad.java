package dev.gpumon.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.jobreport.GpuJobReport;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.e2e.standin.CountedNode;
import dev.gpumon.e2e.standin.MadeUpFleet;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Jobs that the agent's own code has counted, for the real operator. Their clock starts now and
 * runs ahead, since a job that is older than its namespace gets no report.
 */
record JobsLoad(Stage stage, Results results) {

  private static final int POLL_SECONDS = 180;
  private static final int PODS_PER_NODE = 20;

  /** A report takes about 3 KB, so this many are about a quarter over the reports' size limit. */
  private static final int FLOOD = 25_000;

  void onSmallFleet() {
    stage.fleet.growTo(60);
    runJob("medium", 60);
    Stage.await("the report", () -> reports("team-1") == 1);
    stage.quiet();
    var unused =
        stage.compare(
            results,
            1.5,
            11,
            new Stage.Run("job medium -n team-1", "480 H100"),
            new Stage.Run("top", "480 GPUs"));
  }

  void onLargeFleet() {
    stage.stopOperator();
    IntStream.range(0, Stage.MAX_NODES).parallel().forEach(this::runShortPods);
    runJob("large", 512);
    long before = reportWrites();
    stage.startOperatorOn(Stage.MAX_NODES);
    Stage.await("the large job", () -> reports("team-1") == 2);
    Stage.await("the other jobs", () -> reports(null) == MadeUpFleet.TEAMS);
    results.atMost(
        MadeUpFleet.TEAMS - 1,
        "100,000 short pods, and 199 jobs that earn a report: writes",
        (double) (reportWrites() - before),
        "");
    results.say(
        "job, for 4,096 GPUs",
        stage.time("4096 H100", "job", "large", "-n", "team-1").wallSeconds(),
        "s");

    flood();
    Stage.await("the flood's end", () -> reportWrites() - before > MadeUpFleet.TEAMS);
    for (long seen = 0; seen < reportWrites(); Results.pause(45)) {
      seen = reportWrites();
    }
    results.atMost(
        64, "after a flood of 25,000 reports: all reports, as JSON", reportMebibytes(stage), "MiB");
    results.atMost(
        0,
        "the reports that other namespaces lost",
        MadeUpFleet.TEAMS - (reports(null) - reports("team-0")),
        "");
    results.atMost(320, "jobs: the operator's peak resident memory", stage.peakMemory(), "MiB");
  }

  /** A job of six hours on all GPUs of this many nodes. */
  private void runJob(String name, int nodes) {
    Instant start = Instant.now();
    IntStream.range(0, nodes)
        .parallel()
        .forEach(
            number ->
                count(
                    name + "-" + number,
                    start,
                    125,
                    (node, poll) -> {
                      for (int gpu = 0; gpu < 8; gpu++) {
                        if (poll == 1) {
                          node.start("" + gpu, pod("team-1", name, number), gpu, 1, 0.9);
                        } else if (poll == 121) {
                          node.end(gpu);
                        }
                      }
                    }));
  }

  /**
   * Each pod is a Job of three minutes. On 198 of the nodes one more runs for a quarter of an hour.
   */
  private void runShortPods(int number) {
    count(
        "node-" + number,
        Instant.now(),
        9,
        (node, poll) -> {
          for (int gpu = 0; gpu < 4; gpu++) {
            node.end(gpu);
            if (poll >= 1 && poll <= PODS_PER_NODE / 4) {
              node.start(
                  "" + gpu,
                  pod(
                      "team-" + number % MadeUpFleet.TEAMS,
                      "short-%d-%d-%d".formatted(number, poll, gpu),
                      0),
                  gpu,
                  1,
                  0.9);
            }
          }
          if (poll == 1 && number >= 2 && number < MadeUpFleet.TEAMS) {
            node.start(7, "team-" + number, "long", 0.9);
          } else if (poll == 7) {
            node.end(7);
          }
        });
  }

  /** Stores the accounts as the agent would leave them after these polls. */
  private void count(
      String name, Instant start, int polls, BiConsumer<CountedNode, Integer> beforePoll) {
    Map<String, NodeAccount> accounts = new HashMap<>();
    var node = new CountedNode(name, 8, accounts::put);
    node.recordsPods = true;
    for (int poll = 0; poll < polls; poll++) {
      beforePoll.accept(node, poll);
      node.poll(start.plusSeconds((long) poll * POLL_SECONDS));
    }
    node.stopAgent(start.plusSeconds((long) polls * POLL_SECONDS));
    accounts.forEach(new StoredLedger(stage.cluster.client)::write);
  }

  private static PodFacts pod(String namespace, String job, int index) {
    String name = job + "-" + index;
    return new PodFacts(
        UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).toString(),
        namespace,
        name,
        Map.of(),
        "Job",
        job,
        false,
        List.of());
  }

  /** One namespace gets more copies of a report than there is room for. */
  private void flood() {
    JsonNode report =
        stage.cluster.api.get(ApiPaths.of(GpuJobReport.class, "team-2")).json().at("/items/0");
    ObjectNode metadata = report.withObject("/metadata");
    metadata.remove("resourceVersion");
    results.say(
        "the flooded report, as the operator counts it",
        metadata.at("/annotations/gpumon.dev~1bytes").asInt(),
        "bytes");
    stage.cluster.preload(
        0,
        FLOOD,
        number -> {
          metadata
              .put("namespace", "team-0")
              .put("name", "flood-" + number)
              .put("uid", UUID.randomUUID().toString());
          return Map.entry("gpumon.dev/gpujobreports/team-0/flood-" + number, report.toString());
        });
  }

  private long reportWrites() {
    return stage.cluster.audit.allWrites().stream()
        .filter(write -> write.contains("gpujobreports"))
        .count();
  }

  private int reports(@Nullable String namespace) {
    return stage.cluster.api.names(ApiPaths.of(GpuJobReport.class, namespace)).size();
  }

  static double reportMebibytes(Stage stage) {
    return (double) stage.cluster.api.get(ApiPaths.of(GpuJobReport.class, null)).body().length()
        / (1 << 20);
  }
}
