package dev.gpumon.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static picocli.CommandLine.Model.UsageMessageSpec.SECTION_KEY_COMMAND_LIST;
import static picocli.CommandLine.Model.UsageMessageSpec.SECTION_KEY_COMMAND_LIST_HEADING;

import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/**
 * The entry point of every gpumon program. It runs one of the commands in {@link CommandGroups},
 * and turns any failure into one line of text and an exit code.
 */
@Command(
    name = "gpumon",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    description =
        "Sets up GPU monitoring on Kubernetes and finds GPU use that bypasses the scheduler.")
public final class Main {
  /** As with kubectl, these options may come before the command. Each takes a value. */
  private static final Set<String> GLOBAL_OPTIONS =
      Set.of("--context", "--kubeconfig", "--as", "--as-group", "-n", "--namespace");

  private static final String[] EXAMPLES = {
    "",
    "Examples:",
    "  gpumon job train -n research  how a job used its GPUs",
    "  gpumon why train -n research  why it waits for GPUs",
    "  gpumon top --idle 30m         who holds a GPU and leaves it idle",
    "  gpumon ps -n research         who in one namespace uses a GPU without a grant",
    "  gpumon nodes --problems       which nodes are unhealthy or not fully seen",
    "  gpumon usage --month 2026-11  each team's GPU hours, and their cost",
    "",
    "Each command has --help."
  };

  private final String firstWord;

  /** Has every command. */
  Main() {
    this("--help");
  }

  private Main(String firstWord) {
    this.firstWord = firstWord;
  }

  @Spec
  void addCommands(CommandSpec spec) {
    CommandGroups.addTo(spec, firstWord);
  }

  public static void main(String[] arguments) {
    // Java 22 to 24 would otherwise give a script a console too, and we would ask it questions.
    System.setProperty("jdk.console", "java.base");
    var out = new PrintWriter(System.out, true, UTF_8);
    var err = new PrintWriter(System.err, true, UTF_8);
    System.exit(execute(out, err, List.of(arguments), unchanged -> {}));
  }

  /**
   * Runs a command inside the caller's process, without colour, and returns its exit code. Several
   * threads may call this at once.
   *
   * @param kubeconfig takes the place of the variable KUBECONFIG; {@code --kubeconfig} overrides it
   */
  public static int run(
      PrintWriter out, PrintWriter err, @Nullable Path kubeconfig, List<String> arguments) {
    return execute(
        out,
        err,
        arguments,
        gpumon ->
            gpumon
                .setColorScheme(Help.defaultColorScheme(Help.Ansi.OFF))
                .setDefaultValueProvider(
                    option ->
                        kubeconfig != null && isKubeconfig(option) ? kubeconfig.toString() : null));
  }

  private static boolean isKubeconfig(ArgSpec argument) {
    return argument instanceof OptionSpec option && option.longestName().equals("--kubeconfig");
  }

  private static int execute(
      PrintWriter out, PrintWriter err, List<String> arguments, Consumer<CommandLine> configure) {
    try {
      List<String> words = arguments.isEmpty() ? List.of("--help") : withCommandFirst(arguments);
      CommandLine gpumon = commandLine(words.get(0)).setOut(out).setErr(err);
      configure.accept(gpumon);
      return gpumon.execute(words.toArray(String[]::new));
    } catch (OutOfMemoryError e) {
      Output.warn(err, "out of memory; give Java more, as with JAVA_TOOL_OPTIONS=-Xmx1g");
      return ExitCodes.FAILED;
    } catch (StackOverflowError | LinkageError e) {
      // If nothing caught it, Java would exit with 1, which from a scan means an illegal process.
      Output.warn(err, Text.cause(e));
      return ExitCodes.FAILED;
    } finally {
      out.flush();
    }
  }

  private static CommandLine commandLine(String firstWord) {
    var gpumon = new CommandLine(new Main(firstWord));
    // In the annotation, every command would inherit the examples.
    gpumon.getCommandSpec().usageMessage().footer(EXAMPLES);
    gpumon.getHelpSectionMap().remove(SECTION_KEY_COMMAND_LIST_HEADING);
    gpumon.getHelpSectionMap().put(SECTION_KEY_COMMAND_LIST, CommandGroups::describe);
    return gpumon
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler((error, arguments) -> reportUsageError(error))
        .setExecutionExceptionHandler(
            (failure, command, parsed) -> reportFailure(failure, command.getErr()));
  }

  private static int reportUsageError(ParameterException error) {
    CommandLine command = error.getCommandLine();
    String name = command.getCommandSpec().qualifiedName();
    Output.warn(command.getErr(), error.getMessage() + " (see '" + name + " --help')");
    return ExitCodes.BAD_INPUT;
  }

  private static int reportFailure(Exception failure, PrintWriter err) {
    if (failure instanceof BadInputException) {
      Output.warn(err, String.valueOf(failure.getMessage()));
      return ExitCodes.BAD_INPUT;
    }
    LoggerFactory.getLogger(Main.class).debug("failed", failure);
    String source = failure instanceof KubernetesClientException ? "the Kubernetes API: " : "";
    Output.warn(err, source + Text.cause(failure));
    return ExitCodes.FAILED;
  }

  /** Moves any leading {@link #GLOBAL_OPTIONS} behind the command, where picocli expects them. */
  private static List<String> withCommandFirst(List<String> arguments) {
    int start = 0;
    while (start < arguments.size() && isGlobalOption(arguments.get(start))) {
      start += arguments.get(start).contains("=") ? 1 : 2;
    }
    if (start >= arguments.size()) {
      return arguments;
    }
    // A command may have two words, as "ledger prune" does.
    int end = start + 1;
    while (end < arguments.size() && !arguments.get(end).startsWith("-")) {
      end++;
    }
    List<String> reordered = new ArrayList<>(arguments.subList(start, end));
    reordered.addAll(arguments.subList(0, start));
    reordered.addAll(arguments.subList(end, arguments.size()));
    return reordered;
  }

  private static boolean isGlobalOption(String argument) {
    return GLOBAL_OPTIONS.contains(argument.split("=", 2)[0]);
  }

  /** Answers {@code --version}. */
  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"gpumon " + Build.VERSION};
    }
  }
}
