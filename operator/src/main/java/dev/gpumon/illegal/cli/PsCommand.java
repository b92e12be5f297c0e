package dev.gpumon.illegal.cli;

import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.fleet.LiveFigures.ProcessUse;
import dev.gpumon.fleet.cli.ClusterView;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.ScopeOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code gpumon ps}: reads the illegal processes from the reports and their live figures from the
 * agents, and prints them with {@link ProcessListing}.
 */
@Command(
    name = "ps",
    description = "Lists illegal GPU processes, with their owners and fixes.",
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon ps --since 12h         also those that have ended",
      "  gpumon ps --all --node gpu-7  every GPU process of one node",
      "",
      ExemptionsCommand.HOW_TO_EXEMPT
    })
public final class PsCommand implements Runnable {

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Mixin ScopeOptions scopeOptions = new ScopeOptions();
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

  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON);

  @Override
  public void run() {
    Duration history = since == null ? null : Durations.parse("--since", since);
    String namespace = scopeOptions.namespace();
    if (all && live.isTurnedOff()) {
      throw new BadInputException("--all asks the agents, so --timeout must be more than 0s");
    }
    ProcessListing listing;
    try (KubernetesClient client = cluster.connect()) {
      ReadScope scope = ReadScope.read(client, scopeOptions);
      listing =
          scope instanceof ReadScope.WholeFleet fleet
              ? listFleet(client, fleet.view(), namespace, history)
              : listTenant((ReadScope.Tenant) scope);
      if (listing.lines().isEmpty()) {
        ScopeOptions.requireNamespace(client, namespace);
      }
    }
    listing.print(output);
  }

  private ProcessListing listFleet(
      KubernetesClient client,
      ClusterView view,
      @Nullable String namespace,
      @Nullable Duration history) {
    ProcessListing findings = ProcessListing.of(view, namespace, history, Instant.now());
    List<String> nodes = all ? reportingNodes(view) : findings.nodesWithFindings();
    LiveReader.Answers<ProcessUse> answers =
        live.read(client, view, nodes, LiveFigures.PROCESSES, ProcessUse[].class);
    return all ? findings.withAllProcesses(answers, namespace) : findings.withFigures(answers);
  }

  private static List<String> reportingNodes(ClusterView view) {
    return view.fleet().nodes().stream()
        .filter(node -> node.report() != null)
        .map(Fleet.Member::name)
        .toList();
  }

  private ProcessListing listTenant(ReadScope.Tenant tenant) {
    if (all || since != null) {
      throw new IllegalStateException(
          "--all and --since need the ClusterRole gpumon-view: a namespace's report has only the"
              + " current findings");
    }
    return ProcessListing.of(tenant, Instant.now());
  }
}
