package dev.gpumon.e2e.bench;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.e2e.harness.ControlPlane;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.harness.Release;
import dev.gpumon.e2e.standin.CountedNode;
import dev.gpumon.e2e.standin.MadeUpFleet;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.ledger.DaySum;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.ledger.operator.Bookkeeper;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The ledger's accuracy over a month on a clock that is set by hand, and its size and speed at
 * 5,000 nodes.
 */
public final class LedgerBench {

  private static final UsageSettings SETTINGS =
      UsageSettings.of(
          new UsageSpec(
              null,
              null,
              null,
              List.of(new UsageSpec.Price("H100", "2.90")),
              null,
              null,
              null,
              null,
              null),
          null);
  private static final int WORKLOADS = 2000;
  private static final List<String> POOLS = List.of("reserved", "on-demand", "spot", "owned");

  /** By team: the shortest and the longest job, in seconds. */
  private static final Map<String, List<Integer>> JOBS =
      new TreeMap<>(
          Map.of(
              "blink",
              List.of(20, 25),
              "short",
              List.of(20, 600),
              "medium",
              List.of(600, 20_000),
              "long",
              List.of(20_000, 400_000)));

  private final YearMonth month = YearMonth.now(ZoneOffset.UTC).minusMonths(1);
  private final ControlPlane cluster;
  private final Results results;
  private final StoredLedger store;
  private final Random random = new Random(17);

  private LedgerBench(ControlPlane cluster, Results results) {
    this.cluster = cluster;
    this.results = results;
    store = new StoredLedger(cluster.client);
  }

  public static void main(String[] arguments) {
    var results = new Results();
    try (ControlPlane cluster = ControlPlane.onLoopback()) {
      var stage = new Stage(cluster);
      stage.stopOperator();
      var bench = new LedgerBench(cluster, results);
      bench.accuracy();
      bench.scale(stage);
    }
    results.exit();
  }

  /** One GPU's jobs, which begin and end at any moment, and the truth about them. */
  private final class Queue {
    private final CountedNode node;
    private final int gpu;
    private final String team;
    private final Map<String, Double> truth;
    private double next;
    private boolean held;

    Queue(CountedNode node, int gpu, String team, Map<String, Double> truth) {
      this.node = node;
      this.gpu = gpu;
      this.team = team;
      this.truth = truth;
    }

    void advance(long second, long end) {
      while (next <= (double) second) {
        held = !held;
        List<Integer> lengths = requireNonNull(JOBS.get(team));
        double length =
            held
                ? random.nextDouble(lengths.get(0), lengths.get(1))
                : random.nextDouble(0, lengths.get(0));
        if (held) {
          double busy = random.nextDouble();
          node.start(gpu, team, "job-" + random.nextInt(20), busy);
          truth.merge(
              team + " allocatedHours", Math.min(length, (double) end - next) / 3600, Double::sum);
          truth.merge(
              team + " usedHours",
              busy * Math.min(length, (double) end - next) / 3600,
              Double::sum);
        } else {
          node.end(gpu);
        }
        next += length;
      }
    }
  }

  /**
   * Accounts are sent on to the API server only just before each pass, of which there are three a
   * day.
   */
  private void accuracy() {
    clear();
    Map<String, NodeAccount> unsent = new HashMap<>();
    var writes = new AtomicInteger();
    var node =
        new CountedNode(
            "a",
            8,
            (name, account) -> {
              writes.incrementAndGet();
              unsent.put(name, account);
            });
    Map<String, Double> truth = new TreeMap<>();
    List<Queue> queues =
        IntStream.range(0, 8)
            .mapToObj(gpu -> new Queue(node, gpu, List.copyOf(JOBS.keySet()).get(gpu / 2), truth))
            .toList();
    Instant start = LedgerTime.startOf(month.atDay(1));
    var now = new AtomicReference<>(start);
    var keeper = new Bookkeeper(store, () -> requireNonNull(now.get()), () -> {});
    long end = month.lengthOfMonth() * 86_400L;
    long last = end + Duration.ofHours(4).toSeconds();
    for (long second = 0; second <= last; second += 5) {
      for (Queue queue : queues) {
        queue.advance(Math.min(second, end), end);
      }
      Instant time = start.plusSeconds(second);
      now.set(time);
      node.poll(time);
      if (second == 0 || Set.of(9000L, 9900L, 10_800L).contains(second % 86_400)) {
        unsent.forEach(store::write);
        unsent.clear();
        var unused = keeper.pass(time, SETTINGS, Map.of("a", node.seenAt(time, start)), Map.of());
      }
    }
    JsonNode usage =
        Kube.SERIALIZATION.unmarshal(
            cluster.programs.run(
                Programs.gpumon(List.of("usage", "--month=" + month, "-o=json")), ""),
            JsonNode.class);
    truth.forEach(
        (what, hours) -> {
          double counted =
              usage
                  .path("rows")
                  .valueStream()
                  .filter(row -> what.startsWith(row.path("team").asText() + " "))
                  .mapToDouble(row -> row.path(what.split(" ", 2)[1]).asDouble())
                  .sum();
          results.atMost(
              0.5,
              String.format(
                  Locale.ROOT, "%s: %.2f against a true %.2f, off by", what, counted, hours),
              100 * Math.abs(counted - hours) / hours,
              "%");
        });
    results.atMost(
        0,
        "the month's rows differ from its capacity by",
        Math.abs(usage.at("/total/capacityHours").asDouble() - 8.0 * 24 * month.lengthOfMonth()),
        "hours");
    results.atMost(1, "an agent's writes in 15 minutes", writes.get() / (last / 900.0), "");
    Disk.write(
        Path.of("e2e/target/usage.html"),
        cluster.programs.run(Programs.gpumon(List.of("usage", "--month=" + month, "-o=html")), ""));
  }

  private void scale(Stage stage) {
    clear();
    stage.fleet.growTo(Stage.MAX_NODES);
    LocalDate today = LocalDate.now(ZoneOffset.UTC);
    Instant now = Instant.now();
    for (LocalDate day : today.minusDays(SETTINGS.retentionDays()).datesUntil(today).toList()) {
      var sum = new DaySum(day, now, Map.of());
      IntStream.range(0, Stage.MAX_NODES)
          .forEach(node -> sum.add("uid-" + node, 8, part(node, LedgerTime.startOf(day), 86_400)));
      store.write(sum.finish(null, true, SETTINGS, Map.of(), true), null);
    }
    results.atMost(
        150,
        "400 days of 2,000 workloads with two labels and four pools, as the API server lists them",
        store.index().keySet().stream()
                .mapToLong(
                    day ->
                        ResourceQuery.of("a day", StoredLedger.DAYS, Object.class)
                            .where("metadata.name=" + day)
                            .forEach(cluster.client, object -> {})
                            .size())
                .sum()
            / (double) (1 << 20),
        "MiB");
    List<NodeFacts> nodes =
        FleetSnapshot.NODES.list(cluster.client).stream()
            .filter(node -> node.name().startsWith("node-"))
            .toList();
    IntStream.range(0, nodes.size())
        .parallel()
        .forEach(
            node ->
                store.write(
                    nodes.get(node).uid() + ".1",
                    new NodeAccount(
                        1,
                        nodes.get(node).name(),
                        8,
                        List.of(partUntilNow(node, nodes.get(node).created())))));

    long before = stage.ledgerWrites();
    stage.startOperator();
    results.say(
        "5000 nodes: from the operator's start to today in the ledger",
        Results.seconds(
            () ->
                cluster.kubectl(
                    "wait",
                    "gpumonitoring/cluster",
                    "--for=condition=UsageRecorded",
                    "--timeout=5m")),
        "s");
    stage.quiet();
    results.atMost(
        1,
        "the operator's writes of the ledger, until all else is written",
        (double) (stage.ledgerWrites() - before),
        "");
    results.atMost(320, "the operator's peak resident memory", stage.peakMemory(), "MiB");
    compareUsage(stage);
  }

  /**
   * A machine's speed varies in spells, so our command and the last release's take turns. Both read
   * the same days.
   */
  private void compareUsage(Stage stage) {
    List<String> releasedLauncher = stage.launcher(Release.tree(Release.COMMIT));
    String[] usage = {"usage", "--month=" + month};
    // Our first run makes its class archive. The release makes none for this command.
    var unused =
        List.of(stage.time("team-199", usage), stage.time(releasedLauncher, "team-199", usage));
    List<Double> ours = new ArrayList<>();
    List<Double> released = new ArrayList<>();
    for (int round = 0; round < 11; round++) {
      ours.add(stage.time("team-199", usage).wallSeconds());
      released.add(stage.time(releasedLauncher, "team-199", usage).wallSeconds());
    }
    results.say("gpumon usage for a month, slowest of 11", Collections.max(ours), "s");
    results.say("gpumon usage for a month, fastest of 11", Collections.min(ours), "s");
    results.ratioAtMost(
        1.5,
        "gpumon usage for a month, median of 11",
        Results.median(ours),
        Results.median(released));
  }

  /** The operator refuses an account that begins before its node was created. */
  private NodeAccount.Part partUntilNow(int node, Instant created) {
    Instant midnight = LedgerTime.startOf(LocalDate.now(ZoneOffset.UTC));
    Instant from = created.isAfter(midnight) ? created : midnight;
    return part(node, from, (int) Duration.between(from, Instant.now()).toSeconds());
  }

  /** Each GPU has one of the day's workloads, for all of its time. */
  private NodeAccount.Part part(int node, Instant from, int seconds) {
    LocalDate day = LocalDate.ofInstant(from, ZoneOffset.UTC);
    return NodeAccount.Part.of(
        day.toString(),
        from.toString(),
        from.plusSeconds(seconds).toString(),
        IntStream.range(0, 8)
            .mapToObj(
                gpu -> {
                  int workload = (8 * node + gpu) % WORKLOADS;
                  int used = random.nextInt(seconds + 1);
                  int team = workload % MadeUpFleet.TEAMS;
                  int idle = workload % 3 == 0 ? random.nextInt(seconds - used + 1) : 0;
                  var key =
                      new UsageRow.Key(
                          "",
                          "team-" + team,
                          "Job/train-" + (day.toEpochDay() * WORKLOADS + workload),
                          MadeUpFleet.MODEL,
                          POOLS.get(node % (WORKLOADS / 8) % POOLS.size()),
                          Map.of(
                              "project",
                              "project-" + team,
                              "kueue.x-k8s.io/queue-name",
                              "queue-" + team % 8));
                  return new RowBuilder(key)
                      .used(used)
                      .underused(seconds - used - idle)
                      .idle(idle)
                      .joules(500L * seconds)
                      .build();
                })
            .toList());
  }

  private void clear() {
    Stream.of(StoredLedger.DAYS, StoredLedger.ACCOUNTS)
        .forEach(path -> cluster.client.raw(path, "DELETE", null));
  }
}
