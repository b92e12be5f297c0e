package dev.gpumon.ledger.cli;

import dev.gpumon.base.terminal.Output;
import dev.gpumon.ledger.Statement;
import java.util.List;

/** One of the formats of {@code gpumon usage}. */
interface UsageOutput {

  /** The statements that it needs. The hours are added to them before {@link #print}. */
  List<Statement> statements();

  void print(Output output, Bill bill);
}
