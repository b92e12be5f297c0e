package dev.gpumon.e2e;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.e2e.standin.CountedNode;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.NamespaceFacts;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.ledger.operator.Bookkeeper;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/**
 * The base of a test that runs the agents' and the operator's ledger code on a real API server,
 * with a clock that is set by hand. Two nodes have two GPUs each. On node a, vision holds one and
 * keeps it a quarter busy. The ledger begins two hours before midnight.
 */
abstract class OnLedger extends OnControlPlane {
  static final LocalDate FIRST = LocalDate.parse("2026-03-31");
  static final Instant BEGINNING = LedgerTime.startOf(FIRST).plus(Duration.ofHours(22));

  /** What {@link #minutes} gives for the first day. The team of vision is "seeing". */
  static final String TWO_HOURS = "{(unallocated)=360, seeing=120}";

  StoredLedger store;
  CountedNode a;
  List<CountedNode> nodes;
  Set<CountedNode> down;
  Map<String, NamespaceFacts> teams;
  UsageSettings settings;
  private Bookkeeper keeper;
  Instant now;
  Duration operatorsSkew;
  int writesLeft;

  @BeforeAll
  void connect() {
    cluster.crds.installOurs();
    store =
        new StoredLedger(
            cluster.own(
                new KubernetesClientBuilder()
                    .withHttpClientFactory(new OkHttpClientFactory())
                    .withConfig(
                        new ConfigBuilder(cluster.client.getConfiguration())
                            .withRequestRetryBackoffLimit(0)
                            .build())
                    .build()));
  }

  @BeforeEach
  void begin() {
    deleteEverything();
    a = new CountedNode("a", 2, store::write);
    a.start(0, "vision", "train", 0.25);
    nodes = new ArrayList<>(List.of(a, new CountedNode("b", 2, store::write)));
    down = new HashSet<>();
    teams = new HashMap<>(Map.of("vision", team("seeing"), NamespaceFacts.SYSTEM, team("system")));
    settings = priced("2.90", null);
    now = BEGINNING;
    operatorsSkew = Duration.ZERO;
    nodes.forEach(node -> node.poll(now));
    startOperator();
    pass();
  }

  static NamespaceFacts team(String name) {
    return new NamespaceFacts("uid-of-" + name, name, Map.of());
  }

  void deleteEverything() {
    Stream.of(StoredLedger.DAYS, StoredLedger.ACCOUNTS)
        .forEach(path -> cluster.client.raw(path, "DELETE", null));
  }

  static UsageSettings priced(String perHour, Integer days) {
    return UsageSettings.of(
        new UsageSpec(
            null,
            null,
            null,
            List.of(new UsageSpec.Price("H100", perHour)),
            days,
            null,
            null,
            null,
            null),
        null);
  }

  void startOperator() {
    writesLeft = Integer.MAX_VALUE;
    keeper =
        new Bookkeeper(
            store,
            () -> now,
            () -> {
              if (--writesLeft == 0) {
                throw new KubernetesClientException("killed");
              }
            });
  }

  Bookkeeper.Pass pass() {
    return keeper.pass(
        now.plus(operatorsSkew),
        settings,
        nodes.stream().collect(toMap(node -> node.uid, node -> node.seenAt(now, BEGINNING))),
        teams);
  }

  void run(int minutes) {
    run(minutes, true);
  }

  void run(int minutes, boolean withOperator) {
    for (int minute = 0; minute < minutes; minute++) {
      now = now.plusSeconds(60);
      nodes.stream().filter(node -> !down.contains(node)).forEach(node -> node.poll(now));
      if (withOperator && now.getEpochSecond() % 900 == 0) {
        try {
          pass();
        } catch (KubernetesClientException e) {
          // The operator is killed, or the API server is away.
        }
      }
    }
  }

  void runUntilClosed(LocalDate day) {
    for (int quarter = 0; quarter < 24 && !store.index().getOrDefault(day, false); quarter++) {
      run(15);
    }
    assertThat(day(day).closed()).isTrue();
  }

  UsageDay day(LocalDate day) {
    return store.read(day).orElseThrow().content();
  }

  /** GPU minutes of capacity, by team. */
  String minutes(LocalDate day) {
    Map<String, String> minutes = new TreeMap<>();
    day(day).usage().stream()
        .collect(groupingBy(UsageRow::team, Collectors.summingLong(UsageRow::capacity)))
        .forEach(
            (team, seconds) ->
                minutes.put(team, String.valueOf(seconds / 60.0).replaceFirst("\\.0$", "")));
    return minutes.toString();
  }
}
