package dev.gpumon.app.cli.install;

import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** gpumon plan: prints the {@link Preview} of an install, and the {@link UpgradeChanges}. */
@Command(
    name = "plan",
    description = {
      "Says what an install or an upgrade would do to this cluster. It writes nothing.",
      "It exits with 1 if the install would stall, be refused or run no agent."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon plan                   with the chart's defaults, or with what is installed",
      "  gpumon plan -f values.yaml    with your Helm values"
    })
public final class PlanCommand implements Callable<Integer> {
  @Mixin Output output = new Output();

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
      Optional<StoredGpuMonitoring> resource = StoredGpuMonitoring.read(client);
      String target =
          namespace != null
              ? Arguments.namespace("--namespace", namespace)
              : resource.map(StoredGpuMonitoring::namespace).orElse("gpumon");
      Optional<InstalledChart> installed = InstalledChart.read(client, target);
      ChartValues values =
          wantedValues(
              installed.map(InstalledChart::values).orElse(ChartValues.DEFAULTS), resource);
      String retry = resource.map(StoredGpuMonitoring::retry).orElse("");
      var listing =
          new PlanListing(
              Preview.read(client, target, values, retry),
              UpgradeChanges.read(client, installed.orElse(null), resource.orElse(null), values));
      listing.print(output);
      return listing.blocked() ? ExitCodes.NEGATIVE : ExitCodes.OK;
    }
  }

  private ChartValues wantedValues(ChartValues current, Optional<StoredGpuMonitoring> resource) {
    Supplier<Settings> currentSpec =
        () -> resource.map(StoredGpuMonitoring::settings).orElse(current.settings());
    return file == null
        ? current.withSettings(currentSpec.get())
        : ValuesFile.read(file, current, currentSpec);
  }
}
