package dev.gpumon.node.workloads;

import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.WatchCache;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** Watches the Node that the agent runs on, for its UID and its labels. */
public final class OwnNode implements AutoCloseable {
  private record NodeJson(Meta metadata) {}

  private record Meta(String uid, Map<String, String> labels) {}

  private final String name;
  private final WatchCache<Meta> cache;
  private volatile Runnable listener = () -> {};

  public OwnNode(KubernetesClient client, String name) {
    this.name = name;
    ResourceQuery<Meta> query =
        ResourceQuery.of(
                "node " + name, ApiPaths.core(null, "nodes"), NodeJson.class, NodeJson::metadata)
            .where("metadata.name=" + name);
    cache = new WatchCache<>(client, query, Duration.ofMinutes(5), key -> listener.run());
  }

  public void onChange(Runnable action) {
    listener = action;
  }

  public Optional<String> uid() {
    return cache.get(name).map(Meta::uid);
  }

  public Map<String, String> labels() {
    return cache.get(name).map(Meta::labels).orElse(Map.of());
  }

  @Override
  public void close() {
    cache.close();
  }
}
