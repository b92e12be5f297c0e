package dev.gpumon.app.cli.inspect;

import dev.gpumon.base.Build;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** gpumon version: prints the {@link Versions}. */
@Command(
    name = "version",
    description =
        "Shows the releases of this command, the operator and the agents, and CRDs that are too"
            + " old.")
public final class VersionCommand implements Runnable {
  @Mixin Output output = new Output(Format.TABLE, Format.JSON);

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(names = "--client", description = "Only this command's. It needs no cluster.")
  boolean clientOnly;

  @Override
  public void run() {
    if (output.format() == Format.JSON) {
      output.printJson(clientOnly ? Map.of("client", Build.VERSION) : read());
      return;
    }
    // This line comes first, so that the user gets it even when the cluster does not answer.
    output.println("Client:   " + Build.VERSION);
    if (!clientOnly) {
      read().clusterLines().forEach(output::printParagraph);
    }
  }

  private Versions read() {
    try (KubernetesClient client = cluster.connect()) {
      return Versions.read(client);
    }
  }
}
