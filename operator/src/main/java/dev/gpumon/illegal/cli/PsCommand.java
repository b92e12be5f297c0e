package dev.gpumon.illegal.cli;

import dev.gpumon.app.cli.Main;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.fleet.LiveFigures.ProcessUse;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.ScopeOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "ps",
    description = "Lists illegal GPU processes, with their owners and fixes.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon ps --since 12h         also those that have ended",
      "  gpumon ps --all --node gpu-7  every GPU process of one node",
      "",
      ExemptionsCommand.HOW
    })
public final class PsCommand implements Runnable {

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Mixin ScopeOptions wanted = new ScopeOptions();
  @Mixin LiveReader live = new LiveReader();

  @Option(
      names = "--since",
      paramLabel = "D",
      description = "Also list those that ended within this time, such as 12h.")
  @Nullable String since;

  @Option(
      names = "--all",
      description = "Also list allowed and exempt processes, which only the agents know.")
  boolean all;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default), wide or json.")
  ProcessListing.Format format = ProcessListing.Format.TABLE;

  @Override
  public void run() {
    Duration history = since == null ? null : Durations.parse("--since", since);
    String namespace = wanted.namespace();
    if (all && live.patience().isZero()) {
      throw new BadInputException("--all asks the agents, so --timeout must be more than 0s");
    }
    ProcessListing listing;
    LiveReader.Answers<ProcessUse> figures = LiveReader.Answers.none();
    try (KubernetesClient client = cluster.connect()) {
      ReadScope reach =
          ReadScope.read(
              client, history == null ? StoredNodeReport.PRESENT : StoredNodeReport.WHOLE, wanted);
      if (reach instanceof ReadScope.Whole whole) {
        listing = ProcessListing.of(whole.view(), namespace, history, Instant.now());
        figures =
            live.read(
                client,
                whole.view(),
                all
                    ? whole.view().fleet().nodes().stream()
                        .filter(node -> node.report() != null)
                        .map(Fleet.Member::name)
                        .toList()
                    : listing.nodes(),
                LiveFigures.PROCESSES,
                ProcessUse[].class);
        listing =
            listing.with(
                figures,
                all ? process -> namespace == null || namespace.equals(process.namespace()) : null);
      } else if (all || history != null) {
        throw new IllegalStateException(
            "--all and --since take the ClusterRole gpumon-view: a namespace's report has only the"
                + " findings of now");
      } else {
        listing = ProcessListing.of((ReadScope.Tenant) reach, Instant.now());
      }
      if (listing.lines().isEmpty()) {
        ScopeOptions.requireNamespace(client, namespace);
      }
    }
    listing.print(format, spec.commandLine().getOut());
    Stream.concat(listing.gaps().stream(), figures.gaps().stream())
        .distinct()
        .forEach(gap -> Main.warn(spec.commandLine().getErr(), gap));
  }
}
