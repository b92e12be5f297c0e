package dev.gpumon.exporter.operator;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Watches;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.api.model.ConfigMap;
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
 * All of the exporter part's reads. The ClusterPolicy and our metrics ConfigMaps come from the
 * server and not from a watch: we must never write to the one, or drop what the others record, on
 * an old view. For one thread.
 */
public final class ExporterStateReader implements AutoCloseable {
  private static final String LABEL = Names.COMPONENT_LABEL + "=" + ExporterState.COMPONENT;

  /**
   * Only their names, since anyone can give a ConfigMap our label. Someone's copy of one has
   * another manager.
   */
  private static final ResourceQuery<ConfigMap> EVERYWHERE =
      new ResourceQuery<ConfigMap>(
              "the metrics ConfigMaps",
              Kube.path(null, "configmaps"),
              Fields.of("metadata/deletionTimestamp", "metadata/managedFields/manager"),
              map ->
                  ExporterState.isOurs(map.at("/metadata/name").asText())
                          && !map.at("/metadata/deletionTimestamp").isTextual()
                          && map.findValuesAsText("manager").contains(Names.OPERATOR)
                      ? Watches.bind(map, ConfigMap.class)
                      : null,
              1000)
          .labelled(LABEL);

  private final KubernetesClient client;
  private final Watches watches;
  private final String ourNamespace;
  private final Timings timings;
  private @Nullable ConfigMap lastInUse;
  private @Nullable String lastHome;
  private String lastImage = "";

  public ExporterStateReader(KubernetesClient client, String ourNamespace, Runnable onChange) {
    this(client, ourNamespace, Timings.fromSystemProperties(), onChange);
  }

  public ExporterStateReader(
      KubernetesClient client, String ourNamespace, Timings timings, Runnable onChange) {
    this.timings = timings;
    this.client = client;
    this.watches = new Watches(client, onChange);
    this.ourNamespace = ourNamespace;
  }

  /** Throws if any of it cannot be read. */
  public ExporterState observe(
      KeyRef.@Nullable Resolved usersCsv, AgentScrapes witnesses, String retry, Instant now) {
    ClusterPolicy policy = ClusterPolicy.find(this::listIfServed);
    List<ConfigMap> live = new ArrayList<>(everywhere());
    String home = policy != null ? policy.namespace() : homeOfLeftovers(live);
    lastHome = home;
    live.removeIf(map -> policy == null || map.getMetadata().getNamespace().equals(home));
    if (home != null) {
      // With no ClusterPolicy the namespace may be a tenant's, so nothing of it is read whole.
      live.addAll(
          policy == null
              ? everywhere().stream()
                  .filter(map -> map.getMetadata().getNamespace().equals(home))
                  .toList()
              : Watches.whole(ConfigMap.class, home).labelled(LABEL).list(client).stream()
                  .filter(map -> ExporterState.isOurs(map.getMetadata().getName()))
                  .toList());
    }
    List<ConfigMap> maps = withTheOneInUse(live, policy);
    List<ConfigMap> named = new ArrayList<>();
    if (usersCsv != null) {
      named.addAll(watches.read(Watches.named(ConfigMap.class, ourNamespace, usersCsv.name())));
    }
    if (policy != null && home != null) {
      theirMaps(policy, maps)
          .forEach(name -> named.addAll(watches.read(Watches.named(ConfigMap.class, home, name))));
    }
    ExporterPods exporter = home == null ? ExporterPods.NONE : exporter(policy, home);
    lastImage = exporter.container().map(Container::getImage).orElse(lastImage);
    var stack =
        new ExporterState(
            new PodHealth(timings.exporterSoak(), now),
            policy,
            exporter,
            lastImage,
            live,
            maps,
            named,
            witnesses,
            retry);
    watches.sweep();
    return stack;
  }

  /** The same without any ConfigMap, which an operator that only observes may not read. */
  public ExporterState glance(AgentScrapes witnesses, Instant now) {
    ClusterPolicy policy = ClusterPolicy.find(this::listIfServed);
    String home = policy == null ? null : policy.namespace();
    var stack =
        new ExporterState(
            new PodHealth(timings.exporterSoak(), now),
            policy,
            home == null ? ExporterPods.NONE : exporter(policy, home),
            "",
            List.of(),
            List.of(),
            List.of(),
            witnesses,
            "");
    watches.sweep();
    return stack;
  }

  /** Leftovers are not worth a failure, which a tenant could bring about. */
  private List<ConfigMap> everywhere() {
    try {
      return watches.read(EVERYWHERE);
    } catch (NotKnownException e) {
      return List.of();
    }
  }

  /**
   * Pods of a ClusterPolicy that was just deleted may still mount a ConfigMap of ours. One
   * namespace is cleared at a time.
   */
  private @Nullable String homeOfLeftovers(List<ConfigMap> leftovers) {
    return leftovers.stream()
        .map(map -> map.getMetadata().getNamespace())
        .min(
            Comparator.comparing((String namespace) -> !namespace.equals(lastHome))
                .thenComparing(namespace -> namespace))
        .orElse(null);
  }

  private ExporterPods exporter(@Nullable ClusterPolicy policy, String home) {
    return new ExporterPods(
        (policy == null
                ? Stream.of(ExporterPod.NAME, ExporterPod.DRA_NAME)
                : Stream.of(policy.exporterName()))
            .flatMap(name -> watches.read(Watches.named(DaemonSet.class, home, name)).stream())
            .findFirst()
            .orElse(null),
        watches.read(ExporterPod.in(home)));
  }

  /** The one in use holds the way back, so it is remembered in case someone deletes it. */
  private List<ConfigMap> withTheOneInUse(List<ConfigMap> live, @Nullable ClusterPolicy policy) {
    List<ConfigMap> maps = new ArrayList<>(live);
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

  /** Someone else's ConfigMaps that the ClusterPolicy names, or did before us. */
  private static Stream<String> theirMaps(ClusterPolicy policy, List<ConfigMap> ours) {
    return Stream.concat(
            Stream.ofNullable(policy.configName()),
            ours.stream()
                .flatMap(
                    map ->
                        Stream.ofNullable(
                            map.getMetadata().getAnnotations().get(ExporterState.ORIGINAL))))
        .filter(name -> name.matches("[-.a-z0-9]+") && !ExporterState.isOurs(name))
        .distinct();
  }

  private List<JsonNode> listIfServed(ResourceQuery<JsonNode> source) {
    try {
      return source.listIfServed(client);
    } catch (KubernetesClientException e) {
      throw new NotKnownException("cannot read " + source.what() + ": " + Text.cause(e));
    }
  }

  @Override
  public void close() {
    watches.close();
  }
}
