package dev.gpumon.app.cli.daemon;

import dev.gpumon.api.monitoring.GpuMonitoring;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.app.agent.AccountSchedule;
import dev.gpumon.app.agent.Agent;
import dev.gpumon.app.agent.AgentMetrics;
import dev.gpumon.app.agent.ConfigFile;
import dev.gpumon.app.agent.Configuration;
import dev.gpumon.app.agent.ReportWriter;
import dev.gpumon.app.cli.HostOptions;
import dev.gpumon.base.Threads;
import dev.gpumon.base.Timings;
import dev.gpumon.base.http.Endpoints;
import dev.gpumon.base.http.TokenOption;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.kube.connection.ApiClients;
import dev.gpumon.base.metrics.BuildInfo;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.base.terminal.ExitCodes;
import dev.gpumon.base.terminal.Output;
import dev.gpumon.exporter.agent.ExporterWatch;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.health.agent.incidents.CardWatch;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.illegal.agent.Findings;
import dev.gpumon.jobs.agent.JobRecorder;
import dev.gpumon.node.DriverMaintenance;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.gpu.Passthrough;
import dev.gpumon.node.workloads.LiveWorkloads;
import dev.gpumon.node.workloads.OwnNode;
import dev.gpumon.node.workloads.SavedWorkloads;
import dev.gpumon.node.workloads.Workloads;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.prometheus.client.CollectorRegistry;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Runs {@code gpumon agent}. It creates each feature, hands them to the {@link Agent}, and serves
 * its metrics and probes.
 */
@Command(name = "agent", description = "Watches this node's GPU processes.")
public final class AgentCommand implements Callable<Integer> {
  private static final Duration DRIVER_TIMEOUT = Duration.ofSeconds(5);
  private static final Duration MAX_TELEMETRY_AGE = Duration.ofSeconds(90);

  /** The driver remembers only about 12 s of each process's work. */
  private static final Duration METER_INTERVAL = Duration.ofSeconds(5);

  /**
   * How long the first poll waits for the API server, so that a restart does not begin with a blind
   * spot.
   */
  private static final Duration SYNC_TIMEOUT = Duration.ofSeconds(15);

  @Mixin HostOptions host = new HostOptions();
  @Mixin TokenOption access = new TokenOption();
  @Mixin Output output = new Output();

  @Option(
      names = "--standalone",
      description =
          "For a host without Kubernetes: no pods and no report, only /metrics and the log.")
  boolean standalone;

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "For /metrics, /healthz and /readyz (default: :9402).")
  String listen = ":9402";

  @Option(
      names = "--interval",
      paramLabel = "D",
      description = "Time between polls. It overrides the configuration (default: 5s).")
  @Nullable String interval;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "A GpuMonitoring, read again when it changes.")
  @Nullable Path configFile;

  @Option(
      names = "--kubelet-socket",
      paramLabel = "FILE",
      description = "The kubelet's PodResources socket.")
  Path kubeletSocket = Path.of("/var/lib/kubelet/pod-resources/kubelet.sock");

  @Option(
      names = "--smartctl",
      paramLabel = "FILE",
      description = "smartctl (default: the node's own, if it has one).")
  @Nullable Path smartctl;

  @Option(
      names = "--unprivileged",
      description =
          "Says that the node's files and devices are out of reach, so that what needs them is"
              + " reported as not seen.")
  boolean unprivileged;

  @Option(
      names = "--no-gpus",
      description = "For a login node: the lack of a GPU driver is no blind spot.")
  boolean noGpus;

  private final Clock clock = Clock.systemUTC();

  @Override
  public Integer call() throws InterruptedException {
    InetSocketAddress address = Arguments.listenAddress(listen);
    Configuration config = config();
    var metrics = new AgentMetrics(host.nodeName());
    if (standalone) {
      serve(
          address,
          metrics,
          new Agent(
              features(SavedWorkloads.NONE),
              /* cluster= */ null,
              config,
              metrics,
              clock,
              METER_INTERVAL));
    } else {
      runInCluster(address, config, metrics);
    }
    return output.fail(
        ExitCodes.FAILED, "the driver was replaced, and only a new process can load its library");
  }

  private void runInCluster(InetSocketAddress address, Configuration config, AgentMetrics metrics)
      throws InterruptedException {
    String advice = "outside the pods of its DaemonSet, run the agent with --standalone";
    String nodeName = Arguments.environment("NODE_NAME", advice);
    String podName = Arguments.environment("POD_NAME", advice);
    Timings timings = Timings.fromSystemProperties();
    try (KubernetesClient client = ApiClients.connect();
        var node = new OwnNode(client, nodeName);
        var workloads = new LiveWorkloads(client, nodeName, kubeletSocket, clock);
        var cards = new CardWatch(client, nodeName, node::cordoned);
        var exporter = new ExporterWatch(workloads.pods(), clock, timings);
        var report =
            new ReportWriter(client, node, nodeName, podName, timings.reportInterval(), clock)) {
      var unused =
          Threads.await(
              SYNC_TIMEOUT,
              () -> workloads.hasSynced() && report.hasSynced() && node.uid().isPresent());
      var jobs =
          new JobRecorder(
              nodeName,
              workloads.pods()::lifeOf,
              (namespace, name) -> StoredJobReport.exists(client, namespace, name));
      var cluster =
          new Agent.ClusterFeatures(
              node, workloads.pods(), exporter, host.exposure(!unprivileged), report, jobs);
      Agent.Features features = features(workloads);
      features.health().keepHistoryWith(cards);
      var agent = new Agent(features, cluster, config, metrics, clock, METER_INTERVAL);
      try (var unusedAccounts = new AccountSchedule(client, node, metrics.meter, jobs, clock)) {
        serve(address, metrics, agent);
      }
    }
  }

  private Agent.Features features(Workloads workloads) {
    Inspector inspector = inspector(workloads);
    return new Agent.Features(
        inspector,
        new DriverMaintenance(host.root()),
        new Findings(inspector::exists),
        new Holders(standalone),
        host.health(smartctl, !unprivileged));
  }

  private Inspector inspector(Workloads workloads) {
    return new Inspector(
            noGpus
                ? List.of()
                : host.drivers(host.nvidia().withTelemetry(MAX_TELEMETRY_AGE), DRIVER_TIMEOUT),
            host.processes(),
            workloads,
            /* live= */ true,
            process -> true)
        .yieldingTo(new Passthrough(host.root().resolve("sys")));
  }

  private Configuration config() {
    Duration fixedInterval =
        interval == null ? null : Durations.parse("--interval", interval, "10ms", "5m");
    UnaryOperator<AgentConfig> override =
        written -> fixedInterval == null ? written : written.withInterval(fixedInterval);
    AgentConfig defaults = override.apply(AgentConfig.of(GpuMonitoring.of(null)));
    return configFile == null ? () -> defaults : new ConfigFile(configFile, override);
  }

  private void serve(InetSocketAddress address, AgentMetrics metrics, Agent agent)
      throws InterruptedException {
    var registry = new CollectorRegistry();
    registry.register(metrics);
    BuildInfo.announce("agent", registry);

    try (var unused =
        new Endpoints(
            address,
            registry,
            agent::healthy,
            agent::ready,
            metrics.pages.byPath(),
            access.token())) {
      agent.run();
    }
  }
}
