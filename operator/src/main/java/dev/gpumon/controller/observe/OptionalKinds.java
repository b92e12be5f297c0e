package dev.gpumon.controller.observe;

import static java.util.Objects.requireNonNull;

import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.APIResourceList;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Informable;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Watches each {@link Kind} for as long as the cluster serves it. */
final class OptionalKinds implements AutoCloseable {
  private final KubernetesClient client;
  private final Function<Kind, Informable<GenericKubernetesResource>> scope;
  private final Runnable onChange;
  private final Map<Kind, SharedIndexInformer<GenericKubernetesResource>> informers =
      new ConcurrentHashMap<>();

  OptionalKinds(
      KubernetesClient client,
      Function<Kind, Informable<GenericKubernetesResource>> scope,
      Runnable onChange) {
    this.client = client;
    this.scope = scope;
    this.onChange = onChange;
  }

  synchronized void discover() {
    Map<String, Optional<APIResourceList>> groups = new HashMap<>();
    for (Kind kind : Kind.values()) {
      boolean served =
          groups
              .computeIfAbsent(
                  kind.apiVersion(),
                  version -> Optional.ofNullable(client.getApiResources(version)))
              .stream()
              .flatMap(list -> list.getResources().stream())
              .anyMatch(resource -> resource.getName().equals(kind.plural()));
      if (served) {
        informers.computeIfAbsent(kind, this::watch);
      } else if (informers.containsKey(kind)) {
        requireNonNull(informers.remove(kind)).close();
        onChange.run();
      }
    }
  }

  private SharedIndexInformer<GenericKubernetesResource> watch(Kind kind) {
    return Kube.startWatching(
        scope
            .apply(kind)
            .withLimit(200L)
            .runnableInformer(0)
            .itemStore(
                Kube.pruned(
                    object -> {
                      object.getMetadata().setManagedFields(null);
                      return object;
                    })),
        kind.plural(),
        onChange);
  }

  /** Whether {@link #list} is the truth: every kind that is served has been listed. */
  boolean settled() {
    return informers.values().stream().allMatch(SharedIndexInformer::hasSynced);
  }

  /** A kind that is not served has no entry. */
  Map<Kind, List<GenericKubernetesResource>> list() {
    Map<Kind, List<GenericKubernetesResource>> served = new EnumMap<>(Kind.class);
    informers.forEach(
        (kind, informer) -> {
          if (informer.hasSynced()) {
            served.put(kind, informer.getStore().list());
          }
        });
    return served;
  }

  @Override
  public synchronized void close() {
    informers.values().forEach(SharedIndexInformer::close);
    informers.clear();
  }
}
