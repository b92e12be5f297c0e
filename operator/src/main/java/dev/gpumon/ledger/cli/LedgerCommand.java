package dev.gpumon.ledger.cli;

import dev.gpumon.api.settings.Prices;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Confirmation;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.ledger.PricedUsage;
import dev.gpumon.ledger.Retention;
import dev.gpumon.ledger.Statement;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.Console;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "ledger",
    description = "Looks after the stored ledger.",
    subcommands = LedgerCommand.Prune.class)
public final class LedgerCommand {
  private LedgerCommand() {}

  @Command(
      name = "prune",
      description = {
        "Deletes the days that are over spec.usage.retentionDays, for good.",
        "It says what would go, and asks. It exits with 1 if you do not agree."
      })
  static final class Prune implements Callable<Integer> {
    @SuppressWarnings("NullAway.Init") // picocli sets it.
    @Spec
    CommandSpec spec;

    @Mixin ClusterOptions cluster = new ClusterOptions();

    @Option(
        names = {"-y", "--yes"},
        description = "Does not ask. A script must give this.")
    boolean yes;

    @Option(names = "--dry-run", description = "Only says what would go.")
    boolean dryRun;

    @Override
    public Integer call() {
      PrintWriter out = spec.commandLine().getOut();
      try (KubernetesClient client = cluster.connect()) {
        int limit =
            StoredGpuMonitoring.read(client)
                .orElseThrow(
                    () ->
                        new IllegalStateException(
                            "there is no GpuMonitoring to say how many days to keep"))
                .usage()
                .retentionDays();
        var store = new StoredLedger(client);
        Retention retention = Retention.of(store.index(), limit);
        if (retention.surplus().isEmpty()) {
          out.println("No day is over the limit of " + limit + " in spec.usage.retentionDays.");
          return 0;
        }
        var hours = new Statement(List.of(), null, Prices.NONE);
        store.read(retention.surplus(), hours::add);
        out.println(
            Cells.paragraph(
                retention.sentence()
                    + " Pruning deletes "
                    + String.format(
                        Locale.ROOT,
                        "%,.0f",
                        PricedUsage.hours(hours.total().seconds().allocated()))
                    + " allocated GPU hours from "
                    + client.getMasterUrl()
                    + ", for good. To keep a copy, run first:"));
        out.println("  kubectl get gpuusages -o json > ledger.json");
        if (dryRun) {
          return 0;
        }
        Console terminal = Confirmation.terminal();
        if (!yes && (terminal == null || !Confirmation.isGiven(terminal))) {
          out.println(
              "Nothing was deleted."
                  + (terminal == null ? " Without a terminal, give --yes." : ""));
          return 1;
        }
        retention.surplus().forEach(store::delete);
        out.println("Deleted " + Cells.count(retention.surplus().size(), "day") + ".");
        return 0;
      }
    }
  }
}
