package dev.gpumon.app.cli.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.app.cli.Main;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "bundle",
    description = {
      "Collects what a bug report needs into a zip file.",
      "It never holds a Secret, an environment or a command line."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon bundle -o gpumon.zip                         the whole install",
      "  gpumon bundle --node gpu-12 --redact -o gpumon.zip  one node, with names replaced"
    })
public final class BundleCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @SuppressWarnings("NullAway.Init") // picocli requires it.
  @Option(
      names = {"-o", "--output"},
      required = true,
      paramLabel = "FILE",
      description = "The zip file. It must not exist yet.")
  Path file;

  @Option(
      names = "--node",
      paramLabel = "NAME",
      description = "Of the nodes' reports and logs, only this one's.")
  @Nullable String node;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Where gpumon is installed (default: as the operator says, else gpumon).")
  @Nullable String namespace;

  @Option(
      names = "--redact",
      description = "Replaces names, addresses and UUIDs with aliases, and leaves the logs out.")
  boolean redact;

  @Override
  public void run() {
    if (Files.exists(file) || !Files.isDirectory(file.toAbsolutePath().resolveSibling("."))) {
      throw new BadInputException(
          "--output: " + file + (Files.exists(file) ? " exists already" : ": no such folder"));
    }
    Map<String, String> texts = new TreeMap<>();
    Bundle bundle;
    try (KubernetesClient client = cluster.connect()) {
      if (node != null
          && (!node.matches(KeyRef.OBJECT) || client.raw("/api/v1/nodes/" + node) == null)) {
        throw new BadInputException("--node: there is no node named " + node);
      }
      bundle =
          new Bundle(
              client,
              namespace != null
                  ? Arguments.namespace("--namespace", namespace)
                  : StoredGpuMonitoring.read(client)
                      .map(StoredGpuMonitoring::namespace)
                      .orElse("gpumon"),
              node);
      bundle.collectObjects();
      if (redact) {
        bundle.dropEventTexts();
      } else {
        bundle.collectLogs();
      }
      (redact ? Redactor.redact(bundle.objects, names(client)) : bundle.objects)
          .forEach((name, json) -> texts.put(name + ".json", json.toPrettyString() + "\n"));
      texts.putAll(bundle.logs);
    }
    write(texts);
    spec.commandLine()
        .getOut()
        .println(
            "Wrote "
                + Cells.count(texts.size(), "file")
                + " into "
                + Text.printable(file.toString())
                + ". Look through it before you send it.");
    if (!bundle.gaps().isEmpty()) {
      Main.warn(
          spec.commandLine().getErr(),
          "could not read " + Text.some(bundle.gaps()) + "; missing.json says why");
    }
  }

  private static List<String> names(KubernetesClient client) {
    return Stream.of("namespaces", "nodes")
        .flatMap(
            kind ->
                new ResourceQuery<String>(
                        kind,
                        Kube.path(null, kind),
                        Fields.of("metadata/name"),
                        object -> object.at("/metadata/name").asText())
                    .listIfAllowed(client).stream())
        .toList();
  }

  private void write(Map<String, String> texts) {
    try (var zip =
        new ZipOutputStream(Files.newOutputStream(file, StandardOpenOption.CREATE_NEW))) {
      for (Map.Entry<String, String> each : texts.entrySet()) {
        zip.putNextEntry(new ZipEntry("gpumon-bundle/" + each.getKey()));
        zip.write(each.getValue().getBytes(UTF_8));
      }
    } catch (IOException e) {
      throw new IllegalStateException("cannot write " + file + ": " + e);
    }
  }
}
