package dev.gpumon.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Resources;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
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
      OperatorCommand.class,
      AgentCommand.class,
      ScanCommand.class,
      PsCommand.class,
      StatusCommand.class,
      ClearCommand.class,
      RenderCommand.class,
      MetricsCommand.class,
      SlurmCommand.class,
      ForwarderCommand.class,
      UninstallCommand.class,
      ReleaseNodesCommand.class
    })
public final class Main {
  static final int BAD_INPUT = 2;

  /** Not 1, which a scan gives for an illegal process. */
  static final int FAILED = 4;

  private Main() {}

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
    int code =
        new CommandLine(new Main())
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
            .execute(arguments);
    out.flush();
    return code;
  }

  static int complain(PrintWriter err, String message, int code) {
    warn(err, message);
    return code;
  }

  static void warn(PrintWriter err, String message) {
    err.println("gpumon: " + Text.printable(message, 1000));
    err.flush();
  }

  static String version() {
    return Resources.text(Main.class, "version.txt").strip();
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"gpumon " + version()};
    }
  }
}
