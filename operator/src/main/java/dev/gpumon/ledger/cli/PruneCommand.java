package dev.gpumon.ledger.cli;

import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Confirmation;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Retention;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.Console;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code gpumon ledger prune}: deletes the days that the operator will not delete by itself. */
@Command(
    name = "prune",
    description = {
      "Permanently deletes the days that are over spec.usage.retentionDays.",
      "It says what it would delete, and asks you first. It exits with 1 if you do not agree."
    })
final class PruneCommand implements Callable<Integer> {
  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin Output output = new Output();

  @Option(
      names = {"-y", "--yes"},
      description = "Does not ask. A script must give this.")
  boolean yes;

  @Option(names = "--dry-run", description = "Only says what it would delete.")
  boolean dryRun;

  @Override
  public Integer call() {
    try (KubernetesClient client = cluster.connect()) {
      int limit = retentionDays(client);
      var store = new StoredLedger(client);
      Retention retention = Retention.of(store.index(), limit);
      if (retention.surplus().isEmpty()) {
        output.println("No day is over the limit of " + limit + " in spec.usage.retentionDays.");
        return ExitCodes.OK;
      }
      printWhatWouldGo(store, retention);
      if (dryRun) {
        return ExitCodes.OK;
      }
      if (!yes && !userAgrees()) {
        return ExitCodes.NEGATIVE;
      }
      retention.surplus().forEach(store::delete);
      output.println("Deleted " + Cells.count(retention.surplus().size(), "day") + ".");
      return ExitCodes.OK;
    }
  }

  private static int retentionDays(KubernetesClient client) {
    return StoredGpuMonitoring.read(client)
        .map(resource -> resource.usage().retentionDays())
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "there is no GpuMonitoring to say how many days to keep"));
  }

  private void printWhatWouldGo(StoredLedger store, Retention retention) {
    var allocated = new AtomicLong();
    store.read(
        retention.surplus(),
        day -> day.toDay().usage().forEach(row -> allocated.addAndGet(row.allocated())));
    output.printParagraph(
        String.format(
            Locale.ROOT,
            "%s Pruning deletes %,.0f allocated GPU hours from %s, for good. To keep a copy, run"
                + " first:",
            retention.sentence(),
            PricedUsage.hours(allocated.get()),
            store.client().getMasterUrl()));
    output.println("  gpumon ledger export > ledger.json");
  }

  /** Asks the user, and says so if nothing will be deleted. */
  private boolean userAgrees() {
    Console terminal = Confirmation.terminal();
    if (terminal == null) {
      output.println("Nothing was deleted. Without a terminal, give --yes.");
      return false;
    }
    boolean agrees = Confirmation.isGiven(terminal);
    if (!agrees) {
      output.println("Nothing was deleted.");
    }
    return agrees;
  }
}
