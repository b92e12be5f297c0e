package dev.gpumon.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.ledger.cli.LedgerCommand;
import dev.gpumon.testing.CommandRun;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** The help, the global options, completion, and running a command in process. */
class MainTest {
  private static final Pattern TOP_LEVEL_COMMAND =
      Pattern.compile("(?m)^@Command\\(\\s*name = \"([-a-z]+)\",(?!\\s*hidden = true)");

  @Test
  void noArgumentsPrintHelpThatLeadsWithTheDailyCommands() {
    CommandRun run = CommandRun.gpumon();
    assertThat(run.code()).isZero();
    assertThat(run.out())
        .containsSubsequence(
            "See who uses the GPUs:",
            "top",
            "ps",
            "nodes",
            "Run as a service:",
            "operator",
            "Examples:")
        .doesNotContain("\033", "forwarder");
  }

  @Test
  void helpListsEveryCommandOfTheSourceOnce() throws IOException {
    List<String> declared = new ArrayList<>();
    try (Stream<Path> files = Files.walk(Path.of("operator/src/main/java"))) {
      for (Path file : files.filter(each -> each.toString().endsWith("Command.java")).toList()) {
        TOP_LEVEL_COMMAND
            .matcher(Files.readString(file))
            .results()
            .forEach(match -> declared.add(match.group(1)));
      }
    }
    declared.removeAll(new CommandLine(LedgerCommand.class).getSubcommands().keySet());
    String help = CommandRun.gpumon("--help").out();
    Stream<String> listed =
        Pattern.compile("(?m)^  ([a-z][-a-z]*)  ").matcher(help).results().map(row -> row.group(1));
    assertThat(listed).contains("top").containsExactlyInAnyOrderElementsOf(declared);
  }

  @Test
  void commandHasItsOwnHelpWithoutTheGeneralExamples() {
    assertThat(CommandRun.gpumon("ps", "--help").out())
        .contains("workload: Job/train")
        .doesNotContain("Each command has");
    assertThat(CommandRun.gpumon("ledger", "--help").out())
        .containsSubsequence("Commands:", "prune");
  }

  @Test
  void kubectlsOptionsMayComeBeforeTheCommand() {
    CommandRun.gpumon("--kubeconfig", "/no/such", "-n=ml", "top")
        .assertRefused("--kubeconfig: /no/such");
    CommandRun.gpumon("--kubeconfig=/no/such", "ledger", "prune", "--dry-run")
        .assertRefused("--kubeconfig: /no/such");
  }

  @Test
  void commandsOptionsAndValuesAreCompleted() {
    assertThat(completions("no")).containsExactly("nodes");
    assertThat(completions("top\n--id")).containsExactly("--idle");
    assertThat(completions("top\n--by\n"))
        .containsExactly("holder", "workload", "namespace", "team", "node");
    assertThat(completions("nodes\n-o\n")).containsExactly("table", "wide", "json");
    assertThat(CommandRun.gpumon("completion", "bash").out()).contains("--problems");
  }

  @Test
  void concurrentRunsEachHaveTheirOwnKubeconfigAndStreams() {
    IntStream.range(0, 8)
        .parallel()
        .forEach(
            run ->
                assertThat(errorOf(Path.of("/no/such-" + run), "ledger", "prune"))
                    .isEqualTo("gpumon: --kubeconfig: /no/such-" + run + ": no such file\n"));
  }

  @Test
  void kubeconfigOptionOverridesTheCallersKubeconfig() {
    assertThat(errorOf(Path.of("/no/default"), "status", "--kubeconfig=/no/given"))
        .contains("/no/given");
  }

  private static Stream<String> completions(String words) {
    return CommandRun.gpumon("completion", "--words=" + words).out().lines();
  }

  private static String errorOf(Path kubeconfig, String... arguments) {
    var err = new StringWriter();
    Main.run(
        new PrintWriter(new StringWriter()), new PrintWriter(err), kubeconfig, List.of(arguments));
    return err.toString();
  }
}
