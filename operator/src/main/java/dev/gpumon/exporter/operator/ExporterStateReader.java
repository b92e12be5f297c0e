package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Watches;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the {@link ExporterState} from the cluster. Most of it comes from watches. The
 * ClusterPolicy and our ConfigMaps in its namespace are listed from the server each time: on a
 * stale view we could overwrite another tool's value, or lose a stored phase. Not thread-safe.
 */
public final class ExporterStateReader implements AutoCloseable {
  private static final String SELECTOR = Names.COMPONENT_LABEL + "=" + MetricsConfigMaps.COMPONENT;

  /** A ConfigMap with our label. Any tenant can make one, so its data is not read. */
  private record LabelledMap(LabelledMetadata metadata) {
    /** Returns null unless it is ours. Someone's copy of ours has another field manager. */
    @Nullable ConfigMap nameIfOurs() {
      boolean ours =
          MetricsConfigMaps.isOurs(metadata.name())
              && metadata.managedFields().contains(new FieldManager(Names.OPERATOR));
      if (!ours || metadata.deletionTimestamp() != null) {
        return null;
      }
      return new ConfigMapBuilder()
          .withNewMetadata()
          .withNamespace(metadata.namespace())
          .withName(metadata.name())
          .withResourceVersion(metadata.resourceVersion())
          .endMetadata()
          .build();
    }
  }

  private record LabelledMetadata(
      String namespace,
      String name,
      String resourceVersion,
      @Nullable Instant deletionTimestamp,
      List<FieldManager> managedFields) {}

  private record FieldManager(String manager) {}

  private static final ResourceQuery<ConfigMap> IN_ALL_NAMESPACES =
      ResourceQuery.<LabelledMap, ConfigMap>of(
              "the metrics ConfigMaps",
              ApiPaths.core(null, "configmaps"),
              LabelledMap.class,
              LabelledMap::nameIfOurs)
          .labelled(SELECTOR)
          .atMost(1000);

  private final KubernetesClient client;
  private final Watches watches;
  private final String ourNamespace;
  private final Timings timings;
  private @Nullable ConfigMap lastInUse;
  private @Nullable String lastNamespace;
  private String lastImage = "";

  /** Makes a reader for a command, which has no timings of its own. */
  public ExporterStateReader(KubernetesClient client, String ourNamespace, Runnable onChange) {
    this(client, ourNamespace, Timings.fromSystemProperties(), onChange);
  }

  /** {@code onChange} is called, on another thread, when a watched object changes. */
  public ExporterStateReader(
      KubernetesClient client, String ourNamespace, Timings timings, Runnable onChange) {
    this.client = client;
    this.watches = new Watches(client, timings.watchPeriod(), onChange);
    this.ourNamespace = ourNamespace;
    this.timings = timings;
  }

  /**
   * Reads the whole state, and throws if any of it cannot be read.
   *
   * @param usersCsv the ConfigMap key that the spec names, if any
   * @param retry the value of the resource's retry annotation
   */
  public ExporterState observe(
      KeyRef.@Nullable Resolved usersCsv, AgentScrapes scrapes, String retry, Instant now) {
    ClusterPolicy policy = ClusterPolicy.find(this::listIfServed);
    List<ConfigMap> everywhere = inAllNamespaces();
    String namespace = policy != null ? policy.namespace() : namespaceToCleanUp(everywhere);
    lastNamespace = namespace;
    // With no ClusterPolicy the namespace may be a tenant's, so nothing in it is read whole.
    List<ConfigMap> live =
        policy == null
            ? everywhere.stream().filter(map -> isIn(namespace, map)).toList()
            : withWholeMapsOf(namespace, everywhere);
    List<ConfigMap> remembered = withTheOneInUse(live, policy);
    List<ConfigMap> others = readOthers(usersCsv, policy, remembered);
    ExporterPods exporter = readExporter(policy, namespace);
    lastImage = exporter.container().map(Container::getImage).orElse(lastImage);
    watches.sweep();
    return new ExporterState(
        podHealth(now), policy, exporter, lastImage, live, remembered, others, scrapes, retry);
  }

  /** Reads the state without any ConfigMap. In the mode Observe the operator may not read those. */
  ExporterState observeReadOnly(AgentScrapes scrapes, Instant now) {
    ClusterPolicy policy = ClusterPolicy.find(this::listIfServed);
    ExporterPods exporter = readExporter(policy, policy == null ? null : policy.namespace());
    watches.sweep();
    return new ExporterState(
        podHealth(now),
        policy,
        exporter,
        /* image= */ "",
        /* live= */ List.of(),
        /* remembered= */ List.of(),
        /* others= */ List.of(),
        scrapes,
        /* retry= */ "");
  }

  private PodHealth podHealth(Instant now) {
    return new PodHealth(timings.exporterSoak(), now);
  }

  /** This only finds leftovers. A tenant can make it fail, which must not fail the pass. */
  private List<ConfigMap> inAllNamespaces() {
    try {
      return watches.read(IN_ALL_NAMESPACES);
    } catch (NotKnownException e) {
      return List.of();
    }
  }

  /**
   * The pods of a ClusterPolicy that was just deleted may still mount a ConfigMap of ours, so they
   * must be read before it is deleted. We finish one namespace before we go on to the next.
   */
  private @Nullable String namespaceToCleanUp(List<ConfigMap> leftovers) {
    return leftovers.stream()
        .map(map -> map.getMetadata().getNamespace())
        .min(
            Comparator.comparing((String namespace) -> !namespace.equals(lastNamespace))
                .thenComparing(namespace -> namespace))
        .orElse(null);
  }

  /** Replaces the names in the exporter's namespace with whole, current ConfigMaps. */
  private List<ConfigMap> withWholeMapsOf(@Nullable String namespace, List<ConfigMap> names) {
    List<ConfigMap> maps = new ArrayList<>(names);
    if (namespace != null) {
      maps.removeIf(map -> isIn(namespace, map));
      Watches.whole(ConfigMap.class, namespace).labelled(SELECTOR).list(client).stream()
          .filter(map -> MetricsConfigMaps.isOurs(map.getMetadata().getName()))
          .forEach(maps::add);
    }
    return maps;
  }

  /**
   * The ConfigMap in use stores the value to put back in the ClusterPolicy. So we remember it, and
   * can write it again if someone deletes it.
   */
  private List<ConfigMap> withTheOneInUse(List<ConfigMap> live, @Nullable ClusterPolicy policy) {
    Predicate<ConfigMap> inUse =
        map ->
            policy != null
                && map.getMetadata().getName().equals(policy.configName())
                && isIn(policy.namespace(), map);
    lastInUse =
        Stream.concat(live.stream(), Stream.ofNullable(lastInUse))
            .filter(inUse)
            .findFirst()
            .orElse(null);
    List<ConfigMap> maps = new ArrayList<>(live);
    if (lastInUse != null && live.stream().noneMatch(inUse)) {
      maps.add(lastInUse);
    }
    return maps;
  }

  private List<ConfigMap> readOthers(
      KeyRef.@Nullable Resolved usersCsv, @Nullable ClusterPolicy policy, List<ConfigMap> ours) {
    List<ConfigMap> others = new ArrayList<>();
    if (usersCsv != null) {
      others.addAll(watches.read(Watches.named(ConfigMap.class, ourNamespace, usersCsv.name())));
    }
    if (policy != null && policy.namespace() != null) {
      for (String name : namedNowOrBeforeUs(policy, ours)) {
        others.addAll(watches.read(Watches.named(ConfigMap.class, policy.namespace(), name)));
      }
    }
    return others;
  }

  /** Other people's ConfigMaps that the ClusterPolicy names, or named before we took it over. */
  private static List<String> namedNowOrBeforeUs(ClusterPolicy policy, List<ConfigMap> ours) {
    Stream<String> originals =
        ours.stream()
            .map(map -> map.getMetadata().getAnnotations())
            .flatMap(
                annotations ->
                    Stream.ofNullable(annotations.get(FieldTakeover.ORIGINAL_ANNOTATION)));
    return Stream.concat(Stream.ofNullable(policy.configName()), originals)
        .filter(name -> name.matches("[-.a-z0-9]+") && !MetricsConfigMaps.isOurs(name))
        .distinct()
        .toList();
  }

  private ExporterPods readExporter(@Nullable ClusterPolicy policy, @Nullable String namespace) {
    if (namespace == null) {
      return ExporterPods.NONE;
    }
    Stream<String> possibleNames =
        policy == null
            ? Stream.of(ExporterPod.NAME, ExporterPod.DRA_NAME)
            : Stream.of(policy.exporterName());
    DaemonSet daemonSet =
        possibleNames
            .flatMap(name -> watches.read(Watches.named(DaemonSet.class, namespace, name)).stream())
            .findFirst()
            .orElse(null);
    return new ExporterPods(daemonSet, watches.read(ExporterPod.in(namespace)));
  }

  private static boolean isIn(@Nullable String namespace, ConfigMap map) {
    return map.getMetadata().getNamespace().equals(namespace);
  }

  private <T> List<T> listIfServed(ResourceQuery<T> query) {
    try {
      return query.listIfServed(client);
    } catch (KubernetesClientException e) {
      throw new NotKnownException("cannot read " + query.what() + ": " + Text.cause(e));
    }
  }

  @Override
  public void close() {
    watches.close();
  }
}
