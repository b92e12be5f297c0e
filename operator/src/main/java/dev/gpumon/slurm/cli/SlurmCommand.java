package dev.gpumon.slurm.cli;

import dev.gpumon.base.http.Endpoints;
import dev.gpumon.base.http.TokenOption;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.input.Urls;
import dev.gpumon.base.metrics.BuildInfo;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.slurm.collector.Poller;
import dev.gpumon.slurm.collector.QuotaPoller;
import dev.gpumon.slurm.collector.RestClient;
import dev.gpumon.slurm.collector.SchedulerPoller;
import dev.gpumon.slurm.collector.SlurmCollector;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.exporter.common.TextFormat;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * The command {@code gpumon slurm}: the Slurm collector. It polls slurmrestd, BeeGFS or both, and
 * serves the figures to Prometheus. It runs in the operator's Deployment, or on a host with no
 * Kubernetes at all.
 */
@Command(
    name = "slurm",
    description = "Exports the state of a Slurm cluster, and BeeGFS group quotas.")
public final class SlurmCommand implements Callable<Integer> {
  @Mixin Output output = new Output();

  @Mixin TokenOption tokenOption = new TokenOption();

  @Option(names = "--url", paramLabel = "URL", description = "slurmrestd's address.")
  @Nullable String url;

  @Option(names = "--user", paramLabel = "U", description = "The user whose token it is.")
  @Nullable String user;

  @Option(
      names = "--token-file",
      paramLabel = "FILE",
      description = "A JWT, read again at each poll.")
  @Nullable Path tokenFile;

  @Option(names = "--ca-file", paramLabel = "FILE", description = "A private CA, in PEM.")
  @Nullable Path caFile;

  @Option(
      names = "--beegfs-file",
      paramLabel = "FILE",
      description =
          "Saved output of beegfs-ctl --getquota --csv, or of beegfs quota list-usage --output"
              + " ndjson.")
  @Nullable Path quotaFile;

  @Option(
      names = "--beegfs-command",
      paramLabel = "COMMAND",
      description =
          "A command that prints the BeeGFS quotas. It runs every ten minutes, without a shell, and"
              + " is split at spaces.")
  @Nullable String quotaCommand;

  @Option(
      names = "--beegfs-max-age",
      paramLabel = "D",
      description = "Older quotas are marked stale (default: 2h).")
  String maxAge = "2h";

  @Option(
      names = "--interval",
      paramLabel = "D",
      description = "Time between polls (default: 30s).")
  String interval = "30s";

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description = "The longest that one request may take (default: 1m).")
  String timeout = "1m";

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "For /metrics, /healthz and /readyz (default: :9404).")
  String listen = ":9404";

  @Option(
      names = "--once",
      description = "Prints one scrape and ends. It exits with 4 if a poll failed.")
  boolean once;

  @Override
  public Integer call() throws IOException, InterruptedException {
    Duration pause = Durations.parse("--interval", interval, "1s", "4m");
    List<Poller> pollers =
        Stream.concat(Stream.ofNullable(schedulerPoller()), Stream.ofNullable(quotaPoller()))
            .toList();
    if (pollers.isEmpty()) {
      throw new BadInputException("give --url, --beegfs-file or --beegfs-command");
    }
    var collector = new SlurmCollector(pollers, output::warn);
    var registry = new CollectorRegistry();
    registry.register(collector);
    if (once) {
      collector.poll(Instant.now());
      TextFormat.write004(output.out(), registry.metricFamilySamples());
      return collector.succeeded() ? ExitCodes.OK : ExitCodes.FAILED;
    }
    BuildInfo.announce("slurm", registry);
    try (var unused =
        new Endpoints(
            Arguments.listenAddress(listen),
            registry,
            () -> true,
            collector::succeeded,
            Map.of(),
            tokenOption.token())) {
      while (true) {
        collector.poll(Instant.now());
        Thread.sleep(pause.toMillis());
      }
    }
  }

  private @Nullable Poller schedulerPoller() {
    if (url == null && user == null && tokenFile == null) {
      return null;
    }
    if (url == null || user == null || tokenFile == null || !user.matches("[!-~]+")) {
      throw new BadInputException(
          "give --url, --user and --token-file together, the user as a plain name");
    }
    return new SchedulerPoller(
        new RestClient(
            Urls.http("--url", url),
            user,
            tokenFile,
            caFile,
            Durations.parse("--timeout", timeout, "100ms", "10m")));
  }

  private @Nullable Poller quotaPoller() {
    Duration age = Durations.parse("--beegfs-max-age", maxAge);
    if (quotaFile != null && quotaCommand != null) {
      throw new BadInputException("give --beegfs-file or --beegfs-command, not both");
    }
    if (quotaFile != null) {
      return QuotaPoller.ofFile(quotaFile, age);
    }
    return quotaCommand == null
        ? null
        : QuotaPoller.ofCommand(List.of(quotaCommand.strip().split(" +", -1)), age);
  }
}
