package dev.gpumon.e2e;

import static dev.gpumon.e2e.Probe.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.monitoring.UsageSpec;
import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.base.kube.ServerClock;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.ledger.StoredLedger;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The ledger through restarts, outages, wrong clocks and deleted objects. */
class LedgerTest extends OnLedger {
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

  /** The server dates its writes to the second, and hours pass here in less. */
  private void awaitTheServersNextSecond() {
    Instant before = ServerClock.now(cluster.client);
    eventually(() -> assertThat(ServerClock.now(cluster.client)).isAfter(before));
  }
}
