package dev.gpumon.base.kube;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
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
 * A set of {@link WatchCache}s for code that learns only as it runs what it must read. A watch
 * starts when its query is first read, and {@link #sweep} ends it once it is no longer read. Not
 * thread-safe.
 */
public final class Watches implements AutoCloseable {

  private final KubernetesClient client;
  private final Duration period;
  private final Runnable onChange;
  private final Map<String, WatchCache<?>> caches = new ConcurrentHashMap<>();
  private final Set<String> readSinceSweep = new HashSet<>();

  /**
   * Starts no watch yet.
   *
   * @param period how long one watch lasts. Together with the time between two reconciles, it
   *     decides how soon the status reports a dead watch, which must be within a minute.
   */
  public Watches(KubernetesClient client, Duration period, Runnable onChange) {
    this.client = client;
    this.period = period;
    this.onChange = onChange;
  }

  /** Returns the current items. It throws {@link NotKnownException} if the cache is stale. */
  public <T> List<T> read(ResourceQuery<T> query) {
    return readIfServed(query).orElse(List.of());
  }

  /** Like {@link #read}, but returns empty if the cluster has no such kind. */
  public <T> Optional<List<T>> readIfServed(ResourceQuery<T> query) {
    WatchCache<T> cache = cacheOf(query);
    cache.awaitAnswer(period);
    List<T> items = cache.items();
    String error = cache.problem();
    if (error != null) {
      throw new NotKnownException(error);
    }
    return cache.served() ? Optional.of(items) : Optional.empty();
  }

  @SuppressWarnings("unchecked") // A query's name and path determine its type.
  private <T> WatchCache<T> cacheOf(ResourceQuery<T> query) {
    String key = query.what() + query.path();
    readSinceSweep.add(key);
    return (WatchCache<T>)
        caches.computeIfAbsent(
            key, unused -> new WatchCache<>(client, query, period, item -> onChange.run()));
  }

  /** Ends the watches that were not read since the last call. */
  public void sweep() {
    for (String key : Set.copyOf(caches.keySet())) {
      if (!readSinceSweep.contains(key)) {
        requireNonNull(caches.remove(key)).close();
      }
    }
    readSinceSweep.clear();
  }

  /**
   * A query that keeps whole objects, so use it only for a namespace where tenants cannot write. An
   * object that does not bind fails the query: the operator must not take it for absent.
   */
  public static <T extends HasMetadata> ResourceQuery<T> whole(Class<T> type, String namespace) {
    return ResourceQuery.of(
            "the " + type.getSimpleName() + "s of namespace " + namespace,
            ApiPaths.of(type, namespace),
            JsonNode.class,
            object -> bind(object, type))
        .ifUnreadable(
            object -> {
              throw new IllegalStateException(object.error());
            });
  }

  /** Like {@link #whole}, for the one object of this name. */
  public static <T extends HasMetadata> ResourceQuery<T> named(
      Class<T> type, String namespace, String name) {
    return whole(type, namespace).where("metadata.name=" + name);
  }

  /**
   * Removes the managed fields from the tree, since they are large and change often, and binds it.
   */
  public static <T extends HasMetadata> T bind(JsonNode object, Class<T> type) {
    object.withObjectProperty("metadata").remove("managedFields");
    return Kube.SERIALIZATION.convertValue(object, type);
  }

  @Override
  public void close() {
    caches.values().forEach(WatchCache::close);
  }
}
