package dev.gpumon.e2e.bench;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.input.InputFile;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.CountedNode;
import dev.gpumon.ledger.GpuNode;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.ledger.operator.Bookkeeper;
import dev.gpumon.verdict.PodFacts;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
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
import java.util.function.UnaryOperator;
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

  /** {@code milli} is the pod's share of each of its GPUs, in thousandths. */
  private record TracePod(String name, String qos, int gpus, int milli, long start, long end) {}

  private final List<CountedNode> nodes = new ArrayList<>();
  private final Map<String, NodeAccount> unsent = new HashMap<>();
  private final int[] takenMilli = new int[NODES * CARDS];
  private final Map<TracePod, List<Integer>> running = new HashMap<>();

  private TraceBench() {
    var spec = Documents.JSON.convertValue(Map.of("usage", SPEC), GpuMonitoringSpec.class);
    for (int i = 0; i < NODES; i++) {
      var node = new CountedNode("node-" + i, CARDS, unsent::put);
      node.config = AgentConfig.of(GpuMonitoring.of(spec));
      nodes.add(node);
    }
  }

  public static void main(String[] arguments) {
    if (arguments.length != 1) {
      throw new IllegalArgumentException("give the trace's file openb_pod_list_default.csv");
    }
    List<TracePod> pods = read(Path.of(arguments[0]));
    var results = new Results();
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      cluster.installOurCrds();
      new TraceBench().replay(pods, new StoredLedger(cluster.client));
      List<String> usage =
          List.of("usage", "--from=" + LedgerTime.dayOf(START), "--by=label:qos", "-o=json");
      // The ledger ends before today, so the command calls the period incomplete.
      JsonNode bill =
          Kube.SERIALIZATION.unmarshal(
              cluster.programs.attempt(Programs.gpumon(usage), "").out(), JsonNode.class);
      compare(results, "all", pods, bill.at("/total/allocatedHours").asDouble());
      pods.stream()
          .collect(groupingBy(TracePod::qos, TreeMap::new, toList()))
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
    results.exit();
  }

  private static void compare(Results results, String name, List<TracePod> pods, double billed) {
    double hours =
        (double)
                pods.stream()
                    .mapToLong(pod -> (pod.end() - pod.start()) * pod.gpus() * pod.milli())
                    .sum()
            / 3_600_000;
    results.atMost(
        0.1,
        String.format(
            Locale.ROOT, "%s: %.2f hours against the trace's %.2f, off by", name, billed, hours),
        100 * Math.abs(billed - hours) / hours,
        "%");
  }

  /** The pods that had a GPU and were scheduled. No cell of the file has quotes. */
  private static List<TracePod> read(Path file) {
    List<List<String>> rows =
        InputFile.read(file).lines().map(line -> List.of(line.split(",", -1))).toList();
    List<TracePod> pods = new ArrayList<>();
    for (List<String> row : rows.subList(1, rows.size())) {
      UnaryOperator<String> cell = column -> row.get(rows.get(0).indexOf(column));
      if (!cell.apply("num_gpu").equals("0") && !cell.apply("scheduled_time").isEmpty()) {
        pods.add(
            new TracePod(
                cell.apply("name"),
                cell.apply("qos"),
                Integer.parseInt(cell.apply("num_gpu")),
                Integer.parseInt(cell.apply("gpu_milli")),
                Long.parseLong(cell.apply("scheduled_time")),
                Long.parseLong(cell.apply("deletion_time"))));
      }
    }
    return pods;
  }

  private void replay(List<TracePod> pods, StoredLedger store) {
    Map<Long, List<TracePod>> starts =
        pods.stream().collect(groupingBy(pod -> nextPoll(pod.start())));
    Map<Long, List<TracePod>> ends = pods.stream().collect(groupingBy(pod -> nextPoll(pod.end())));
    Set<Long> changes = new HashSet<>(starts.keySet());
    changes.addAll(ends.keySet());
    var now = new AtomicReference<>(START);
    var keeper = new Bookkeeper(store, () -> requireNonNull(now.get()), () -> {});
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
      Instant time = START.plus(Duration.ofHours(1)).plusSeconds(second);
      now.set(time);
      nodes.forEach(node -> node.poll(time));
      // Three passes in a row let the day before close.
      if (Set.of(7200L, 8100L, 9000L).contains(second % 86_400)) {
        unsent.forEach(store::write);
        unsent.clear();
        Map<String, GpuNode> known =
            nodes.stream().collect(toMap(node -> node.uid, node -> node.seenAt(time, START)));
        var unused = keeper.pass(time, UsageSettings.of(SPEC, null), known, Map.of());
      }
    }
  }

  private static long nextPoll(long second) {
    return (second + POLL_SECONDS - 1) / POLL_SECONDS * POLL_SECONDS;
  }

  /** The trace has no placement, so each share goes to the first card that has room. */
  private void start(TracePod pod) {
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

  private void end(TracePod pod) {
    for (int card : requireNonNullElse(running.remove(pod), List.<Integer>of())) {
      takenMilli[card] -= pod.milli();
      nodes.get(card / CARDS).end(pod.name() + "/" + card);
    }
  }
}
