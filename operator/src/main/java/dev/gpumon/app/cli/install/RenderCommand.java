package dev.gpumon.app.cli.install;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.GpuMonitoringFile;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.app.cli.InstallOptions;
import dev.gpumon.app.cli.Main;
import dev.gpumon.app.operator.install.InstallPlanner;
import dev.gpumon.base.Build;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.terminal.Arguments;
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
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "render",
    description = "Prints the objects that the operator would write. It needs no cluster.")
public final class RenderCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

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
    ChartSettings install =
        options.resolve(() -> new ChartSettings.Image("gpumon:" + Build.VERSION, null, List.of()));
    InstallState cluster =
        InstallState.fresh(
            Arguments.namespace("--exporter-namespace", exporterNamespace),
            Objects.toString(version, null),
            Stream.concat(
                    configMaps(objects, install.namespace()).stream(),
                    standInSecrets(settings, install.namespace()))
                .toList());
    Plan plan =
        ExporterPlanner.plan(
            settings.exporter(),
            settings.suspend(),
            ExporterState.fresh(cluster),
            install.namespace());
    List<Plan> plans = List.of(plan, new InstallPlanner(install).plan(settings, cluster, null));
    plans.stream()
        .flatMap(each -> each.findings().stream())
        .filter(ConditionUpdate::isMistake)
        .findFirst()
        .ifPresent(
            mistake -> {
              throw new BadInputException(file + ": " + mistake.message());
            });
    if (plan.exporter() != null && plan.exporter().notes() != null) {
      plan.exporter().notes().forEach(note -> Main.warn(spec.commandLine().getErr(), note));
    }
    Set<String> printed = new HashSet<>();
    PrintWriter out = spec.commandLine().getOut();
    if (settings.suspend()) {
      out.println("# spec.suspend is set, so the operator would write nothing.");
    }
    plans.stream()
        .flatMap(Plan::steps)
        .forEach(
            step -> {
              if (step instanceof Step.Ensure ensure
                  && printed.add(InstallState.describe(ensure.object()))) {
                out.print(Kube.SERIALIZATION.asYaml(ensure.object()));
              } else if (step instanceof Step.SetConfig set) {
                out.print(
                    Kube.SERIALIZATION
                        .asYaml(set.body())
                        .replaceFirst(
                            "\n",
                            "\n# Not a whole object: the one field that the operator applies.\n"));
              }
            });
  }

  /** One with no namespace is taken to be in ours. */
  private List<HasMetadata> configMaps(List<JsonNode> objects, String namespace) {
    List<HasMetadata> maps = new ArrayList<>();
    for (JsonNode object : objects) {
      if (object instanceof ObjectNode map
          && map.path("kind").asText().equals("ConfigMap")
          && map.at("/metadata/name").isTextual()) {
        Documents.withoutNulls(map)
            .withObjectProperty("metadata")
            .put("namespace", map.at("/metadata/namespace").asText(namespace));
        maps.add(Documents.bind(file + ": ConfigMap", map, ConfigMap.class));
      }
    }
    return maps;
  }

  /** No Secret's value is ever printed, so each is taken to exist. */
  private static Stream<HasMetadata> standInSecrets(Settings settings, String namespace) {
    return settings.secrets().stream()
        .collect(
            groupingBy(
                KeyRef.Resolved::name,
                toMap(KeyRef.Resolved::key, ref -> "eA==", (first, second) -> first)))
        .entrySet()
        .stream()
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
