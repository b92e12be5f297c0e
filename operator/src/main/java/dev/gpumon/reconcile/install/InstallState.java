package dev.gpumon.reconcile.install;

import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.reconcile.ClusterPolicy;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Everything that the install part has read from the cluster. The features' planners work from it,
 * in the operator and in the commands {@code plan} and {@code render}.
 *
 * @param id identifies the cluster: the UID of the namespace kube-system
 * @param exporterLabels those of the exporter's pods; empty while it has no DaemonSet
 * @param ours the objects of our namespace that carry our label
 * @param named the Secrets that the spec names
 * @param namespaceLabels of our namespace, and of those of the monitors
 */
public record InstallState(
    String id,
    @Nullable ClusterPolicy policy,
    Map<String, String> exporterLabels,
    List<HasMetadata> ours,
    List<HasMetadata> named,
    Foreign foreign,
    Map<String, Map<String, String>> namespaceLabels) {

  /**
   * What is known of the kinds that a cluster may lack.
   *
   * @param served the kinds that the cluster has
   * @param unknown the kinds that cannot be read now, each with the cause
   */
  public record Foreign(
      Set<ForeignKind> served,
      Map<ForeignKind, String> unknown,
      List<Prometheus> prometheuses,
      Map<ForeignKind, List<Monitor>> monitors) {}

  /** A Prometheus, which may or may not read our monitors and rules. */
  public record Prometheus(String namespace, String name, PrometheusSpec spec) {}

  /** A ServiceMonitor or PodMonitor that looks at the exporter's namespace and port. */
  public record Monitor(
      String namespace,
      String name,
      Map<String, String> labels,
      @Nullable LabelSelector selector) {}

  /** Returns a cluster with a stock GPU Operator and Prometheus Operator, and nothing of ours. */
  public static InstallState fresh(
      String exporterNamespace, @Nullable String exporterTag, List<HasMetadata> named) {
    return new InstallState(
        "UID-of-kube-system",
        ClusterPolicy.stock(exporterNamespace, exporterTag),
        /* exporterLabels= */ Map.of(),
        /* ours= */ List.of(),
        named,
        new Foreign(EnumSet.allOf(ForeignKind.class), Map.of(), List.of(), Map.of()),
        /* namespaceLabels= */ Map.of());
  }

  /** Returns this state with these Prometheuses in the cluster. */
  public InstallState withPrometheuses(List<Prometheus> prometheuses) {
    var changed =
        new Foreign(foreign.served(), foreign.unknown(), prometheuses, foreign.monitors());
    return new InstallState(id, policy, exporterLabels, ours, named, changed, namespaceLabels);
  }

  /** Whether the cluster has this kind. Throws {@link NotKnownException} if it cannot be read. */
  public boolean serves(ForeignKind kind) {
    if (unknown().containsKey(kind)) {
      throw new NotKnownException(unknown().get(kind));
    }
    return foreign.served().contains(kind);
  }

  /** Returns the kinds that cannot be read now, each with the cause. */
  public Map<ForeignKind, String> unknown() {
    return foreign.unknown();
  }

  /** Throws like {@link #serves}. */
  public List<Prometheus> prometheuses() {
    return serves(ForeignKind.PROMETHEUS) ? foreign.prometheuses() : List.of();
  }

  /** Throws like {@link #serves}. */
  public List<Monitor> monitors(ForeignKind kind) {
    return serves(kind) ? foreign.monitors().getOrDefault(kind, List.of()) : List.of();
  }

  /** A namespace that does not exist yet gets only the label that Kubernetes would give it. */
  public Map<String, String> labelsOf(String namespace) {
    return namespaceLabels.getOrDefault(
        namespace, Map.of("kubernetes.io/metadata.name", namespace));
  }

  /** Finds one of the objects that the spec names. */
  public <T extends HasMetadata> Optional<T> named(Class<T> type, String namespace, String name) {
    return find(named, type, namespace, name);
  }

  /** Finds the live object of ours with the same kind and name. */
  public Optional<HasMetadata> live(HasMetadata wanted) {
    return like(wanted, ours);
  }

  /** Finds the object with the same kind, namespace and name. */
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

  /** Returns a text such as "DaemonSet gpumon/gpumon-agent". */
  public static String describe(HasMetadata object) {
    return object.getKind()
        + " "
        + object.getMetadata().getNamespace()
        + "/"
        + object.getMetadata().getName();
  }
}
