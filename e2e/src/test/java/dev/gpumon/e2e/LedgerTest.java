package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.kube.ServerClock;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.CountedNode;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.NamespaceFacts;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.ledger.operator.Bookkeeper;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import java.nio.file.Path;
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
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * The agents' and the operator's own code on a real API server, with a clock that is set by hand.
 * Two nodes have two GPUs each. On node a, vision holds one and keeps it a quarter busy. The ledger
 * begins two hours before midnight.
 */
class LedgerTest extends OnControlPlane {

  private static final LocalDate FIRST = LocalDate.parse("2026-03-31");
  private static final Instant BEGINNING = LedgerTime.startOf(FIRST).plus(Duration.ofHours(22));
  private static final String TWO_HOURS = "{(unallocated)=360, seeing=120}";

  private StoredLedger store;
  private CountedNode a;
  private List<CountedNode> nodes;
  private Set<CountedNode> down;
  private Map<String, NamespaceFacts> teams;
  private UsageSettings settings;
  private Bookkeeper keeper;
  private Instant now;
  private Duration operatorsSkew;
  private int writesLeft;

  @BeforeAll
  void connect() {

    cluster.installOurCrds();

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

  @Test
  void aRestartLosesItsGapAndAKillAtMostAQuarterHourAndBothAreUnseen() {
    run(20);
    a.stopAgent(now);
    down.add(a);
    run(2);
    down.clear();
    a.poll(now);
    run(8);
    assertThat(minutes(FIRST)).contains("seeing=20");
    run(21);
    a.killAgent();
    a.poll(now);
    runUntilClosed(FIRST);
    assertThat(minutes(FIRST)).isEqualTo("{(unallocated)=344, (unseen)=32, seeing=104}");
  }

  @Test
  void theLeaderIsKilledAfterEachWrite() {
    run(270, false);
    awaitTheServersNextSecond();
    for (int writes = 1; writes <= 4; writes++) {
      startOperator();
      pass();
      run(29);
      writesLeft = writes;
      run(1);
    }
    assertThat(minutes(FIRST)).isEqualTo(TWO_HOURS);
    assertThat(day(FIRST).closed()).isTrue();
    assertThat(minutes(FIRST.plusDays(1))).isEqualTo("{(unallocated)=810, seeing=270}");
    assertThat(cluster.kubectl("get", "gpunodeusages", "--show-labels"))
        .contains("day=2026-04-01")
        .doesNotContain("day=" + FIRST);
  }

  @Test
  void theOperatorIsAwayForADayInWhichANodeLeaves() {
    run(14 * 60, false);
    nodes.remove(a);
    a.stopAgent(now);
    run(15 * 60, false);
    teams.clear();
    settings = priced("9.99", null);
    startOperator();
    runUntilClosed(FIRST.plusDays(1));
    assertThat(minutes(FIRST)).isEqualTo(TWO_HOURS);
    assertThat(minutes(FIRST.plusDays(1))).isEqualTo("{(unallocated)=3600, seeing=720}");
    assertThat(day(FIRST.plusDays(1)).prices())
        .isEqualTo(day(FIRST).prices())
        .extracting(UsageSpec.Price::perHour)
        .containsExactly("2.90");
  }

  @Test
  void theApiServerIsAwayFromBeforeMidnightUntilTheDayWouldClose() {
    run(90);
    cluster.stopApiServer();
    run(240);
    cluster.startApiServer();
    eventually(() -> store.accounts(account -> {}));
    // The operator is back before the agents are.
    eventually(() -> store.index());
    pass();
    assertThat(day(FIRST).closed()).isFalse();
    runUntilClosed(FIRST);
    assertThat(minutes(FIRST)).isEqualTo(TWO_HOURS);
  }

  @Test
  void aDayKeepsTheTeamsAndPricesThatItEndedWithAndNeverChangesOnceClosed() {
    run(60);
    teams.remove("vision");
    run(70);
    teams.put("vision", team("other"));
    settings = priced("9.99", null);
    runUntilClosed(FIRST);
    UsageDay closed = day(FIRST);
    assertThat(minutes(FIRST)).isEqualTo(TWO_HOURS);
    assertThat(probe.gpumon("usage", "--from=" + FIRST, "--to=" + FIRST).text())
        .isEqualTo(
            """
            TEAM            HOURS   ALLOCATED   USED   UNDERUSED   IDLE   COST    IDLE COST
            seeing          2.00    2.00        0.50   1.50        0.00   5.80    0.00
            (unallocated)   6.00    -           -      -           -      17.40   -
            Total           8.00    2.00        0.50   1.50        0.00   23.20   0.00

            GPU hours, 2026-03-31 to 2026-03-31; costs in USD.
            Cluster uid-of-system; availability 100.00%.
            The ledger covers only part of this period: part of 2026-03-31.
            """);

    store.write(
        "late.1",
        new NodeAccount(
            1,
            "late",
            1,
            List.of(
                NodeAccount.Part.of(
                    FIRST.toString(),
                    BEGINNING.toString(),
                    BEGINNING.plusSeconds(60).toString(),
                    List.of(new RowBuilder("", "vision", "Job/x", "T4").used(60).build())))));
    nodes.remove(a);
    run(15);
    assertThat(day(FIRST)).isEqualTo(closed);
    assertThat(pass().refused()).containsExactly("late.1");
    assertThat(cluster.kubectl("get", "gpunodeusages", "-l", StoredLedger.UNCOUNTED, "-o=name"))
        .contains("late.1");
    assertThat(
            cluster
                .tryKubectl(
                    "",
                    "patch",
                    "gpuusage",
                    FIRST.toString(),
                    "--type=merge",
                    "--patch=spec: {currency: EUR}")
                .err())
        .contains("a closed day never changes");
  }

  @Test
  void clocksThatJumpInventNoHours() {
    run(30);
    a.skew = Duration.ofDays(400);
    run(15);
    a.skew = Duration.ofHours(-5);
    run(15);
    a.skew = Duration.ZERO;
    operatorsSkew = Duration.ofDays(500);
    assertThatThrownBy(this::pass).hasMessageContaining("five minutes apart");
    operatorsSkew = Duration.ZERO;
    runUntilClosed(FIRST);
    assertThat(day(FIRST).usage().stream().mapToLong(UsageRow::capacity).sum()).isEqualTo(4 * 7200);
    assertThat(minutes(FIRST)).isEqualTo("{(unallocated)=345, (unseen)=30, seeing=105}");
    assertThat(store.index()).containsOnlyKeys(FIRST, FIRST.plusDays(1));
  }

  @Test
  void aBackupByKubectlRestoresOpenAndClosedDays() {
    runUntilClosed(FIRST);
    Path backup =
        Disk.write(
            cluster.dir.resolve("ledger.json"),
            cluster.kubectl("get", "gpuusages,gpunodeusages", "-o", "json"));
    List<String> before = List.of(minutes(FIRST), minutes(FIRST.plusDays(1)));
    deleteEverything();
    cluster.kubectl("create", "-f", backup.toString());
    startOperator();
    pass();
    assertThat(List.of(minutes(FIRST), minutes(FIRST.plusDays(1))))
        .isEqualTo(before)
        .startsWith(TWO_HOURS);
  }

  @Test
  void anImportUnderARunningOperatorRestoresAllAndASecondChangesNothing() {
    runUntilClosed(FIRST);
    Path export = export();
    String[] bill = {"usage", "--from=" + FIRST, "--to=" + FIRST.plusDays(1), "-o=json"};
    assertThat(probe.gpumon(ArrayUtils.add(bill, "--ledger=" + export)).out())
        .isEqualTo(probe.gpumon(bill).out());
    long before = heldSeconds(FIRST.plusDays(1));
    // The cluster is built again: it has a new node, and vision's namespace is gone.
    deleteEverything();
    teams.remove("vision");
    nodes = new ArrayList<>(List.of(new CountedNode("c", 2, store::write)));
    startOperator();
    run(30);

    assertThat(probe.gpumon("ledger", "import", export.toString(), "--dry-run").out())
        .contains("Would restore 2 days and 2 accounts");
    assertThat(store.index()).containsOnlyKeys(FIRST.plusDays(1));
    assertThat(probe.gpumon("ledger", "import", export.toString()).code()).isZero();
    run(15);

    assertThat(minutes(FIRST)).isEqualTo(TWO_HOURS);
    assertThat(heldSeconds(FIRST.plusDays(1))).isEqualTo(before).isPositive();
    assertThat(pass())
        .matches(pass -> pass.refused().isEmpty() && pass.accountsMissing().isEmpty());
    assertThat(probe.gpumon(bill).out())
        .contains("and lack that cluster's later hours: 2026-04-01");
    String stored = everythingStored();
    assertThat(probe.gpumon("ledger", "import", export.toString()).out())
        .contains("Restored 0 days and 0 accounts");
    assertThat(everythingStored()).isEqualTo(stored);
  }

  @Test
  void aDayThatWasOpenInTheBackupIsRestoredWhenTheOperatorIsLongPastIt() {
    run(60);
    Path export = export();
    deleteEverything();
    store.write(UsageDay.whole(FIRST.plusDays(5), "USD", List.of()), null);

    assertThat(probe.gpumon("ledger", "import", export.toString()).code()).isZero();

    assertThat(minutes(FIRST)).isEqualTo("{(unallocated)=180, seeing=60}");
    assertThat(day(FIRST).closed()).isTrue();
    assertThat(cluster.kubectl("get", "gpunodeusages", "-o=name")).isEmpty();
    assertThat(probe.gpumon("ledger", "import", export.toString()).text())
        .contains("Restored 0 days");
  }

  @Test
  void aDamagedOrNewerOrForeignExportIsRefusedBeforeAnythingIsWritten() {
    runUntilClosed(FIRST);
    String export = Disk.read(export());
    deleteEverything();
    Path file = cluster.dir.resolve("bad.json");
    Map.of(
            "checksum", export.replace("seeing", "seeinG"),
            "no end", export.substring(0, export.lastIndexOf("{\"kind\"")),
            "cut short", export.substring(0, export.length() - 30),
            "newer gpumon", export.replace("\"format\":2", "\"format\":3"))
        .forEach(
            (error, text) ->
                assertThat(probe.gpumon("ledger", "import", Disk.write(file, text).toString()))
                    .matches(run -> run.code() == 2 && run.err().contains(error), error));
    assertThat(store.index()).isEmpty();

    UsageRow theirs = new RowBuilder("x", "x", "Job/x", "T4").used(9000).build();
    store.write(UsageDay.whole(FIRST, "USD", List.of()).withUsage(List.of(theirs)), null);
    String stored = everythingStored();
    Disk.write(file, "\uFEFF" + export.replace("\n", "\r\n"));
    assertThat(probe.gpumon("ledger", "import", file.toString()).err())
        .contains("another cluster's ledger");
    assertThat(everythingStored()).isEqualTo(stored);
  }

  @Test
  void twoContextsOfOneClusterCountOnceAndOneThatDoesNotAnswerMakesTheBillIncomplete() {
    runUntilClosed(FIRST);
    Path config = Disk.write(cluster.dir.resolve("several"), Disk.read(cluster.kubeconfig));
    String option = "--kubeconfig=" + config;
    String contexts =
        cluster.kubectl(
            "config",
            "view",
            "-o=jsonpath={.contexts[0].context.cluster} {.contexts[0].context.user}");
    String[] own = contexts.strip().split(" ", 2);
    cluster.kubectl(
        option,
        "config",
        "set-cluster",
        "down",
        "--server=https://127.0.0.1:" + Programs.freePort());
    Map.of("one", own[0], "two", own[0], "three", "down")
        .forEach(
            (context, server) ->
                cluster.kubectl(
                    option,
                    "config",
                    "set-context",
                    context,
                    "--cluster=" + server,
                    "--user=" + own[1]));

    Programs.Result bill =
        probe.gpumon(
            "usage",
            option,
            "--context=one",
            "--context=two",
            "--context=three",
            "--from=" + FIRST,
            "--to=" + FIRST);

    assertThat(bill.out())
        .containsPattern("seeing +2.00 ")
        .contains("one and two are one cluster", "context three are missing");
    assertThat(bill.code()).isEqualTo(3);
    assertThat(probe.gpumon("usage", option, "--context=three").code()).isEqualTo(4);
  }

  private long heldSeconds(LocalDate date) {
    return day(date).usage().stream()
        .filter(row -> row.team().equals("seeing"))
        .mapToLong(UsageRow::allocated)
        .sum();
  }

  @Test
  void aNewerFormatIsLeftAloneAndABrokenAccountCostsOnlyItself() {
    run(15);
    store.write(
        "broken.1",
        new NodeAccount(
            1,
            "broken",
            1,
            List.of(NodeAccount.Part.of(FIRST.toString(), "soon", "later", List.of()))));
    assertThat(pass().refused()).containsExactly("broken.1");
    assertThat(minutes(FIRST)).isEqualTo("{(unallocated)=45, seeing=15}");
    cluster.kubectl(
        "patch", "gpuusage", FIRST.toString(), "--type=merge", "--patch=spec: {version: 3}");
    assertThat(pass().failures().get(FIRST))
        .contains("GpuUsage 2026-03-31 cannot be read: it has format version 3");
    run(120);
    assertThat(minutes(FIRST.plusDays(1))).isEqualTo("{(unallocated)=45, seeing=15}");
  }

  @Test
  void aDayOfLongNamesThatTheServerEscapesStillFits() {
    for (int node = 0; node < 6; node++) {
      String prefix = "<".repeat(90) + node + "-";
      store.write(
          "long" + node + ".1",
          new NodeAccount(
              1,
              "long",
              1,
              List.of(
                  NodeAccount.Part.of(
                      FIRST.toString(),
                      BEGINNING.toString(),
                      BEGINNING.plusSeconds(900).toString(),
                      IntStream.range(0, 500)
                          .mapToObj(
                              i ->
                                  new RowBuilder("", "n".repeat(63), prefix + i, "T4")
                                      .used(1)
                                      .build())
                          .toList()))));
    }
    run(15);
    assertThat(pass().failures()).isEmpty();
    assertThat(minutes(FIRST)).contains("n".repeat(63) + "=50", "seeing=15");
  }

  @Test
  void aRestoreUnderARunningOperatorLosesNoTeamInAnyOrder() {
    nodes.get(1).start(0, "speech", "talk", 1);
    run(150);
    Map<String, NodeAccount> backup = new TreeMap<>();
    store.accounts(account -> backup.put(account.name(), account.content()));
    UsageDay open = day(FIRST);
    String whole = minutes(FIRST);
    nodes.clear();
    run(300);
    deleteEverything();

    store.write(open, null);
    backup.forEach(
        (name, account) -> {
          Bookkeeper.Pass pass = pass();
          assertThat(pass.failures()).isEmpty();
          assertThat(minutes(FIRST)).isEqualTo(whole).contains("seeing=120", "speech=120");
          assertThat(day(FIRST).closed()).isFalse();
          store.write(name, account);
        });
    assertThat(pass().accountsMissing()).isEmpty();
    runUntilClosed(FIRST);
    assertThat(minutes(FIRST)).isEqualTo(whole);
  }

  @Test
  void anOpenDayKeepsItsHoursWhenItsAccountsAreDeletedAndSaysSo() {
    run(60);
    cluster.kubectl("delete", "gpunodeusages", "--all");
    assertThat(pass().accountsMissing()).containsExactly(FIRST);
    assertThat(minutes(FIRST)).isEqualTo("{(unallocated)=180, seeing=60}");
    runUntilClosed(FIRST);
    assertThat(minutes(FIRST)).isEqualTo(TWO_HOURS);
  }

  @Test
  void aDayWhoseAccountsNeverComeBackSaysSoInEveryReport() {
    run(30);
    a.stopAgent(now);
    cluster.kubectl("delete", "gpunodeusages", "--all");
    a.poll(now);
    run(75);
    assertThat(pass().accountsMissing()).containsExactly(FIRST);
    runUntilClosed(FIRST);
    assertThat(probe.gpumon("usage", "--from=" + FIRST, "--to=" + FIRST).out())
        .contains("GpuNodeUsages went missing");
  }

  /** The server dates its writes to the second, and hours pass here in less. */
  private void awaitTheServersNextSecond() {
    Instant before = ServerClock.now(cluster.client);
    eventually(() -> assertThat(ServerClock.now(cluster.client)).isAfter(before));
  }

  @Test
  void theOldestDayGoesWhenANewOneClosesAndACutDeletesNone() {
    UsageDay sample = day(FIRST);
    Stream.of("2020-01-01", "2020-01-02", "2020-01-03", "2020-01-04", "2020-01-05")
        .forEach(
            name ->
                store.write(
                    new UsageDay(
                            1,
                            name,
                            sample.from(),
                            sample.until(),
                            true,
                            "USD",
                            List.of(),
                            List.of(),
                            null,
                            null,
                            null,
                            null,
                            null)
                        .withUsage(List.of()),
                    null));
    settings = priced("1", 5);
    runUntilClosed(FIRST);
    assertThat(store.index().firstKey()).hasToString("2020-01-02");

    settings = priced("1", 2);
    run(20 * 60, false);
    runUntilClosed(FIRST.plusDays(1));
    assertThat(store.index().firstKey()).hasToString("2020-01-02");
    assertThat(pass().retention().needsAPerson()).isTrue();
  }

  private static NamespaceFacts team(String name) {
    return new NamespaceFacts("uid-of-" + name, name, Map.of());
  }

  private Path export() {
    Programs.Result export = probe.gpumon("ledger", "export");
    assertThat(export.code()).as(export.err()).isZero();
    return Disk.write(cluster.dir.resolve("export.json"), export.out());
  }

  private String everythingStored() {
    return cluster.kubectl("get", "gpuusages,gpunodeusages", "-o=yaml");
  }

  private void deleteEverything() {
    Stream.of(StoredLedger.DAYS, StoredLedger.ACCOUNTS)
        .forEach(path -> cluster.client.raw(path, "DELETE", null));
  }

  private static UsageSettings priced(String perHour, Integer days) {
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

  private void startOperator() {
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

  private Bookkeeper.Pass pass() {
    return keeper.pass(
        now.plus(operatorsSkew),
        settings,
        nodes.stream().collect(toMap(node -> node.uid, node -> node.seenAt(now, BEGINNING))),
        teams);
  }

  private void run(int minutes) {
    run(minutes, true);
  }

  private void run(int minutes, boolean withOperator) {
    for (int minute = 0; minute < minutes; minute++) {
      now = now.plusSeconds(60);
      nodes.stream().filter(node -> !down.contains(node)).forEach(node -> node.poll(now));
      if (withOperator && now.getEpochSecond() % 900 == 0) {
        try {
          pass();
        } catch (KubernetesClientException e) {
          // It is killed, or the API server is away.
        }
      }
    }
  }

  private void runUntilClosed(LocalDate day) {
    for (int quarter = 0; quarter < 24 && !store.index().getOrDefault(day, false); quarter++) {
      run(15);
    }
    assertThat(day(day).closed()).isTrue();
  }

  private UsageDay day(LocalDate day) {
    return store.read(day).orElseThrow().content();
  }

  /** GPU minutes of capacity, by team. */
  private String minutes(LocalDate day) {
    Map<String, String> minutes = new TreeMap<>();
    day(day).usage().stream()
        .collect(groupingBy(UsageRow::team, Collectors.summingLong(UsageRow::capacity)))
        .forEach(
            (team, seconds) ->
                minutes.put(team, String.valueOf(seconds / 60.0).replaceFirst("\\.0$", "")));
    return minutes.toString();
  }
}
