package dev.gpumon.e2e.bench;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.CountedNode;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.jobs.Threshold;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.ledger.operator.Bookkeeper;
import dev.gpumon.verdict.PodFacts;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Replays a list of pods of Alibaba's openb trace through the agent's meter, the operator's
 * bookkeeping and a real API server, and compares the bill with the sum of the trace itself.
 */
public final class TraceBench {

  private static final int NODES = 3;
  private static final int CARDS = 32;
  private static final long POLL_SECONDS = 5;

  /** While no pod starts or ends, polls this far apart count the same as one every five seconds. */
  private static final long QUIET_POLL_SECONDS = 180;

  private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");
  private static final UsageSpec SPEC =
      new UsageSpec(null, null, null, null, null, null, null, null, List.of("qos"));

  private final List<CountedNode> nodes = new ArrayList<>();
  private final Map<String, NodeAccount> unsent = new HashMap<>();
  private final int[] takenMilli = new int[NODES * CARDS];
  private final Map<OpenbPod, List<Integer>> running = new HashMap<>();

  private TraceBench(boolean recordsPods) {
    var spec = Documents.JSON.convertValue(Map.of("usage", SPEC), GpuMonitoringSpec.class);
    for (int i = 0; i < NODES; i++) {
      var node = new CountedNode("node-" + i, CARDS, unsent::put);
      node.config = AgentConfig.of(GpuMonitoring.of(spec));
      node.recordsPods = recordsPods;
      nodes.add(node);
    }
  }

  public static void main(String[] arguments) {
    if (arguments.length != 1) {
      throw new IllegalArgumentException("give the trace's file openb_pod_list_default.csv");
    }
    List<OpenbPod> pods =
        OpenbPod.read(Path.of(arguments[0])).stream().filter(OpenbPod::heldGpus).toList();
    var results = new Results();
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      cluster.crds.installOurs();
      new TraceBench(/* recordsPods= */ false).keepLedger(pods, new StoredLedger(cluster.client));
      List<String> usage =
          List.of("usage", "--from=" + LedgerTime.dayOf(START), "--by=label:qos", "-o=json");
      // The ledger ends before today, so the command calls the period incomplete.
      JsonNode bill =
          Kube.SERIALIZATION.unmarshal(
              cluster.programs.attempt(Programs.gpumon(usage), "").out(), JsonNode.class);
      compare(results, "all", pods, bill.at("/total/allocatedHours").asDouble());
      pods.stream()
          .collect(groupingBy(OpenbPod::qos, TreeMap::new, toList()))
          .forEach(
              (qos, own) ->
                  compare(
                      results,
                      qos,
                      own,
                      bill.get("rows")
                          .valueStream()
                          .filter(row -> row.get("label:qos").asText().equals(qos))
                          .mapToDouble(row -> row.get("allocatedHours").asDouble())
                          .sum()));
    }
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      new TraceBench(/* recordsPods= */ true).compareReports(pods, new Stage(cluster), results);
    }
    results.exit();
  }

  /** The replay begins now, since a job that is older than its namespace gets no report. */
  private void compareReports(List<OpenbPod> pods, Stage stage, Results results) {
    stage.cluster.kubectl("create", "namespace", "openb");
    replay(pods, Instant.now().truncatedTo(ChronoUnit.SECONDS), (second, time) -> {});
    unsent.forEach(new StoredLedger(stage.cluster.client)::write);
    Supplier<Map<String, Double>> hours =
        () ->
            StoredJobReport.query(
                    "openb", StoredJobReport.Brief.class, report -> report.status().summary())
                .list(stage.cluster.client)
                .stream()
                .collect(
                    toMap(
                        job -> job.workload().substring("Pod/".length()),
                        JobStatus.Summary::gpuHours));
    // A poll's length decides for a pod that is within one of the limit.
    List<OpenbPod> owed =
        pods.stream()
            .filter(
                pod ->
                    (double) (pod.end() - pod.start() - POLL_SECONDS)
                        >= Threshold.SHORTEST_JOB.value())
            .toList();
    Stage.await(
        "the reports",
        () -> {
          Results.pause(10);
          return hours.get().keySet().containsAll(owed.stream().map(OpenbPod::name).toList());
        });
    Map<String, Double> reported = hours.get();
    results.say("reports", reported.size(), "");
    compare(
        results,
        "the reports",
        pods.stream().filter(pod -> reported.containsKey(pod.name())).toList(),
        reported.values().stream().mapToDouble(each -> each).sum());
    results.atMost(64, "all reports, as JSON", JobsLoad.reportMebibytes(stage), "MiB");
    results.atMost(320, "the operator's peak resident memory", stage.peakMemory(), "MiB");
  }

  private static void compare(Results results, String name, List<OpenbPod> pods, double billed) {
    double hours = pods.stream().mapToDouble(OpenbPod::gpuHours).sum();
    results.atMost(
        0.1,
        String.format(
            Locale.ROOT, "%s: %.2f hours against the trace's %.2f, off by", name, billed, hours),
        100 * Math.abs(billed - hours) / hours,
        "%");
  }

  private void keepLedger(List<OpenbPod> pods, StoredLedger store) {
    var now = new AtomicReference<>(START);
    var keeper = new Bookkeeper(store, () -> requireNonNull(now.get()), () -> {});
    replay(
        pods,
        START.plus(Duration.ofHours(1)),
        (second, time) -> {
          // Three passes in a row let the day before close.
          if (Set.of(7200L, 8100L, 9000L).contains(second % 86_400)) {
            now.set(time);
            unsent.forEach(store::write);
            unsent.clear();
            Map<String, GpuNode> known =
                nodes.stream().collect(toMap(node -> node.uid, node -> node.seenAt(time, START)));
            var unused = keeper.pass(time, UsageSettings.of(SPEC, null), known, Map.of());
          }
        });
  }

  /** {@code afterPoll} gets the second of the trace, and the time that stands for it. */
  private void replay(List<OpenbPod> pods, Instant start, BiConsumer<Long, Instant> afterPoll) {
    Map<Long, List<OpenbPod>> starts =
        pods.stream().collect(groupingBy(pod -> nextPoll(pod.start())));
    Map<Long, List<OpenbPod>> ends = pods.stream().collect(groupingBy(pod -> nextPoll(pod.end())));
    Set<Long> changes = new HashSet<>(starts.keySet());
    changes.addAll(ends.keySet());
    long last = Collections.max(changes) + Duration.ofDays(1).toSeconds();
    for (long second = -POLL_SECONDS; second <= last; second += POLL_SECONDS) {
      if (second % QUIET_POLL_SECONDS != 0
          && !changes.contains(second)
          && !changes.contains(second + POLL_SECONDS)) {
        continue;
      }
      ends.getOrDefault(second, List.of()).forEach(this::end);
      starts.getOrDefault(second, List.of()).stream()
          .filter(pod -> nextPoll(pod.end()) > nextPoll(pod.start()))
          .forEach(this::start);
      Instant time = start.plusSeconds(second);
      nodes.forEach(node -> node.poll(time));
      afterPoll.accept(second, time);
    }
  }

  private static long nextPoll(long second) {
    return (second + POLL_SECONDS - 1) / POLL_SECONDS * POLL_SECONDS;
  }

  /** The trace has no placement, so each share goes to the first card that has room. */
  private void start(OpenbPod pod) {
    var facts =
        new PodFacts(
            pod.name(),
            "openb",
            pod.name(),
            Map.of("qos", pod.qos()),
            "Pod",
            pod.name(),
            false,
            List.of());
    List<Integer> cards =
        IntStream.range(0, takenMilli.length)
            .filter(card -> takenMilli[card] + pod.milli() <= 1000)
            .limit(pod.gpus())
            .boxed()
            .toList();
    for (int card : cards) {
      takenMilli[card] += pod.milli();
      nodes
          .get(card / CARDS)
          .start(pod.name() + "/" + card, facts, card % CARDS, pod.milli() / 1000.0, 1);
    }
    running.put(pod, cards);
  }

  private void end(OpenbPod pod) {
    for (int card : requireNonNullElse(running.remove(pod), List.<Integer>of())) {
      takenMilli[card] -= pod.milli();
      nodes.get(card / CARDS).end(pod.name() + "/" + card);
    }
  }
}
