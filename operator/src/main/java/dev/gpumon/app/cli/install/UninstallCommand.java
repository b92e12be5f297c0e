package dev.gpumon.app.cli.install;

import dev.gpumon.app.cli.Main;
import dev.gpumon.app.operator.Uninstaller;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Confirmation;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.Console;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "uninstall",
    description =
        "Deletes the GpuMonitoring and the reports. Run it before the operator is removed.")
public final class UninstallCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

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
      PrintWriter out = spec.commandLine().getOut();
      var uninstaller = new Uninstaller(client, installedIn, out::println);
      Console terminal = yes ? null : Confirmation.terminal();
      if (dryRun || terminal != null) {
        uninstaller.intentions().forEach(line -> out.println(Cells.paragraph(line)));
        out.flush();
      }
      if (dryRun) {
        return 0;
      }
      if (terminal != null && !Confirmation.isGiven(terminal)) {
        out.println("Nothing was deleted.");
        return 1;
      }
      if (uninstaller.run(wait)) {
        return 0;
      }
    }
    return Main.complain(
        spec.commandLine().getErr(),
        "GpuMonitoring cluster is still there after "
            + timeout
            + ", so the ClusterPolicy may not be restored. Get the operator running and try again,"
            + " or see Uninstall in docs/install.md.",
        Main.FAILED);
  }
}
