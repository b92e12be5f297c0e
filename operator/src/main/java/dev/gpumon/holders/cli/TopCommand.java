package dev.gpumon.holders.cli;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Format;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.ScopeOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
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
      "UTIL and MEMORY are the holder's own. IDLE is how long it has done no work, from five"
          + " minutes on, or ? where that cannot be measured. INTRUDERS are illegal processes on"
          + " its GPU."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  gpumon top --idle 30m         holders that have done no work for 30 minutes",
      "  gpumon top -n research        one namespace",
      "  gpumon top --by namespace -w  totals, kept up to date"
    })
public final class TopCommand implements Callable<Integer> {

  private static final Duration REFRESH = Duration.ofSeconds(5);

  /** What a row stands for. */
  enum Grouping {
    HOLDER,
    NAMESPACE
  }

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
      description = "A row for each holder (default), or for each namespace.")
  Grouping by = Grouping.HOLDER;

  @Option(
      names = {"-w", "--watch"},
      description = "Shows it again every five seconds.")
  boolean watch;

  @Mixin Output output = new Output(Format.TABLE, Format.WIDE, Format.JSON, Format.CSV);

  @Override
  public Integer call() throws InterruptedException {
    Duration minIdle = idle == null ? null : Durations.parse("--idle", idle);
    try (KubernetesClient client = cluster.connect()) {
      show(read(client, minIdle));
      while (watch && !output.isClosed()) {
        Thread.sleep(REFRESH.toMillis());
        try {
          show(read(client, minIdle));
        } catch (KubernetesClientException e) {
          output.warn("this is out of date: " + Text.cause(e));
        }
      }
    }
    return ExitCodes.OK;
  }

  private TopView read(KubernetesClient client, @Nullable Duration minIdle) {
    ReadScope scope = ReadScope.read(client, scopeOptions);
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
    return shown;
  }

  private void show(TopView view) {
    if (watch) {
      output.clearScreen();
    }
    new TopListing(view, by == Grouping.NAMESPACE, Instant.now()).print(output);
  }
}
