package dev.gpumon.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodeusage.NodeAccount;
import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.api.usage.UsageRow;
import dev.gpumon.e2e.harness.Disk;
import dev.gpumon.e2e.harness.Programs;
import dev.gpumon.e2e.standin.CountedNode;
import dev.gpumon.ledger.RowBuilder;
import dev.gpumon.ledger.operator.Bookkeeper;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;

/** Backups of the ledger, made and restored with kubectl or with gpumon ledger. */
class LedgerRestoreTest extends OnLedger {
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

  private long heldSeconds(LocalDate date) {
    return day(date).usage().stream()
        .filter(row -> row.team().equals("seeing"))
        .mapToLong(UsageRow::allocated)
        .sum();
  }

  private Path export() {
    Programs.Result export = probe.gpumon("ledger", "export");
    assertThat(export.code()).as(export.err()).isZero();
    return Disk.write(cluster.dir.resolve("export.json"), export.out());
  }

  private String everythingStored() {
    return cluster.kubectl("get", "gpuusages,gpunodeusages", "-o=yaml");
  }
}
