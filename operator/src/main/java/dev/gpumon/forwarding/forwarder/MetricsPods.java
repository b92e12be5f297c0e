package dev.gpumon.forwarding.forwarder;

import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.StatusCondition;
import dev.gpumon.base.kube.WatchCache;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Watches this node's pods of one component, the agent or the exporter, so that the {@link Relay}
 * knows their address even after a pod is replaced.
 */
public final class MetricsPods implements AutoCloseable {
  /** How long one watch lasts, and so how soon a silent one is noticed. */
  private static final Duration WATCH_PERIOD = Duration.ofMinutes(1);

  /** The fields of a pod that tell where it serves metrics. */
  record Pod(Spec spec, Status status) {
    boolean isReady() {
      return StatusCondition.isTrue(status.conditions(), "Ready");
    }

    /** The address of the port named metrics; empty unless the pod runs and has such a port. */
    Optional<String> address() {
      String ip = status.podIP();
      if (!status.phase().equals("Running") || ip.isEmpty()) {
        return Optional.empty();
      }
      String host = ip.contains(":") ? "[" + ip + "]" : ip;
      return spec.containers().stream()
          .flatMap(container -> container.ports().stream())
          .filter(port -> port.name().equals("metrics"))
          .map(port -> host + ":" + port.containerPort())
          .findFirst();
    }
  }

  record Spec(List<Container> containers) {}

  record Container(List<Port> ports) {}

  record Port(String name, int containerPort) {}

  record Status(String phase, String podIP, List<StatusCondition> conditions) {}

  private final WatchCache<Pod> pods;

  public MetricsPods(KubernetesClient client, String node, String namespace, String labelSelector) {
    ResourceQuery<Pod> query =
        ResourceQuery.of("this node's pods", ApiPaths.core(namespace, "pods"), Pod.class)
            .labelled(labelSelector)
            .where("spec.nodeName=" + node);
    pods = new WatchCache<>(client, query, WATCH_PERIOD, key -> {});
  }

  /** The address to scrape. While the API server is away, this is the last one that was known. */
  public Optional<String> address() {
    return bestAddress(pods.items());
  }

  /**
   * Prefers a Ready pod, but takes any that runs. An agent that cannot write its report is not
   * Ready, and still has metrics.
   */
  static Optional<String> bestAddress(List<Pod> pods) {
    return pods.stream()
        .sorted(Comparator.comparing(pod -> !pod.isReady()))
        .flatMap(pod -> pod.address().stream())
        .findFirst();
  }

  @Override
  public void close() {
    pods.close();
  }
}
