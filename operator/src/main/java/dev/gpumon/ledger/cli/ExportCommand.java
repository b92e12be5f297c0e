package dev.gpumon.ledger.cli;

import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.StoredLedger;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code gpumon ledger export}: prints the whole ledger as a {@link LedgerFile}. */
@Command(
    name = "export",
    description = {
      "Prints all of the ledger and of the cards' history, as a backup.",
      "gpumon ledger import restores it, and gpumon usage --ledger reads it."
    },
    footerHeading = "%nExample:%n",
    footer = "  gpumon ledger export > ledger.json")
final class ExportCommand implements Callable<Integer> {

  @Mixin ClusterOptions cluster = new ClusterOptions();
  @Mixin Output output = new Output();

  @Override
  public Integer call() {
    try (KubernetesClient client = cluster.connect()) {
      var store = new StoredLedger(client);
      // This fails before anything is printed if the ledger cannot be read.
      int days = store.index().size();
      Instant now = Instant.now();
      LedgerFile.write(store, ClusterName.read(client, LedgerTime.dayOf(now)), now, output.out());
      if (output.isClosed()) {
        return output.fail(
            ExitCodes.FAILED, "the export could not be written in full; is the disk full?");
      }
      output.warn("exported " + Cells.count(days, "day"));
      return ExitCodes.OK;
    }
  }
}
