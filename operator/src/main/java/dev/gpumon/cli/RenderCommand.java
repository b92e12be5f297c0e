package dev.gpumon.cli;

import dev.gpumon.api.GpuMonitoringFile;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.plan.Install;
import dev.gpumon.controller.plan.Plan;
import dev.gpumon.controller.plan.Planner;
import dev.gpumon.controller.plan.Step;
import dev.gpumon.dcgm.ExporterVersion;
import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Kube;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "render",
    description = "Prints the objects that the operator would write. It needs no cluster.")
final class RenderCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin InstallOptions options = new InstallOptions();

  @SuppressWarnings("NullAway.Init") // picocli requires it.
  @Option(
      names = {"-f", "--filename"},
      required = true,
      paramLabel = "FILE",
      description = "A GpuMonitoring; - reads standard input.")
  Path file;

  @Option(
      names = "--exporter-namespace",
      paramLabel = "N",
      description = "Where the GPU Operator runs (default: gpu-operator).")
  String exporterNamespace = "gpu-operator";

  @Option(
      names = "--exporter-version",
      paramLabel = "V",
      description =
          "The exporter's image tag, such as 4.5.3-4.8.2 (default: fields that every version"
              + " takes).")
  @Nullable String exporterVersion;

  @Override
  public void run() {
    if (exporterVersion != null && ExporterVersion.ofTag(exporterVersion).isEmpty()) {
      throw new BadInputException(
          "--exporter-version: '" + exporterVersion + "' is not an image tag like 4.5.3-4.8.2");
    }
    Settings settings = Settings.of(GpuMonitoringFile.read(file).getSpec());
    Cluster cluster =
        Cluster.fresh(
            Arguments.namespace("--exporter-namespace", exporterNamespace), exporterVersion);
    Plan plan =
        new Planner(
                options.resolve(
                    () -> new Install.Image("gpumon:" + Main.version(), null, List.of())))
            .plan(settings, cluster, null);
    PrintWriter out = spec.commandLine().getOut();
    if (settings.suspend()) {
      out.println("# spec.suspend is set, so the operator would write nothing.");
    }
    plan.steps()
        .forEach(
            step -> {
              if (step instanceof Step.Ensure ensure) {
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
}
