package dev.gpumon.base.kube;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Timings;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One observer's watches. Each starts when it is first read, and lasts for as long as it is read.
 * For one thread.
 */
public final class Watches implements AutoCloseable {
  /** How long the API server keeps one of the operator's watches open. */
  public static final Duration PERIOD = Timings.fromSystemProperties().watchPeriod();

  private final KubernetesClient client;
  private final Runnable onChange;
  private final Map<String, WatchCache<?>> mirrors = new ConcurrentHashMap<>();
  private final Set<String> used = new HashSet<>();

  public Watches(KubernetesClient client, Runnable onChange) {
    this.client = client;
    this.onChange = onChange;
  }

  /** Throws {@link NotKnownException}, and never gives an old view. */
  public <T> List<T> read(ResourceQuery<T> source) {
    return readIfServed(source).orElse(List.of());
  }

  /** Empty where the cluster has no such kind. */
  @SuppressWarnings("unchecked")
  public // A source's name and path settle its type.
  <T> Optional<List<T>> readIfServed(ResourceQuery<T> source) {
    String key = source.what() + source.path();
    used.add(key);
    var mirror =
        (WatchCache<T>)
            mirrors.computeIfAbsent(
                key, unused -> new WatchCache<>(client, source, PERIOD, item -> onChange.run()));
    mirror.awaitAnswer(PERIOD);
    List<T> items = mirror.items();
    String problem = mirror.problem();
    if (problem != null) {
      throw new NotKnownException(problem);
    }
    return mirror.served() ? Optional.of(items) : Optional.empty();
  }

  /** Ends the watches that were not read since the last call. */
  public void sweep() {
    Set.copyOf(mirrors.keySet()).stream()
        .filter(key -> !used.contains(key))
        .forEach(key -> requireNonNull(mirrors.remove(key)).close());
    used.clear();
  }

  /** Whole objects, so only for a place where tenants cannot write. */
  public static <T extends HasMetadata> ResourceQuery<T> whole(Class<T> type, String namespace) {
    String root = HasMetadata.getGroup(type).isEmpty() ? "/api/" : "/apis/";
    return new ResourceQuery<>(
        "the " + type.getSimpleName() + "s of namespace " + namespace,
        root
            + HasMetadata.getApiVersion(type)
            + "/namespaces/"
            + namespace
            + "/"
            + HasMetadata.getPlural(type),
        Fields.ALL,
        object -> bind(object, type));
  }

  public static <T extends HasMetadata> ResourceQuery<T> named(
      Class<T> type, String namespace, String name) {
    return whole(type, namespace).where("metadata.name=" + name);
  }

  public static <T extends HasMetadata> T bind(JsonNode object, Class<T> type) {
    object.withObjectProperty("metadata").remove("managedFields");
    return Kube.SERIALIZATION.convertValue(object, type);
  }

  @Override
  public void close() {
    mirrors.values().forEach(WatchCache::close);
  }
}
