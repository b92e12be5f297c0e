package dev.gpumon.node.workloads;

import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** The Node that the agent runs on. */
public final class OwnNode implements AutoCloseable {
  private record Kept(String uid, Map<String, String> labels) {}

  private final String name;
  private final WatchCache<Kept> mirror;
  private volatile Runnable listener = () -> {};

  public OwnNode(KubernetesClient client, String name) {
    this.name = name;
    var source =
        new ResourceQuery<Kept>(
            "node " + name,
            "/api/v1/nodes",
            Fields.of("metadata/uid,labels"),
            node ->
                new Kept(
                    node.at("/metadata/uid").asText(), Kube.texts(node.at("/metadata/labels"))));
    mirror =
        new WatchCache<>(
            client,
            source.where("metadata.name=" + name),
            Duration.ofMinutes(5),
            key -> listener.run());
  }

  public void onChange(Runnable action) {
    listener = action;
  }

  public Optional<String> uid() {
    return mirror.get(name).map(Kept::uid);
  }

  public Map<String, String> labels() {
    return mirror.get(name).map(Kept::labels).orElse(Map.of());
  }

  @Override
  public void close() {
    mirror.close();
  }
}
