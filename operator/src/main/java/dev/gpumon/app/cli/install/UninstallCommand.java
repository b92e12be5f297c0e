package dev.gpumon.app.cli.install;

import dev.gpumon.app.operator.Uninstaller;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Confirmation;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.Console;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** gpumon uninstall: asks the user if it can, and then runs the {@link Uninstaller}. */
@Command(
    name = "uninstall",
    description =
        "Deletes the GpuMonitoring and the reports. Run it before the operator is removed.")
public final class UninstallCommand implements Callable<Integer> {
  @Mixin Output output = new Output();

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Where gpumon is installed (default: gpumon).")
  String namespace = "gpumon";

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description = "How long to wait for the operator (default: 2m).")
  String timeout = "2m";

  @Option(
      names = {"-y", "--yes"},
      description = "Does not ask. Without a terminal it never does.")
  boolean yes;

  @Option(names = "--dry-run", description = "Only says what it would do.")
  boolean dryRun;

  @Override
  public Integer call() {
    Duration wait = Durations.parse("--timeout", timeout);
    String installedIn = Arguments.namespace("--namespace", namespace);
    try (KubernetesClient client = cluster.connect()) {
      var uninstaller = new Uninstaller(client, installedIn, output::println);
      Console terminal = yes ? null : Confirmation.terminal();
      if (dryRun || terminal != null) {
        uninstaller.intentions().forEach(output::printParagraph);
        output.out().flush();
      }
      if (dryRun) {
        return ExitCodes.OK;
      }
      if (terminal != null && !Confirmation.isGiven(terminal)) {
        output.println("Nothing was deleted.");
        return ExitCodes.NEGATIVE;
      }
      if (uninstaller.run(wait)) {
        return ExitCodes.OK;
      }
    }
    return output.fail(
        ExitCodes.FAILED,
        "GpuMonitoring cluster is still there after "
            + timeout
            + ", so the ClusterPolicy may not be restored. Get the operator running and try again,"
            + " or see Uninstall in docs/tasks/install.md.");
  }
}
