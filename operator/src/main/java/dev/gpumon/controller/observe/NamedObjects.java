package dev.gpumon.controller.observe;

import static java.util.Objects.requireNonNull;

import dev.gpumon.support.Kube;
import dev.gpumon.support.Threads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Watches single objects that are not ours, for as long as a reconcile asks for them. */
final class NamedObjects<T extends HasMetadata> implements AutoCloseable {
  private final KubernetesClient client;
  private final Class<T> type;
  private final Runnable onChange;
  private final Map<String, SharedIndexInformer<T>> informers = new HashMap<>();

  NamedObjects(KubernetesClient client, Class<T> type, Runnable onChange) {
    this.client = client;
    this.type = type;
    this.onChange = onChange;
  }

  /** Those that exist of these, each given as namespace/name. */
  synchronized List<T> read(Set<String> keys) {
    List.copyOf(informers.keySet()).stream()
        .filter(key -> !keys.contains(key))
        .forEach(key -> requireNonNull(informers.remove(key)).close());
    keys.forEach(key -> informers.computeIfAbsent(key, this::watch));
    if (!Threads.await(
        Duration.ofSeconds(10),
        () -> informers.values().stream().allMatch(SharedIndexInformer::hasSynced))) {
      throw new KubernetesClientException("cannot read the " + type.getSimpleName() + "s " + keys);
    }
    return informers.values().stream()
        .flatMap(informer -> informer.getStore().list().stream())
        .toList();
  }

  private SharedIndexInformer<T> watch(String key) {
    int slash = key.indexOf('/');
    return Kube.startWatching(
        client
            .resources(type)
            .inNamespace(key.substring(0, slash))
            .withField("metadata.name", key.substring(slash + 1))
            .runnableInformer(0),
        key,
        onChange);
  }

  @Override
  public synchronized void close() {
    informers.values().forEach(SharedIndexInformer::close);
    informers.clear();
  }
}
