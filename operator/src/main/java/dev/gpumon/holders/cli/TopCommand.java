package dev.gpumon.holders.cli;

import dev.gpumon.app.cli.Main;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ClusterOptions;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.fleet.StoredNodeReport;
import dev.gpumon.fleet.cli.LiveReader;
import dev.gpumon.fleet.cli.ReadScope;
import dev.gpumon.fleet.cli.ScopeOptions;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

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

  enum Grouping {
    HOLDER,
    NAMESPACE
  }

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @Spec
  CommandSpec spec;

  @Mixin ClusterOptions cluster = new ClusterOptions();

  @Mixin ScopeOptions wanted = new ScopeOptions();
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

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "table (default), wide, json or csv.")
  TopListing.Format format = TopListing.Format.TABLE;

  @Override
  public Integer call() throws InterruptedException {
    Duration least = idle == null ? null : Durations.parse("--idle", idle);
    try (KubernetesClient client = cluster.connect()) {
      show(read(client, least));
      // A reader that has gone, as head does, shows as an error of the output.
      while (watch && !spec.commandLine().getOut().checkError() && !System.out.checkError()) {
        Thread.sleep(REFRESH.toMillis());
        try {
          show(read(client, least));
        } catch (KubernetesClientException e) {
          Main.warn(spec.commandLine().getErr(), "this is out of date: " + Text.cause(e));
        }
      }
    }
    return 0;
  }

  private TopView read(KubernetesClient client, @Nullable Duration least) {
    ReadScope reach = ReadScope.read(client, StoredNodeReport.PRESENT, wanted);
    TopView holdings = TopView.of(reach, wanted.namespace());
    if (holdings.rows().isEmpty()) {
      ScopeOptions.requireNamespace(client, wanted.namespace());
    }
    holdings = least == null ? holdings : holdings.idleFor(least, Instant.now());
    return reach instanceof ReadScope.Whole whole
        ? holdings.with(
            live.read(
                client,
                whole.view(),
                holdings.nodes(),
                LiveFigures.HOLDERS,
                LiveFigures.HolderUse[].class))
        : holdings;
  }

  private void show(TopView holdings) {
    PrintWriter out = spec.commandLine().getOut();
    boolean terminal = Main.colour(spec);
    if (watch && terminal) {
      out.print("\033[H\033[2J");
    }
    new TopListing(holdings, by == Grouping.NAMESPACE, Instant.now()).print(format, out, terminal);
    holdings.gaps().forEach(gap -> Main.warn(spec.commandLine().getErr(), gap));
  }
}
