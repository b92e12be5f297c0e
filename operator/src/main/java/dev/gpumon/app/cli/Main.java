package dev.gpumon.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.app.cli.daemon.AgentCommand;
import dev.gpumon.app.cli.daemon.OperatorCommand;
import dev.gpumon.app.cli.inspect.BundleCommand;
import dev.gpumon.app.cli.inspect.ScanCommand;
import dev.gpumon.app.cli.inspect.StatusCommand;
import dev.gpumon.app.cli.inspect.VersionCommand;
import dev.gpumon.app.cli.install.PlanCommand;
import dev.gpumon.app.cli.install.RenderCommand;
import dev.gpumon.app.cli.install.UninstallCommand;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.exporter.cli.MetricsCommand;
import dev.gpumon.exporter.cli.ReleaseExporterCommand;
import dev.gpumon.forwarding.cli.ForwarderCommand;
import dev.gpumon.health.cli.ClearCommand;
import dev.gpumon.health.cli.HoldCommand;
import dev.gpumon.health.cli.NodesCommand;
import dev.gpumon.health.cli.ReleaseNodesCommand;
import dev.gpumon.holders.cli.TopCommand;
import dev.gpumon.illegal.cli.ExemptionsCommand;
import dev.gpumon.illegal.cli.PsCommand;
import dev.gpumon.ledger.cli.LedgerCommand;
import dev.gpumon.ledger.cli.UsageCommand;
import dev.gpumon.prevention.cli.AuditCommand;
import dev.gpumon.slurm.cli.SlurmCommand;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ScopeType;

/** The gpumon command. */
@Command(
    name = "gpumon",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    description =
        "Sets up GPU monitoring on Kubernetes and finds GPU use that bypasses the scheduler.",
    subcommands = {
      TopCommand.class,
      PsCommand.class,
      NodesCommand.class,
      StatusCommand.class,
      UsageCommand.class,
      ExemptionsCommand.class,
      AuditCommand.class,
      ClearCommand.class,
      HoldCommand.class,
      LedgerCommand.class,
      PlanCommand.class,
      VersionCommand.class,
      BundleCommand.class,
      ScanCommand.class,
      RenderCommand.class,
      MetricsCommand.class,
      ReleaseNodesCommand.class,
      ReleaseExporterCommand.class,
      UninstallCommand.class,
      CompletionCommand.class,
      SlurmCommand.class,
      OperatorCommand.class,
      AgentCommand.class,
      ForwarderCommand.class
    })
public final class Main {
  static final int BAD_INPUT = 2;

  /** Not 1, which a scan gives for an illegal process. */
  public static final int FAILED = 4;

  private static final Set<String> GLOBAL_OPTIONS =
      Set.of("--context", "--kubeconfig", "--as", "--as-group", "-n", "--namespace");

  private static final String[] EXAMPLES = {
    "",
    "Examples:",
    "  gpumon top --idle 30m         who is sitting on an idle GPU",
    "  gpumon ps -n research         who in one namespace uses a GPU without a grant",
    "  gpumon nodes --problems       which nodes are sick or unseen",
    "  gpumon usage --month 2026-11  each team's GPU hours, and their cost",
    "",
    "Each command has --help."
  };

  /**
   * The same with no command. Reading every command's options takes longer than most of them run.
   */
  @Command(
      name = "gpumon",
      scope = ScopeType.INHERIT,
      mixinStandardHelpOptions = true,
      versionProvider = Main.Version.class)
  private static final class Bare {}

  Main() {}

  public static void main(String[] arguments) {
    System.exit(
        run(
            new PrintWriter(System.out, true, UTF_8),
            new PrintWriter(System.err, true, UTF_8),
            arguments));
  }

  public static int run(PrintWriter out, PrintWriter err, String... arguments) {
    try {
      return execute(out, err, arguments);
    } catch (OutOfMemoryError e) {
      return complain(
          err, "out of memory; give Java more, as with JAVA_TOOL_OPTIONS=-Xmx1g", FAILED);
    } catch (StackOverflowError | LinkageError e) {
      // Uncaught, it would exit with 1, which from a scan means an illegal process.
      return complain(err, Text.cause(e), FAILED);
    }
  }

  private static int execute(PrintWriter out, PrintWriter err, String... arguments) {
    List<String> words =
        commandFirst(arguments.length == 0 ? List.of("--help") : List.of(arguments));
    int code =
        commandLine(words.get(0))
            .setOut(out)
            .setErr(err)
            .setExpandAtFiles(false)
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setParameterExceptionHandler(
                (failure, unused) ->
                    complain(
                        err,
                        failure.getMessage()
                            + " (see '"
                            + failure.getCommandLine().getCommandSpec().qualifiedName()
                            + " --help')",
                        BAD_INPUT))
            .setExecutionExceptionHandler(
                (failure, command, parsed) -> {
                  if (failure instanceof BadInputException) {
                    return complain(err, String.valueOf(failure.getMessage()), BAD_INPUT);
                  }
                  LoggerFactory.getLogger(Main.class).debug("failed", failure);
                  return complain(
                      err,
                      (failure instanceof KubernetesClientException ? "the Kubernetes API: " : "")
                          + Text.cause(failure),
                      FAILED);
                })
            .execute(words.toArray(String[]::new));
    out.flush();
    return code;
  }

  /** As with kubectl, the options that pick a cluster may come before the command. */
  private static List<String> commandFirst(List<String> arguments) {
    int at = 0;
    while (at < arguments.size() && GLOBAL_OPTIONS.contains(arguments.get(at).split("=", 2)[0])) {
      at += arguments.get(at).contains("=") ? 1 : 2;
    }
    List<String> words = new ArrayList<>(arguments);
    int end = at;
    // A command may have two words, as ledger prune does.
    while (end < words.size() && (end == at || !words.get(end).startsWith("-"))) {
      end++;
    }
    if (at < words.size()) {
      Collections.rotate(words.subList(0, end), -at);
    }
    return words;
  }

  private static CommandLine commandLine(String first) {
    for (Class<?> command : Main.class.getAnnotation(Command.class).subcommands()) {
      if (command.getAnnotation(Command.class).name().equals(first)) {
        return new CommandLine(new Bare()).addSubcommand(command);
      }
    }
    var whole = new CommandLine(new Main());
    whole.getCommandSpec().usageMessage().footer(EXAMPLES);
    return whole;
  }

  /** Whether the output is a terminal that wants colour. */
  public static boolean colour(CommandSpec spec) {
    return spec.commandLine().getColorScheme().ansi().enabled();
  }

  public static int complain(PrintWriter err, String message, int code) {
    warn(err, message);
    return code;
  }

  public static void warn(PrintWriter err, String message) {
    err.println("gpumon: " + Text.printable(message, 1000));
    err.flush();
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"gpumon " + Build.VERSION};
    }
  }
}
