package dev.gpumon.app.cli.inspect;

import dev.gpumon.base.Build;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Cells;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.PrintWriter;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "version",
    description =
        "Shows the releases of this command, the operator and the agents, and CRDs that are too"
            + " old.")
public final class VersionCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(names = "--client", description = "Only this command's. It needs no cluster.")
  boolean clientOnly;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default) or json.")
  StatusCommand.Format format = StatusCommand.Format.TABLE;

  @Override
  public void run() {
    PrintWriter out = spec.commandLine().getOut();
    if (format == StatusCommand.Format.JSON) {
      out.println(
          Documents.JSON
              .valueToTree(clientOnly ? Map.of("client", Build.VERSION) : read())
              .toPrettyString());
      return;
    }
    out.println("Client:   " + Build.VERSION);
    if (!clientOnly) {
      read().lines().forEach(line -> out.println(Cells.paragraph(line)));
    }
  }

  private Versions read() {
    try (KubernetesClient client = cluster.connect()) {
      return Versions.read(client);
    }
  }
}
