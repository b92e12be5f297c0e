package dev.gpumon.cli;

import dev.gpumon.agent.Agent;
import dev.gpumon.agent.ConfigFile;
import dev.gpumon.agent.cluster.LiveWorkloads;
import dev.gpumon.agent.cluster.OwnNode;
import dev.gpumon.agent.cluster.Workloads;
import dev.gpumon.agent.metrics.AgentMetrics;
import dev.gpumon.agent.report.ReportWriter;
import dev.gpumon.agent.view.Inspector;
import dev.gpumon.api.AgentConfig;
import dev.gpumon.api.GpuMonitoring;
import dev.gpumon.support.Durations;
import dev.gpumon.support.Endpoints;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Threads;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.hotspot.StandardExports;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "agent", description = "Watches this node's GPU processes.")
final class AgentCommand implements Callable<Integer> {
  private static final Duration DRIVER_PATIENCE = Duration.ofSeconds(5);

  /**
   * How long the first poll waits for the API server, so that a restart does not begin with a blind
   * spot.
   */
  private static final Duration FIRST_LISTS = Duration.ofSeconds(15);

  @Mixin HostOptions host = new HostOptions();

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "For /metrics, /healthz and /readyz (default: :9402).")
  String listen = ":9402";

  @Option(
      names = "--interval",
      paramLabel = "D",
      description = "Time between polls, over the configuration's (default: 5s).")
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

  private final Clock clock = Clock.systemUTC();

  @Override
  public Integer call() throws InterruptedException {
    InetSocketAddress address = Arguments.listenAddress(listen);
    Supplier<AgentConfig> config = config();
    String nodeName =
        Arguments.environment("NODE_NAME", "the agent runs in the pods of its DaemonSet");
    String podName =
        Arguments.environment("POD_NAME", "the agent runs in the pods of its DaemonSet");
    try (KubernetesClient client = Kube.connect(null);
        var node = new OwnNode(client, nodeName);
        var workloads = new LiveWorkloads(client, nodeName, kubeletSocket, clock);
        var reporter = new ReportWriter(client, node, nodeName, podName, clock)) {
      var unused =
          Threads.await(
              FIRST_LISTS,
              () -> workloads.hasSynced() && reporter.hasSynced() && node.get().isPresent());
      var metrics = new AgentMetrics(nodeName);
      serve(
          address,
          metrics,
          new Agent(inspector(workloads), config, node::labels, metrics, reporter, clock));
    }
    return 0;
  }

  private Inspector inspector(Workloads workloads) {
    return new Inspector(
        host.drivers(DRIVER_PATIENCE), host.processes(), workloads, true, process -> true);
  }

  private Supplier<AgentConfig> config() {
    AgentConfig defaults = AgentConfig.of(GpuMonitoring.of(null));
    Supplier<AgentConfig> written =
        configFile == null ? () -> defaults : new ConfigFile(configFile);
    Duration override =
        interval == null ? null : Durations.parse("--interval", interval, "100ms", "5m");
    return override == null ? written : () -> written.get().withInterval(override);
  }

  private static void serve(InetSocketAddress address, AgentMetrics metrics, Agent agent)
      throws InterruptedException {
    var registry = new CollectorRegistry();
    registry.register(metrics);
    registry.register(new StandardExports());
    try (var unused = new Endpoints(address, registry, agent::healthy, agent::ready)) {
      agent.run();
    }
  }
}
