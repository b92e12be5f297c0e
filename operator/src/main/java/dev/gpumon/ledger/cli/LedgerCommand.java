package dev.gpumon.ledger.cli;

import picocli.CommandLine.Command;

/** {@code gpumon ledger}: the commands that save and change the stored ledger. */
@Command(
    name = "ledger",
    description = "Backs up, restores and prunes the stored ledger.",
    subcommands = {ExportCommand.class, ImportCommand.class, PruneCommand.class})
public final class LedgerCommand {

  private LedgerCommand() {}
}
