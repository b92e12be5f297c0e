package dev.gpumon.support;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.BasicItemStore;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** How every command talks to the API server. */
public final class Kube {
  public static final KubernetesSerialization SERIALIZATION = serialization(Map.of());

  private static final String KEPT = "kept";

  private Kube() {}

  /**
   * Skips the named fields, and ignores unknown ones, so that a CRD newer than this program cannot
   * stop a watch.
   */
  public static KubernetesSerialization serialization(Map<Class<?>, Set<String>> skipped) {
    ObjectMapper mapper =
        new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    skipped.forEach(
        (type, fields) ->
            mapper
                .configOverride(type)
                .setIgnorals(JsonIgnoreProperties.Value.forIgnoredProperties(fields)));
    var serialization = new KubernetesSerialization(mapper, false);
    // A watch learns that it has expired from a Status; without this it would retry for ever.
    serialization.registerKubernetesResource("v1", "Status", Status.class);
    return serialization;
  }

  /** A client from the kubeconfig or the pod's service account. It gives up soon: callers retry. */
  public static KubernetesClient connect(@Nullable String context) {
    return connect(context, SERIALIZATION);
  }

  public static KubernetesClient connect(
      @Nullable String context, KubernetesSerialization serialization) {
    Config config = Config.autoConfigure(context);
    if (context != null
        && (config.getCurrentContext() == null
            || !context.equals(config.getCurrentContext().getName()))) {
      throw new BadInputException("the kubeconfig has no context named " + context);
    }
    if (config.getCurrentContext() == null && System.getenv("KUBERNETES_SERVICE_HOST") == null) {
      throw new BadInputException("no cluster is configured: set KUBECONFIG, or run this in a pod");
    }
    config.setRequestRetryBackoffLimit(2);
    return new KubernetesClientBuilder()
        .withConfig(config)
        .withKubernetesSerialization(serialization)
        .build();
  }

  /** Server-side apply under a field manager. */
  public static PatchContext apply(String manager, boolean force) {
    return new PatchContext.Builder()
        .withPatchType(PatchType.SERVER_SIDE_APPLY)
        .withFieldManager(manager)
        .withForce(force)
        .build();
  }

  /**
   * An informer cache that keeps only what {@code prune} returns. Never write such an object back.
   */
  public static <T extends HasMetadata> ItemStore<T> pruned(UnaryOperator<T> prune) {
    return new BasicItemStore<>(Cache::metaNamespaceKeyFunc) {
      @Override
      public T put(String key, T object) {
        return super.put(key, prune.apply(object));
      }
    };
  }

  /**
   * A cache of what {@code keep} makes of each object. An informer can only store objects, so that
   * rides on a bare one.
   */
  public static <T extends HasMetadata> ItemStore<T> reduced(
      Supplier<T> bare, Function<T, Object> keep) {
    return pruned(
        object -> {
          T shell = bare.get();
          shell.setMetadata(identity(object).withLabels(null).build());
          shell.getMetadata().setAdditionalProperty(KEPT, keep.apply(object));
          return shell;
        });
  }

  /** What a {@link #reduced} cache holds. */
  public static <R> Stream<R> kept(
      SharedIndexInformer<? extends HasMetadata> informer, Class<R> type) {
    return informer.getStore().list().stream()
        .map(shell -> type.cast(shell.getMetadata().getAdditionalProperties().get(KEPT)));
  }

  /** Starts an informer that keeps trying, also while the API server is down at the start. */
  public static <T extends HasMetadata> SharedIndexInformer<T> startWatching(
      SharedIndexInformer<T> informer, String what, Runnable onChange) {
    informer.exceptionHandler(
        (started, failure) -> {
          LoggerFactory.getLogger(Kube.class)
              .warn("cannot watch {}: {}", what, Text.cause(failure));
          return true;
        });
    informer.addEventHandler(
        new ResourceEventHandler<T>() {
          @Override
          public void onAdd(T object) {
            onChange.run();
          }

          @Override
          public void onUpdate(T before, T after) {
            onChange.run();
          }

          @Override
          public void onDelete(T object, boolean missed) {
            onChange.run();
          }

          @Override
          public void onNothing() {
            onChange.run();
          }
        });
    var unused = informer.start();
    return informer;
  }

  /** What names an object, and its labels. */
  public static ObjectMetaBuilder identity(HasMetadata object) {
    ObjectMeta meta = object.getMetadata();
    return new ObjectMetaBuilder()
        .withName(meta.getName())
        .withNamespace(meta.getNamespace())
        .withUid(meta.getUid())
        .withResourceVersion(meta.getResourceVersion())
        .withLabels(meta.getLabels());
  }

  public static Node labelsOnly(Node node) {
    var pruned = new Node();
    pruned.setMetadata(identity(node).build());
    return pruned;
  }

  public static OwnerReference ownerReference(HasMetadata owner) {
    return new OwnerReferenceBuilder()
        .withApiVersion(owner.getApiVersion())
        .withKind(owner.getKind())
        .withName(owner.getMetadata().getName())
        .withUid(owner.getMetadata().getUid())
        .build();
  }

  /** Whether the pod is Ready and not on its way out. */
  public static boolean isReady(Pod pod) {
    return pod.getMetadata().getDeletionTimestamp() == null
        && pod.getStatus() != null
        && pod.getStatus().getConditions().stream()
            .anyMatch(
                condition ->
                    "Ready".equals(condition.getType()) && "True".equals(condition.getStatus()));
  }

  /** A time as Kubernetes writes it. */
  public static String timestamp(Instant time) {
    return time.truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
