package dev.gpumon.app.cli.daemon;

import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.app.cli.InstallOptions;
import dev.gpumon.app.operator.GpuMonitoringOperator;
import dev.gpumon.base.Timings;
import dev.gpumon.base.http.Endpoints;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.kube.connection.ApiClients;
import dev.gpumon.base.metrics.BuildInfo;
import dev.gpumon.base.terminal.Arguments;
import dev.gpumon.reconcile.ChartSettings;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.prometheus.client.CollectorRegistry;
import java.net.InetSocketAddress;
import java.time.Clock;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code gpumon operator}, which the chart's Deployment runs. It serves until it is ended. */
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
    ChartSettings chart = options.resolve(() -> ownImage(client));
    var registry = new CollectorRegistry();
    BuildInfo.announce("operator", registry);
    var operator =
        new GpuMonitoringOperator(
            client,
            chart,
            nodeActions,
            registry,
            Clock.systemUTC(),
            Timings.fromSystemProperties());
    try (var unused = new Endpoints(address, registry, operator::isHealthy, operator::isReady)) {
      operator.start();
      new CountDownLatch(1).await();
    }
    return 0;
  }

  /**
   * Reads the image of the operator's own pod. In this way, whatever sets the operator's image,
   * Helm or kustomize, sets the agent's too.
   */
  private ChartSettings.Image ownImage(KubernetesClient client) {
    String name =
        Arguments.environment("POD_NAME", "outside a pod, give the agent's image with --image");
    PodSpec spec = client.pods().inNamespace(options.namespace).withName(name).require().getSpec();
    Container container =
        spec.getContainers().stream()
            .filter(each -> each.getName().equals("operator"))
            .findFirst()
            .orElseThrow(
                () ->
                    new BadInputException(
                        "pod "
                            + name
                            + " has no container named operator; give the agent's image with"
                            + " --image"));
    List<String> pullSecrets =
        spec.getImagePullSecrets().stream().map(LocalObjectReference::getName).toList();
    return new ChartSettings.Image(
        container.getImage(), container.getImagePullPolicy(), pullSecrets);
  }
}
