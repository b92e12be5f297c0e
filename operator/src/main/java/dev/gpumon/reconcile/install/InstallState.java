package dev.gpumon.reconcile.install;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Everything that the install part reads.
 *
 * @param id the UID of namespace kube-system
 * @param exporterLabels those of the exporter's pods; empty while it has no DaemonSet
 * @param ours the objects of our namespace that carry our label
 * @param named the Secrets that the spec names
 * @param optional the objects of each optional kind that is served. Of other people's monitors,
 *     only those that may scrape the exporter.
 * @param unknown the optional kinds that cannot be read now, with the cause
 * @param namespaceLabels of our namespace, and those of the monitors
 */
public record InstallState(
    String id,
    @Nullable ClusterPolicy policy,
    Map<String, String> exporterLabels,
    List<HasMetadata> ours,
    List<HasMetadata> named,
    Map<ForeignKind, List<GenericKubernetesResource>> optional,
    Map<ForeignKind, String> unknown,
    Map<String, Map<String, String>> namespaceLabels) {

  /** A Prometheus, which may or may not read our monitors and rules. */
  public record Prometheus(String namespace, String name, PrometheusSpec spec) {}

  /**
   * Someone else's ServiceMonitor or PodMonitor that looks at the exporter's namespace and port.
   */
  public record Monitor(
      String namespace,
      String name,
      Map<String, String> labels,
      @Nullable LabelSelector selector) {}

  /** Throws {@link NotKnownException}. */
  public List<Prometheus> prometheuses() {
    return all(ForeignKind.PROMETHEUS).stream()
        .map(
            each ->
                new Prometheus(
                    each.getMetadata().getNamespace(),
                    each.getMetadata().getName(),
                    Kube.SERIALIZATION.convertValue(
                        each.getAdditionalProperties().getOrDefault("spec", Map.of()),
                        PrometheusSpec.class)))
        .toList();
  }

  /** Throws {@link NotKnownException}. */
  public List<Monitor> monitors(ForeignKind kind) {
    return all(kind).stream()
        .map(
            each ->
                new Monitor(
                    each.getMetadata().getNamespace(),
                    each.getMetadata().getName(),
                    each.getMetadata().getLabels(),
                    Kube.SERIALIZATION.convertValue(
                        each.get("spec", "selector"), LabelSelector.class)))
        .toList();
  }

  /** Returns this state with these Prometheuses in the cluster. */
  public InstallState withPrometheuses(List<Prometheus> prometheuses) {
    Map<ForeignKind, List<GenericKubernetesResource>> objects = new java.util.EnumMap<>(optional);
    objects.put(
        ForeignKind.PROMETHEUS,
        prometheuses.stream()
            .map(
                each ->
                    ForeignKind.PROMETHEUS.object(
                        new io.fabric8.kubernetes.api.model.ObjectMetaBuilder()
                            .withNamespace(each.namespace())
                            .withName(each.name())
                            .build(),
                        Kube.SERIALIZATION.convertValue(
                            each.spec(), com.fasterxml.jackson.databind.JsonNode.class)))
            .toList());
    return new InstallState(
        id, policy, exporterLabels, ours, named, objects, unknown, namespaceLabels);
  }

  /** A cluster with a stock GPU Operator and Prometheus Operator, and nothing of ours. */
  public static InstallState fresh(
      String exporterNamespace, @Nullable String exporterTag, List<HasMetadata> named) {
    return new InstallState(
        "UID-of-kube-system",
        ClusterPolicy.stock(exporterNamespace, exporterTag),
        Map.of(),
        List.of(),
        named,
        Arrays.stream(ForeignKind.values()).collect(toMap(kind -> kind, kind -> List.of())),
        Map.of(),
        Map.of());
  }

  /** Throws {@link NotKnownException}, as does {@link #all}. */
  public boolean serves(ForeignKind kind) {
    if (unknown.containsKey(kind)) {
      throw new NotKnownException(unknown.get(kind));
    }
    return optional.containsKey(kind);
  }

  /** One that does not exist yet would have only its name. */
  public Map<String, String> labelsOf(String namespace) {
    return namespaceLabels.getOrDefault(
        namespace, Map.of("kubernetes.io/metadata.name", namespace));
  }

  public List<GenericKubernetesResource> all(ForeignKind kind) {
    return serves(kind) ? requireNonNull(optional.get(kind)) : List.of();
  }

  public <T extends HasMetadata> Optional<T> named(Class<T> type, String namespace, String name) {
    return find(named, type, namespace, name);
  }

  /** The live object of the same kind and name. */
  public Optional<HasMetadata> live(HasMetadata wanted) {
    return like(wanted, ours);
  }

  public static <T extends HasMetadata> Optional<T> like(HasMetadata wanted, List<T> among) {
    return among.stream().filter(object -> describe(object).equals(describe(wanted))).findFirst();
  }

  public static <T extends HasMetadata> Optional<T> find(
      List<? extends HasMetadata> among, Class<T> type, String namespace, String name) {
    return among.stream()
        .filter(type::isInstance)
        .map(type::cast)
        .filter(
            object ->
                name.equals(object.getMetadata().getName())
                    && namespace.equals(object.getMetadata().getNamespace()))
        .findFirst();
  }

  public static String describe(HasMetadata object) {
    return object.getKind()
        + " "
        + object.getMetadata().getNamespace()
        + "/"
        + object.getMetadata().getName();
  }
}
