package dev.gpumon.cli;

import dev.gpumon.fleet.Report;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "status",
    description = "Says what is wrong and what to do, then the install's state.")
final class StatusCommand implements Runnable {

  enum Format {
    TABLE,
    JSON
  }

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default) or json.")
  Format format = Format.TABLE;

  @Override
  public void run() {
    try (KubernetesClient client = cluster.connect()) {
      ClusterView view = ClusterView.read(client, Report.WHOLE, null);
      var listing =
          new StatusListing(
              view, OperatorPulse.trouble(client, view.resource().namespace()), Instant.now());
      if (format == Format.JSON) {
        spec.commandLine().getOut().println(listing.json().toPrettyString());
      } else {
        listing.print(spec.commandLine().getOut());
      }
    }
  }
}
