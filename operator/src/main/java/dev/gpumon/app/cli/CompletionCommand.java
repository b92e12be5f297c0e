package dev.gpumon.app.cli;

import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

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

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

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
    var whole = new CommandLine(new Main());
    PrintWriter out = spec.commandLine().getOut();
    if (typed == null) {
      out.println(AutoComplete.bash("gpumon", whole));
      return;
    }
    List<String> words = List.of(typed.split("\n", -1));
    String last = words.get(words.size() - 1);
    CommandLine command = words.size() == 1 ? null : whole.getSubcommands().get(words.get(0));
    Stream<String> choices =
        command == null
            ? whole.getSubcommands().values().stream()
                .filter(each -> !each.getCommandSpec().usageMessage().hidden())
                .map(CommandLine::getCommandName)
            : after(command.getCommandSpec(), words.get(words.size() - 2));
    choices.filter(choice -> choice.startsWith(last)).forEach(out::println);
  }

  private static Stream<String> after(CommandSpec command, String word) {
    CommandLine.Model.OptionSpec option = command.optionsMap().get(word);
    if (option == null || option.arity().max() == 0) {
      return command.options().stream()
          .filter(each -> !each.hidden())
          .map(CommandLine.Model.OptionSpec::longestName);
    }
    return Stream.ofNullable(option.auxiliaryTypes()[0].getEnumConstants())
        .flatMap(Stream::of)
        .map(value -> value.toString().toLowerCase(Locale.ROOT));
  }
}
