package dev.gpumon.controller.observe;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the ClusterPolicy and our metrics ConfigMaps from the server and not from a cache: we must
 * never write to the one, or drop what the others record, on an old view. For one thread.
 */
final class StackReader {
  private final KubernetesClient client;
  private @Nullable ConfigMap lastInUse;

  StackReader(KubernetesClient client) {
    this.client = client;
  }

  @Nullable ClusterPolicy policy() {
    return active(Kind.CLUSTER_POLICY).or(() -> active(Kind.GPU_CLUSTER)).orElse(null);
  }

  /** Those outside the ClusterPolicy's namespace can only be left over, so the cache will do. */
  List<ConfigMap> withLiveMetricsMaps(List<ConfigMap> cached, @Nullable ClusterPolicy policy) {
    if (policy == null || policy.namespace() == null) {
      return cached;
    }
    List<ConfigMap> maps = new ArrayList<>(cached);
    maps.removeIf(
        map ->
            Stack.isOurs(map.getMetadata().getName())
                && map.getMetadata().getNamespace().equals(policy.namespace()));
    client
        .configMaps()
        .inNamespace(policy.namespace())
        .withLabel(Names.COMPONENT_LABEL, Stack.COMPONENT)
        .list()
        .getItems()
        .stream()
        .filter(map -> Stack.isOurs(map.getMetadata().getName()))
        .forEach(maps::add);
    return maps;
  }

  /** The one in use holds the way back, so it is remembered in case someone deletes it. */
  List<ConfigMap> metricsMaps(List<ConfigMap> live, @Nullable ClusterPolicy policy) {
    List<ConfigMap> maps = new ArrayList<>(live);
    maps.removeIf(map -> !Stack.isOurs(map.getMetadata().getName()));
    Predicate<ConfigMap> inUse =
        map ->
            policy != null
                && map.getMetadata().getName().equals(policy.configName())
                && map.getMetadata().getNamespace().equals(policy.namespace());
    lastInUse =
        Stream.concat(maps.stream(), Stream.ofNullable(lastInUse))
            .filter(inUse)
            .findFirst()
            .orElse(null);
    if (lastInUse != null && maps.stream().noneMatch(inUse)) {
      maps.add(lastInUse);
    }
    return maps;
  }

  /**
   * Someone else's ConfigMaps that the ClusterPolicy names, or did before us, as namespace/name.
   */
  static Stream<String> theirMaps(Stack stack) {
    ClusterPolicy policy = stack.policy();
    return policy == null || policy.namespace() == null
        ? Stream.empty()
        : Stream.concat(
                Stream.ofNullable(policy.configName()),
                stack.metricsMaps().stream()
                    .flatMap(
                        map ->
                            Stream.ofNullable(
                                map.getMetadata().getAnnotations().get(Stack.ORIGINAL))))
            .filter(name -> name.matches("[-.a-z0-9]+") && !Stack.isOurs(name))
            .map(name -> policy.namespace() + "/" + name);
  }

  private Optional<ClusterPolicy> active(Kind kind) {
    return Optional.ofNullable(client.raw("/apis/" + kind.apiVersion() + "/" + kind.plural()))
        .flatMap(
            body ->
                ClusterPolicy.active(
                    kind,
                    Kube.SERIALIZATION
                        .unmarshal(body, JsonNode.class)
                        .path("items")
                        .valueStream()
                        .toList()));
  }
}
