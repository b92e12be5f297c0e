package dev.gpumon.controller.observe;

import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.APIResourceList;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Watches a kind for as long as the cluster serves it. Its CRD may come and go at any time. */
final class OptionalKind implements AutoCloseable {
  private final KubernetesClient client;
  private final ResourceDefinitionContext kind;
  private final Supplier<SharedIndexInformer<GenericKubernetesResource>> newInformer;
  private final Runnable onChange;
  private volatile @Nullable SharedIndexInformer<GenericKubernetesResource> informer;

  OptionalKind(
      KubernetesClient client,
      ResourceDefinitionContext kind,
      Supplier<SharedIndexInformer<GenericKubernetesResource>> newInformer,
      Runnable onChange) {
    this.client = client;
    this.kind = kind;
    this.newInformer = newInformer;
    this.onChange = onChange;
  }

  synchronized void discover() {
    APIResourceList served = client.getApiResources(kind.getGroup() + "/" + kind.getVersion());
    boolean present =
        served != null
            && served.getResources().stream()
                .anyMatch(resource -> resource.getName().equals(kind.getPlural()));
    if (present && informer == null) {
      informer = Kube.startWatching(newInformer.get(), kind.getPlural(), onChange);
    } else if (!present && informer != null) {
      close();
      onChange.run();
    }
  }

  /** Whether {@link #list} is the truth: the kind is absent, or has been listed. */
  boolean settled() {
    var current = informer;
    return current == null || current.hasSynced();
  }

  /** Empty while the kind is not served. */
  Optional<List<GenericKubernetesResource>> list() {
    return Optional.ofNullable(informer)
        .filter(SharedIndexInformer::hasSynced)
        .map(current -> current.getStore().list());
  }

  @Override
  public synchronized void close() {
    if (informer != null) {
      informer.close();
      informer = null;
    }
  }
}
