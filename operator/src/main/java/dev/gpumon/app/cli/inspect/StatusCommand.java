package dev.gpumon.app.cli.inspect;

import dev.gpumon.app.cli.Main;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "status",
    description = "Says what is wrong and what to do, then the install's state.")
public final class StatusCommand implements Callable<Integer> {

  public enum Format {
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

  @Option(
      names = "--wait",
      paramLabel = "D",
      description =
          "Waits this long for the install to be Ready and to see a GPU node, and exits with 1 if"
              + " it does not.")
  @Nullable String wait;

  @Override
  public Integer call() throws InterruptedException {
    Instant deadline =
        wait == null
            ? Instant.MIN
            : Instant.now().plus(Durations.parse("--wait", wait, "0s", "1h"));
    StatusListing listing;
    try (KubernetesClient client = cluster.connect()) {
      listing = StatusListing.read(client);
      while (listing.failure().isPresent() && Instant.now().isBefore(deadline)) {
        Thread.sleep(2000);
        listing = StatusListing.read(client);
      }
    }
    if (format == Format.JSON) {
      spec.commandLine().getOut().println(listing.json().toPrettyString());
    } else {
      listing.print(spec.commandLine().getOut());
    }
    return listing
        .failure()
        .filter(why -> wait != null)
        .map(why -> Main.complain(spec.commandLine().getErr(), why, 1))
        .orElse(0);
  }
}
