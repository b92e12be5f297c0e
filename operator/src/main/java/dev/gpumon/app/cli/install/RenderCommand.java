package dev.gpumon.app.cli.install;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.app.cli.InstallOptions;
import dev.gpumon.app.operator.install.InstallPlanner;
import dev.gpumon.base.Build;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.exporter.cli.ExporterVersionOption;
import dev.gpumon.exporter.csv.ExporterVersion;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * gpumon render: runs the operator's planners against an imagined empty cluster, and prints the
 * objects that they want.
 */
@Command(
    name = "render",
    description = "Prints the objects that the operator would write. It needs no cluster.")
public final class RenderCommand implements Runnable {
  @Mixin Output output = new Output();

  @Mixin InstallOptions options = new InstallOptions();

  @SuppressWarnings("NullAway.Init") // picocli requires it.
  @Option(
      names = {"-f", "--filename"},
      required = true,
      paramLabel = "FILE",
      description = "A GpuMonitoring, and any ConfigMap that it names; - reads standard input.")
  Path file;

  @Option(
      names = "--exporter-namespace",
      paramLabel = "N",
      description = "Where the GPU Operator runs (default: gpu-operator).")
  String exporterNamespace = "gpu-operator";

  @Option(names = "--exporter-version", paramLabel = "V", description = ExporterVersionOption.HELP)
  @Nullable String exporterVersion;

  @Override
  public void run() {
    ExporterVersion version =
        exporterVersion == null ? null : ExporterVersionOption.parse(exporterVersion);
    List<JsonNode> objects = Documents.objects(file);
    Settings settings = Settings.of(GpuMonitoringFile.among(file, objects).getSpec());
    ChartSettings chart =
        options.resolve(() -> new ChartSettings.Image("gpumon:" + Build.VERSION, null, List.of()));
    InstallState cluster =
        InstallState.fresh(
            Arguments.namespace("--exporter-namespace", exporterNamespace),
            Objects.toString(version, null),
            Stream.concat(
                    configMaps(objects, chart.namespace()).stream(),
                    placeholderSecrets(settings, chart.namespace()))
                .toList());
    Plan exporter =
        ExporterPlanner.plan(
            settings.exporter(),
            settings.suspend(),
            ExporterState.fresh(cluster),
            chart.namespace());
    List<Plan> plans = List.of(exporter, new InstallPlanner(chart).plan(settings, cluster, null));
    plans.forEach(this::requireValid);
    if (exporter.exporter() != null && exporter.exporter().notes() != null) {
      exporter.exporter().notes().forEach(output::warn);
    }
    if (settings.suspend()) {
      output.println("# spec.suspend is set, so the operator would write nothing.");
    }
    print(plans.stream().flatMap(Plan::steps).toList());
  }

  private void requireValid(Plan plan) {
    for (ConditionUpdate condition : plan.conditions()) {
      if (condition.isUserError()) {
        throw new BadInputException(file + ": " + condition.message());
      }
    }
  }

  private void print(List<Step> steps) {
    Set<String> printed = new HashSet<>();
    for (Step step : steps) {
      if (step instanceof Step.Ensure ensure
          && printed.add(InstallState.describe(ensure.object()))) {
        output.out().print(Kube.SERIALIZATION.asYaml(ensure.object()));
      } else if (step instanceof Step.SetConfig set) {
        String comment = "# Not a whole object: the one field that the operator applies.";
        String yaml = Kube.SERIALIZATION.asYaml(set.body());
        output.out().print(yaml.replaceFirst("\n", "\n" + comment + "\n"));
      }
    }
  }

  /** Returns the file's ConfigMaps. One that names no namespace goes into the given one. */
  private List<HasMetadata> configMaps(List<JsonNode> objects, String namespace) {
    List<HasMetadata> maps = new ArrayList<>();
    for (JsonNode object : objects) {
      // The file may hold any objects, so we look at the tree before we bind one.
      if (object.path("kind").asText().equals("ConfigMap")
          && object.at("/metadata/name").isTextual()) {
        ConfigMap map =
            Documents.bind(file + ": ConfigMap", Documents.withoutNulls(object), ConfigMap.class);
        if (map.getMetadata().getNamespace() == null) {
          map.getMetadata().setNamespace(namespace);
        }
        maps.add(map);
      }
    }
    return maps;
  }

  /** Pretends that each Secret of the spec exists. That is safe, since no value is ever printed. */
  private static Stream<HasMetadata> placeholderSecrets(Settings settings, String namespace) {
    Map<String, Map<String, String>> dataByName = new TreeMap<>();
    for (KeyRef.Resolved ref : settings.secrets()) {
      dataByName.computeIfAbsent(ref.name(), name -> new TreeMap<>()).put(ref.key(), "eA==");
    }
    return dataByName.entrySet().stream()
        .map(
            secret ->
                new SecretBuilder()
                    .withNewMetadata()
                    .withNamespace(namespace)
                    .withName(secret.getKey())
                    .endMetadata()
                    .withData(secret.getValue())
                    .build());
  }
}
