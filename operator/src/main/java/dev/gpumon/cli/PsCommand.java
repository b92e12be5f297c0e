package dev.gpumon.cli;

import dev.gpumon.support.Durations;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "ps", description = "Lists the cluster's illegal GPU processes.")
final class PsCommand implements Runnable {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Option(
      names = "--since",
      paramLabel = "D",
      description = "Also list those that ended within this time, such as 12h.")
  @Nullable String since;

  @Option(names = "--node", paramLabel = "NAME", description = "Only this node.")
  @Nullable String node;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "N",
      description = "Only pods of this namespace.")
  @Nullable String namespace;

  @Option(
      names = {"-A", "--all-namespaces"},
      description = "Every namespace, which is the default.")
  boolean everywhere;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default), wide or json.")
  ProcessListing.Format format = ProcessListing.Format.TABLE;

  @Override
  public void run() {
    Duration history = since == null ? null : Durations.parse("--since", since);
    ClusterView view;
    try (KubernetesClient client = cluster.connect()) {
      view = ClusterView.read(client);
    }
    ProcessListing listing =
        ProcessListing.of(view, node, everywhere ? null : namespace, history, Instant.now());
    listing.print(format, spec.commandLine().getOut());
    listing.gaps().forEach(gap -> Main.warn(spec.commandLine().getErr(), gap));
  }
}
