package dev.gpumon.app.operator.install;

import dev.gpumon.api.Names;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.LabelSelector;
import dev.gpumon.reconcile.install.PrometheusSpec;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Describes what the {@link InstallObserver} reads of other projects' kinds and of namespaces.
 * Tenants can create monitors and Prometheuses, so these queries bound what they can make us keep.
 */
final class InstallQueries {
  private static final int MAX_OBJECTS = 200;
  private static final int MAX_CHARACTERS_PER_OBJECT = 8 << 10;

  /** What is kept of a namespace. */
  record Namespace(String name, String uid, Map<String, String> labels) {}

  private record NamespaceJson(Namespace metadata) {}

  private record PrometheusJson(Metadata.Basic metadata, PrometheusSpec spec) {}

  private record MonitorJson(MonitorMetadata metadata, MonitorSpec spec) {}

  private record MonitorMetadata(String namespace, String name, Map<String, String> labels) {}

  private record MonitorSpec(
      @Nullable LabelSelector selector,
      NamespaceSelector namespaceSelector,
      List<Endpoint> endpoints,
      List<Endpoint> podMetricsEndpoints) {}

  private record NamespaceSelector(boolean any, List<String> matchNames) {}

  private record Endpoint(
      @Nullable String port, @Nullable String portNumber, @Nullable String targetPort) {
    /** An endpoint that names no port scrapes them all. */
    boolean reachesExporter(String portName) {
      if (port != null) {
        return port.equals(portName);
      }
      String target = portNumber != null ? portNumber : targetPort;
      return target == null || target.equals("9400") || target.equals("metrics");
    }
  }

  private InstallQueries() {}

  /** Our own objects of a foreign kind, whole, since they are compared with what we want. */
  static ResourceQuery<GenericKubernetesResource> ours(ForeignKind kind, String namespace) {
    return ResourceQuery.of(
            "our " + kind.plural(),
            kind.path(namespace),
            GenericKubernetesResource.class,
            object -> {
              // The items of a list may lack these two.
              object.setApiVersion(kind.apiVersion());
              object.setKind(kind.id());
              object.getMetadata().setManagedFields(new ArrayList<>());
              return object;
            })
        .labelled(Names.COMPONENT_LABEL);
  }

  static ResourceQuery<InstallState.Prometheus> prometheuses() {
    ForeignKind kind = ForeignKind.PROMETHEUS;
    return ResourceQuery.of(
            "the " + kind.plural(),
            kind.path(null),
            PrometheusJson.class,
            json ->
                ifSmall(
                    new InstallState.Prometheus(
                        json.metadata().namespace(), json.metadata().name(), json.spec())))
        .atMost(MAX_OBJECTS);
  }

  /**
   * The monitors that look at the exporter's namespace and port. A planner tries their selectors.
   */
  static ResourceQuery<InstallState.Monitor> exporterMonitors(
      ForeignKind kind, String exporterNamespace) {
    return ResourceQuery.of(
            "the " + kind.plural() + " that look at namespace " + exporterNamespace,
            kind.path(null),
            MonitorJson.class,
            json ->
                looksAt(json, exporterNamespace) && hasExporterPort(json.spec(), kind)
                    ? ifSmall(monitor(json))
                    : null)
        .atMost(MAX_OBJECTS);
  }

  static ResourceQuery<Namespace> namespaces(Set<String> names) {
    return ResourceQuery.of(
        "the namespaces " + String.join(", ", new TreeSet<>(names)),
        ApiPaths.core(null, "namespaces"),
        NamespaceJson.class,
        json ->
            names.contains(json.metadata().name()) ? withoutLargeLabels(json.metadata()) : null);
  }

  private static Namespace withoutLargeLabels(Namespace namespace) {
    return ifSmall(namespace) != null
        ? namespace
        : new Namespace(namespace.name(), namespace.uid(), Map.of());
  }

  private static InstallState.Monitor monitor(MonitorJson json) {
    MonitorMetadata metadata = json.metadata();
    return new InstallState.Monitor(
        metadata.namespace(), metadata.name(), metadata.labels(), json.spec().selector());
  }

  private static boolean looksAt(MonitorJson monitor, String namespace) {
    NamespaceSelector selector = monitor.spec().namespaceSelector();
    if (selector.any()) {
      return true;
    }
    return selector.matchNames().isEmpty()
        ? monitor.metadata().namespace().equals(namespace)
        : selector.matchNames().contains(namespace);
  }

  /** NVIDIA's Service and its pod have different names for the same port. */
  private static boolean hasExporterPort(MonitorSpec spec, ForeignKind kind) {
    return kind == ForeignKind.SERVICE_MONITOR
        ? spec.endpoints().stream().anyMatch(endpoint -> endpoint.reachesExporter("gpu-metrics"))
        : spec.podMetricsEndpoints().stream()
            .anyMatch(endpoint -> endpoint.reachesExporter("metrics"));
  }

  /** A record's text holds all of its content, so its length is a measure of the record's size. */
  private static <T extends Record> @Nullable T ifSmall(T kept) {
    return kept.toString().length() <= MAX_CHARACTERS_PER_OBJECT ? kept : null;
  }
}
