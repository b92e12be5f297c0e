package dev.gpumon.holders.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.fleet.NamespaceTeam;
import dev.gpumon.fleet.StoredNamespaceReport;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.ScopeOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code gpumon top}: reads the holders into a {@link TopView}, and prints it with {@link
 * TopListing}.
 */
@Command(
    name = "top",
    description = {
      "Shows who holds each GPU, and who leaves one idle.",
      "UTIL and MEMORY are the holder's own. IDLE is how long it has done no work, once that"
          + " reaches five minutes; ? means that it cannot be measured. INTRUDERS are illegal"
          + " processes on its GPU."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon top --idle 30m         holders that have done no work for 30 minutes",
      "  gpumon top -n research        one namespace",
      "  gpumon top --by team -w       totals, kept up to date",
      "  gpumon top --by workload --sort util  the least busy first"
    })
public final class TopCommand implements Callable<Integer> {

  private static final Duration REFRESH = Duration.ofSeconds(5);

  private static final int SCREEN_ROWS = 50;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Mixin ScopeOptions scopeOptions = new ScopeOptions();
  @Mixin LiveReader live = new LiveReader();

  @Option(
      names = "--idle",
      paramLabel = "D",
      description = "Only holders that have been idle for this long, such as 30m.")
  @Nullable String idle;

  @Option(
      names = "--by",
      paramLabel = "WHAT",
      description =
          "A row for each holder, workload, namespace, team or node (default: holder, or workload"
              + " where a terminal would get over 50 rows).")
  @Nullable TopGrouping by;

  @Option(
      names = "--sort",
      paramLabel = "BY",
      description = "name, gpus, idle or memory, the most first; or util, the least first.")
  @Nullable TopOrder order;

  @Option(
      names = {"-w", "--watch"},
      description = "Shows it again every five seconds.")
  boolean watch;

  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON, Format.CSV);

  @Override
  public Integer call() throws InterruptedException {
    Duration minIdle = idle == null ? null : Durations.parse("--idle", idle);
    try (KubernetesClient client = cluster.connect()) {
      show(client, minIdle);
      while (watch && !output.isClosed()) {
        Thread.sleep(REFRESH.toMillis());
        try {
          show(client, minIdle);
        } catch (KubernetesClientException e) {
          output.warn("this is out of date: " + Text.cause(e));
        }
      }
    }
    return ExitCodes.OK;
  }

  private TopView read(KubernetesClient client, ReadScope scope, @Nullable Duration minIdle) {
    TopView all = TopView.of(scope, scopeOptions.namespace());
    if (all.rows().isEmpty()) {
      ScopeOptions.requireNamespace(client, scopeOptions.namespace());
    }
    TopView shown = minIdle == null ? all : all.idleFor(minIdle, Instant.now());
    if (scope instanceof ReadScope.WholeFleet fleet) {
      return shown.withFigures(
          live.read(
              client,
              fleet.view(),
              shown.nodesWithHolders(),
              LiveFigures.HOLDERS,
              LiveFigures.HolderUse[].class));
    }
    return ReportedUse.read(client, requireNonNull(scopeOptions.namespace()), Instant.now())
        .addTo(shown);
  }

  private void show(KubernetesClient client, @Nullable Duration minIdle) {
    ReadScope scope = ReadScope.read(client, scopeOptions);
    TopView view = read(client, scope, minIdle);
    TopGrouping grouping = requireNonNullElse(by, TopGrouping.HOLDER);
    if (by == null
        && output.format() == Format.TABLE
        && output.isTerminal()
        && view.rows().size() > SCREEN_ROWS) {
      grouping = TopGrouping.WORKLOAD;
      view =
          view.withGap(
              "for a row for each of the " + view.rows().size() + " holders, add --by holder");
    }
    Map<String, String> teams = grouping == TopGrouping.TEAM ? teams(client, scope) : Map.of();
    if (watch) {
      output.clearScreen();
    }
    new TopListing(view, grouping, order, teams, Instant.now()).print(output);
  }

  /**
   * A tenant may not read which label names a team, but its report has the team that it pays as.
   */
  private Map<String, String> teams(KubernetesClient client, ReadScope scope) {
    if (scope instanceof ReadScope.WholeFleet fleet) {
      return NamespaceTeam.byLabel(fleet.view().resource().usage().teamLabel())
          .listCached(client)
          .stream()
          .collect(toMap(NamespaceTeam::namespace, NamespaceTeam::team));
    }
    String namespace = requireNonNull(scopeOptions.namespace());
    List<String> billed =
        StoredNamespaceReport.read(client, namespace)
            .map(NamespaceStatus::usage)
            .orElse(List.of())
            .stream()
            .limit(1)
            .flatMap(month -> month.rows().stream())
            .map(NamespaceStatus.Hours::team)
            .distinct()
            .toList();
    return billed.size() == 1 ? Map.of(namespace, billed.get(0)) : Map.of();
  }
}
