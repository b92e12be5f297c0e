package dev.gpumon.app.cli;

import dev.gpumon.base.terminal.Output;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** gpumon completion: completes commands and options, for a shell and for kubectl. */
@Command(
    name = "completion",
    description = "Prints a completion script for bash or zsh.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  source <(gpumon completion bash)",
      "",
      "For kubectl gpumon, link kubectl_complete-gpumon into your PATH."
    })
final class CompletionCommand implements Runnable {

  enum Shell {
    BASH,
    ZSH
  }

  @Mixin Output output = new Output();

  @Parameters(
      arity = "0..1",
      paramLabel = "SHELL",
      description = "bash or zsh. One script serves both.")
  Shell shell = Shell.BASH;

  @Option(
      names = "--words",
      hidden = true,
      description = "Lists what may complete the last of these lines, as kubectl asks a plugin to.")
  @Nullable String typed;

  @Override
  public void run() {
    var gpumon = new CommandLine(new Main());
    if (typed == null) {
      output.println(AutoComplete.bash("gpumon", gpumon));
      return;
    }
    List<String> words = List.of(typed.split("\n", -1));
    String unfinished = words.get(words.size() - 1);
    CommandLine command = words.size() == 1 ? null : gpumon.getSubcommands().get(words.get(0));
    Stream<String> candidates =
        command == null
            ? commandNames(gpumon)
            : candidatesAfter(words.get(words.size() - 2), command.getCommandSpec());
    candidates.filter(candidate -> candidate.startsWith(unfinished)).forEach(output::println);
  }

  private static Stream<String> commandNames(CommandLine gpumon) {
    return gpumon.getSubcommands().values().stream()
        .filter(command -> !command.getCommandSpec().usageMessage().hidden())
        .map(CommandLine::getCommandName);
  }

  /** Returns the option's values if the previous word is one that takes any, else the options. */
  private static Stream<String> candidatesAfter(String previousWord, CommandSpec command) {
    OptionSpec option = command.optionsMap().get(previousWord);
    if (option == null || option.arity().max() == 0) {
      return command.options().stream().filter(each -> !each.hidden()).map(OptionSpec::longestName);
    }
    return Stream.ofNullable(option.completionCandidates())
        .flatMap(values -> StreamSupport.stream(values.spliterator(), false))
        .map(value -> value.toLowerCase(Locale.ROOT));
  }
}
