package dev.gpumon.app.cli.daemon;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Names;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.app.cli.InstallOptions;
import dev.gpumon.app.operator.GpuMonitoringReconciler;
import dev.gpumon.base.Timings;
import dev.gpumon.base.http.Endpoints;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.ApiClients;
import dev.gpumon.base.metrics.BuildInfo;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.reconcile.ChartSettings;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfigurationBuilder;
import io.prometheus.client.CollectorRegistry;
import java.net.InetSocketAddress;
import java.time.Clock;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "operator", description = "Runs the controller.")
public final class OperatorCommand implements Callable<Integer> {
  @Mixin public InstallOptions options = new InstallOptions();

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "For /metrics, /healthz and /readyz (default: :8080).")
  String listen = ":8080";

  @Option(
      names = "--node-actions",
      paramLabel = "MODE",
      description =
          "What it has the rights to do to a Node: Disabled (default), Condition or Cordon.")
  public NodeActions nodeActions = NodeActions.Disabled;

  @Override
  public Integer call() throws InterruptedException {
    InetSocketAddress address = Arguments.listenAddress(listen);
    KubernetesClient client = ApiClients.connect();
    ChartSettings install = options.resolve(() -> ownImage(client));
    Timings timings = Timings.fromSystemProperties();
    var registry = new CollectorRegistry();
    BuildInfo.announce("operator", registry);

    var operator =
        new Operator(
            config ->
                config
                    .withKubernetesClient(client)
                    .withConcurrentReconciliationThreads(1)
                    .withLeaderElectionConfiguration(
                        LeaderElectionConfigurationBuilder.aLeaderElectionConfiguration(
                                Names.OPERATOR)
                            .withLeaseNamespace(install.namespace())
                            .withLeaseDuration(timings.lease())
                            .withRenewDeadline(timings.lease().multipliedBy(2).dividedBy(3))
                            .withRetryPeriod(timings.lease().multipliedBy(2).dividedBy(15))
                            // The pod's name lets a restarted container take its lease back at
                            // once.
                            .withIdentity(
                                requireNonNullElse(
                                    System.getenv("POD_NAME"), UUID.randomUUID().toString()))
                            .build()));
    var reconciler =
        new GpuMonitoringReconciler(
            client, install, nodeActions, registry, Clock.systemUTC(), timings);
    // A watch that has died asks for no reconcile.
    operator.register(reconciler, config -> config.withReconciliationMaxInterval(timings.resync()));
    var info = operator.getRuntimeInfo();
    try (var unused =
        new Endpoints(
            address,
            registry,
            () -> !info.isStarted() || info.allEventSourcesAreHealthy(),
            () -> info.isStarted() && reconciler.statusHolds())) {
      operator.start();
      new CountDownLatch(1).await();
    }
    return 0;
  }

  /** So that whatever sets the operator's image, be it Helm or kustomize, sets the agent's too. */
  private ChartSettings.Image ownImage(KubernetesClient client) {
    String name =
        Arguments.environment("POD_NAME", "outside a pod, give the agent's image with --image");
    PodSpec spec = client.pods().inNamespace(options.namespace).withName(name).require().getSpec();
    return spec.getContainers().stream()
        .filter(container -> container.getName().equals("operator"))
        .findFirst()
        .map(
            container ->
                new ChartSettings.Image(
                    container.getImage(),
                    container.getImagePullPolicy(),
                    spec.getImagePullSecrets().stream()
                        .map(LocalObjectReference::getName)
                        .toList()))
        .orElseThrow(
            () ->
                new BadInputException(
                    "pod "
                        + name
                        + " has no container named operator; give the agent's image with --image"));
  }
}
