package dev.gpumon.node.workloads;

import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** Watches the Node that the agent runs on, for its UID, its labels and its cordon. */
public final class OwnNode implements AutoCloseable {
  private record NodeJson(Meta metadata, Spec spec) {}

  private record Spec(boolean unschedulable) {}

  private record Meta(String uid, Map<String, String> labels) {}

  private final String name;
  private final WatchCache<NodeJson> cache;
  private volatile Runnable listener = () -> {};

  public OwnNode(KubernetesClient client, String name) {
    this.name = name;
    ResourceQuery<NodeJson> query =
        ResourceQuery.of("node " + name, ApiPaths.core(null, "nodes"), NodeJson.class)
            .where("metadata.name=" + name);
    cache = new WatchCache<>(client, query, Duration.ofMinutes(5), key -> listener.run());
  }

  public void onChange(Runnable action) {
    listener = action;
  }

  public Optional<String> uid() {
    return cache.get(name).map(node -> node.metadata().uid());
  }

  public Map<String, String> labels() {
    return cache.get(name).map(node -> node.metadata().labels()).orElse(Map.of());
  }

  public boolean cordoned() {
    return cache.get(name).filter(node -> node.spec().unschedulable()).isPresent();
  }

  @Override
  public void close() {
    cache.close();
  }
}
