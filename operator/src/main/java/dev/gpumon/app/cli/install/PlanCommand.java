package dev.gpumon.app.cli.install;

import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "plan",
    description = {
      "Says what an install or an upgrade would do to this cluster. It writes nothing.",
      "It exits with 1 if the install would stall, be refused or run no agent."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon plan                   with the chart's defaults, or with what is" + " installed",
      "  gpumon plan -f values.yaml    with your Helm values"
    })
public final class PlanCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = {"-f", "--filename"},
      paramLabel = "FILE",
      description = "Helm values or a GpuMonitoring; - reads standard input.")
  @Nullable Path file;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Where gpumon would go (default: where it is, else gpumon).")
  @Nullable String namespace;

  @Override
  public Integer call() {
    try (KubernetesClient client = cluster.connect()) {
      Optional<StoredGpuMonitoring> installed = StoredGpuMonitoring.read(client);
      String where =
          namespace != null
              ? Arguments.namespace("--namespace", namespace)
              : installed.map(StoredGpuMonitoring::namespace).orElse("gpumon");
      Optional<ChartValues> before = ChartValues.installed(client, where);
      ChartValues chart = before.orElse(ChartValues.DEFAULTS);
      Supplier<Settings> running =
          () -> installed.map(StoredGpuMonitoring::settings).orElse(chart.settings());
      ChartValues values =
          file != null ? ChartValues.read(file, chart, running) : chart.with(running.get());
      var listing =
          new PlanListing(
              Preview.read(
                  client, where, values, installed.map(StoredGpuMonitoring::retry).orElse("")),
              UpgradeChanges.read(
                  client, where, before.orElse(null), installed.orElse(null), values));
      listing.print(spec.commandLine().getOut());
      return listing.blocked() ? 1 : 0;
    }
  }
}
