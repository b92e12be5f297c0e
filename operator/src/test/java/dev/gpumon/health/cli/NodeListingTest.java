package dev.gpumon.health.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.cli.SampleFleet;
import dev.gpumon.testing.CommandRun;
import dev.gpumon.testing.Reports;
import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Help;

/** What gpumon nodes prints. */
class NodeListingTest {
  private static final NodeListing PROBLEMS =
      NodeListing.of(SampleFleet.VIEW, Reports.NOW).onlyProblems();

  @Test
  void eachProblemIsGivenInFullWithinTheWidth() {
    assertThat(CommandRun.printed(Format.TABLE, PROBLEMS::printTable).out())
        .isEqualTo(
            """
            NODE     GPUS   HEALTH   SEEN   WHY
            gpu-12   3/4    fail     yes    GPU 1 fell off the bus (XID 79). Reboot the node. It was found 14m ago.
            gpu-31   ?/4    -        no     No Ready agent: it is Pending: insufficient memory insufficient memory insufficient
                                            memory insufficient memory insufficient memory insufficient memory insufficient memory
                                            insufficient memory.
            """);
  }

  @Test
  void aFailureIsRedOnATerminalAndKeepsItsColumn() {
    var out = new StringWriter();
    var output = new Output();
    new CommandLine(output)
        .setColorScheme(Help.defaultColorScheme(Help.Ansi.ON))
        .setOut(new PrintWriter(out))
        .parseArgs();
    PROBLEMS.printTable(output);
    assertThat(out.toString()).contains("\033[31mfail\033[0m     yes");
  }
}
