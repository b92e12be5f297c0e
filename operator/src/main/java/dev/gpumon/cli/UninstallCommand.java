package dev.gpumon.cli;

import dev.gpumon.controller.Uninstaller;
import dev.gpumon.support.Durations;
import io.fabric8.kubernetes.client.KubernetesClient;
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
final class UninstallCommand implements Callable<Integer> {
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

  @Override
  public Integer call() {
    Duration wait = Durations.parse("--timeout", timeout);
    String installedIn = Arguments.namespace("--namespace", namespace);
    try (KubernetesClient client = cluster.connect()) {
      if (new Uninstaller(client, installedIn, spec.commandLine().getOut()::println).run(wait)) {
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
