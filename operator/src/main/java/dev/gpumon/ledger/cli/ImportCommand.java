package dev.gpumon.ledger.cli;

import dev.gpumon.api.usage.UsageDay;
import dev.gpumon.base.Build;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.fleet.StoredCard;
import dev.gpumon.ledger.LedgerStore;
import dev.gpumon.ledger.StoredLedger;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code gpumon ledger import}: reads a {@link LedgerFile}, and has {@link Restore} write it. */
@Command(
    name = "import",
    description = {
      "Restores a saved ledger, also while the operator runs.",
      "It adds what the cluster lacks, and changes no closed day. It exits with 3 if some hours"
          + " could not be restored."
    },
    footerHeading = "%nExample:%n",
    footer = "  gpumon ledger import ledger.json")
final class ImportCommand implements Callable<Integer> {

  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin Output output = new Output();

  @Parameters(
      paramLabel = "FILE",
      description = "An export, or a backup by kubectl. - is standard input.")
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  Path file;

  @Option(
      names = "--dry-run",
      description = "Only checks the file, and says what would be restored.")
  boolean dryRun;

  @Override
  public Integer call() {
    List<UsageDay> days = new ArrayList<>();
    List<LedgerStore.Account> accounts = new ArrayList<>();
    List<StoredCard> cards = new ArrayList<>();
    LedgerFile.read(
        file,
        new LedgerFile.Reader() {
          @Override
          public void day(UsageDay day, String objectUid) {
            days.add(day);
          }

          @Override
          public void account(LedgerStore.Account account) {
            accounts.add(account);
          }

          @Override
          public void card(StoredCard card) {
            cards.add(card);
          }
        });
    try (KubernetesClient client = cluster.connect()) {
      if (!cards.isEmpty() || days.stream().anyMatch(day -> day.format2() != null)) {
        requireCurrentCrds(client);
      }
      String clusterId = ClusterName.systemUid(client).orElse("");
      var restore = new Restore(new StoredLedger(client), clusterId, days, accounts);
      if (!dryRun) {
        restore.run();
      }
      output.printParagraph(restore.summary(dryRun ? "Would restore" : "Restored"));
      if (!cards.isEmpty()) {
        restoreCards(client, cards);
      }
      restore.leftOut().forEach(output::warn);
      return restore.leftOut().isEmpty() ? ExitCodes.OK : ExitCodes.INCOMPLETE;
    }
  }

  private void restoreCards(KubernetesClient client, List<StoredCard> cards) {
    if (dryRun) {
      output.println("It also has the history of " + Cells.count(cards.size(), "card") + ".");
      return;
    }
    long changed =
        cards.stream()
            .filter(
                card ->
                    StoredCard.update(
                        client,
                        card.name(),
                        card.spec().uuid(),
                        stored -> stored.plus(card.spec())))
            .count();
    output.println(
        "Restored the history of %s; %d already had a complete history."
            .formatted(Cells.count(changed, "card"), cards.size() - changed));
  }

  /** Older CRDs would drop the pools and labels for good. Not every user may read CRDs. */
  private static void requireCurrentCrds(KubernetesClient client) {
    List<String> old =
        Result.of(() -> InstalledCrds.olderThan(Build.VERSION, client)).known().orElse(List.of());
    if (old.stream().anyMatch(name -> name.matches(".*(usages|cards)[.].*"))) {
      throw new IllegalStateException(
          "the ledger's CRDs are missing or too old, so nothing was written. " + InstalledCrds.FIX);
    }
  }
}
