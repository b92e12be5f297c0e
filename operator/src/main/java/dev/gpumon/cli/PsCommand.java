package dev.gpumon.cli;

import dev.gpumon.api.Fleet;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.fleet.LiveFigures.ProcessUse;
import dev.gpumon.fleet.Report;
import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Durations;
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
final class PsCommand implements Runnable {

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Mixin Narrowing wanted = new Narrowing();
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
      Reach reach = Reach.read(client, history == null ? Report.PRESENT : Report.WHOLE, wanted);
      if (reach instanceof Reach.Whole whole) {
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
        listing = ProcessListing.of((Reach.Tenant) reach, Instant.now());
      }
      if (listing.lines().isEmpty()) {
        Narrowing.requireNamespace(client, namespace);
      }
    }
    listing.print(format, spec.commandLine().getOut());
    Stream.concat(listing.gaps().stream(), figures.gaps().stream())
        .distinct()
        .forEach(gap -> Main.warn(spec.commandLine().getErr(), gap));
  }
}
