package dev.gpumon.app.operator.install;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.Watches;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes all of the install part's reads, from watches that it starts as they are needed. The
 * command {@code plan} uses it too. Not thread-safe.
 */
public final class InstallObserver implements AutoCloseable {
  private static final List<ForeignKind> KINDS_THAT_WE_WRITE =
      List.of(ForeignKind.POD_MONITOR, ForeignKind.PROMETHEUS_RULE, ForeignKind.GRAFANA_DASHBOARD);

  /** The UID of this namespace identifies the cluster. */
  private static final String KUBE_SYSTEM = "kube-system";

  private final Watches watches;
  private final String namespace;

  public InstallObserver(
      KubernetesClient client, String namespace, Timings timings, Runnable onChange) {
    this.watches = new Watches(client, timings.watchPeriod(), onChange);
    this.namespace = namespace;
  }

  /** Throws {@link NotKnownException}, unless all that cannot be read is an optional kind. */
  public InstallState observe(List<KeyRef.Resolved> secrets) {
    ClusterPolicy policy = ClusterPolicy.find(watches::read);
    var optional = new OptionalKinds();
    List<HasMetadata> ours = ours(optional);
    List<InstallState.Prometheus> prometheuses =
        optional.read(ForeignKind.PROMETHEUS, InstallQueries.prometheuses());
    Map<ForeignKind, List<InstallState.Monitor>> monitors = exporterMonitors(policy, optional);
    Map<String, InstallQueries.Namespace> namespaces = namespaces(monitors);
    var state =
        new InstallState(
            Optional.ofNullable(namespaces.get(KUBE_SYSTEM))
                .map(InstallQueries.Namespace::uid)
                .orElse(""),
            policy,
            exporterLabels(policy),
            ours,
            secrets(secrets),
            new InstallState.Foreign(optional.served, optional.unknown, prometheuses, monitors),
            namespaces.values().stream()
                .collect(toMap(InstallQueries.Namespace::name, InstallQueries.Namespace::labels)));
    watches.sweep();
    return state;
  }

  private List<HasMetadata> ours(OptionalKinds optional) {
    List<HasMetadata> ours = new ArrayList<>();
    Stream.of(ConfigMap.class, DaemonSet.class, Deployment.class)
        .forEach(
            type ->
                ours.addAll(
                    watches.read(Watches.whole(type, namespace).labelled(Names.COMPONENT_LABEL))));
    for (ForeignKind kind : KINDS_THAT_WE_WRITE) {
      ours.addAll(optional.read(kind, InstallQueries.ours(kind, namespace)));
    }
    return ours;
  }

  private Map<ForeignKind, List<InstallState.Monitor>> exporterMonitors(
      @Nullable ClusterPolicy policy, OptionalKinds optional) {
    Map<ForeignKind, List<InstallState.Monitor>> monitors = new EnumMap<>(ForeignKind.class);
    String exporterNamespace = policy == null ? null : policy.namespace();
    if (exporterNamespace != null) {
      for (ForeignKind kind : List.of(ForeignKind.SERVICE_MONITOR, ForeignKind.POD_MONITOR)) {
        // Tenants can make this read fail, and that must not stop our own PodMonitors. So a failure
        // counts against ServiceMonitor, of which we have none, and leaves open only the question
        // of who scrapes the exporter.
        var query = InstallQueries.exporterMonitors(kind, exporterNamespace);
        monitors.put(kind, optional.read(kind, query, ForeignKind.SERVICE_MONITOR));
      }
    }
    return monitors;
  }

  private Map<String, InstallQueries.Namespace> namespaces(
      Map<ForeignKind, List<InstallState.Monitor>> monitors) {
    Set<String> names = new HashSet<>();
    names.add(KUBE_SYSTEM);
    names.add(namespace);
    monitors.values().stream()
        .flatMap(List::stream)
        .forEach(monitor -> names.add(monitor.namespace()));
    return watches.read(InstallQueries.namespaces(names)).stream()
        .collect(toMap(InstallQueries.Namespace::name, each -> each));
  }

  private Map<String, String> exporterLabels(@Nullable ClusterPolicy policy) {
    if (policy == null || policy.namespace() == null) {
      return Map.of();
    }
    return watches
        .read(Watches.named(DaemonSet.class, policy.namespace(), policy.exporterName()))
        .stream()
        .findFirst()
        .map(daemonSet -> daemonSet.getSpec().getTemplate().getMetadata().getLabels())
        .orElse(Map.of());
  }

  private List<HasMetadata> secrets(List<KeyRef.Resolved> refs) {
    return refs.stream()
        .map(KeyRef.Resolved::name)
        .distinct()
        .<HasMetadata>flatMap(
            name -> watches.read(Watches.named(Secret.class, namespace, name)).stream())
        .toList();
  }

  @Override
  public void close() {
    watches.close();
  }

  /** Reads kinds that a cluster may lack, and notes which are served and which cannot be read. */
  private final class OptionalKinds {
    final Set<ForeignKind> served = EnumSet.noneOf(ForeignKind.class);
    final Map<ForeignKind, String> unknown = new EnumMap<>(ForeignKind.class);

    <T> List<T> read(ForeignKind kind, ResourceQuery<T> query) {
      return read(kind, query, kind);
    }

    <T> List<T> read(ForeignKind kind, ResourceQuery<T> query, ForeignKind unknownOnFailure) {
      try {
        Optional<List<T>> objects = watches.readIfServed(query);
        objects.ifPresent(unused -> served.add(kind));
        return objects.orElse(List.of());
      } catch (NotKnownException e) {
        unknown.put(unknownOnFailure, String.valueOf(e.getMessage()));
        return List.of();
      }
    }
  }
}
