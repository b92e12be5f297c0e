package dev.gpumon.app.cli.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** gpumon bundle: writes what {@link Bundle} collects into a zip file. */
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
  @Mixin Output output = new Output();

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
      description = "Leaves out the reports and logs of all other nodes.")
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
    if (Files.exists(file)) {
      throw new BadInputException("--output: " + file + " exists already");
    }
    if (!Files.isDirectory(file.toAbsolutePath().resolveSibling("."))) {
      throw new BadInputException("--output: " + file + ": no such folder");
    }
    Bundle.Contents bundle;
    try (KubernetesClient client = cluster.connect()) {
      if (node != null && !nodeExists(client, node)) {
        throw new BadInputException("--node: there is no node named " + node);
      }
      bundle = Bundle.collect(client, installNamespace(client), node, redact);
    }
    write(bundle.files());
    output.println(
        "Wrote %s into %s. Look through it before you send it."
            .formatted(
                Cells.count(bundle.files().size(), "file"), Text.printable(file.toString())));
    if (!bundle.missing().isEmpty()) {
      output.warn("could not read " + Text.some(bundle.missing()) + "; missing.json says why");
    }
  }

  private static boolean nodeExists(KubernetesClient client, String name) {
    return Arguments.isNodeName(name) && client.raw("/api/v1/nodes/" + name) != null;
  }

  private String installNamespace(KubernetesClient client) {
    if (namespace != null) {
      return Arguments.namespace("--namespace", namespace);
    }
    return StoredGpuMonitoring.read(client).map(StoredGpuMonitoring::namespace).orElse("gpumon");
  }

  private void write(Map<String, String> files) {
    try (var zip =
        new ZipOutputStream(Files.newOutputStream(file, StandardOpenOption.CREATE_NEW))) {
      for (Map.Entry<String, String> each : files.entrySet()) {
        zip.putNextEntry(new ZipEntry("gpumon-bundle/" + each.getKey()));
        zip.write(each.getValue().getBytes(UTF_8));
      }
    } catch (IOException e) {
      throw new IllegalStateException("cannot write " + file + ": " + e);
    }
  }
}
