package dev.gpumon.observability.operator;

import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.LabelSelector;
import dev.gpumon.reconcile.install.PrometheusSpec;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One Prometheus resource of the cluster. It answers, by the Prometheus Operator's rules, which
 * monitors and rules this Prometheus reads.
 *
 * @param cluster gives the labels of namespaces
 */
record PrometheusServer(String namespace, String name, PrometheusSpec spec, InstallState cluster) {
  /** Returns all of them, sorted by namespace and name. */
  static List<PrometheusServer> all(InstallState cluster) {
    return cluster.prometheuses().stream()
        .map(each -> new PrometheusServer(each.namespace(), each.name(), each.spec(), cluster))
        .sorted(
            Comparator.comparing(PrometheusServer::namespace).thenComparing(PrometheusServer::name))
        .toList();
  }

  String qualifiedName() {
    return namespace + "/" + name;
  }

  /** Returns whether it reads an object of this kind, in this namespace, with these labels. */
  boolean selects(SelectableKind kind, String objectNamespace, Map<String, String> labels) {
    return selectorIn(kind, objectNamespace).filter(each -> each.matches(labels)).isPresent();
  }

  /** Returns its selector for objects in this namespace, or empty if it reads none from there. */
  Optional<LabelSelector> selectorIn(SelectableKind kind, String objectNamespace) {
    LabelSelector namespaces = kind.namespaceSelector(spec);
    boolean looksThere =
        namespaces == null
            ? namespace.equals(objectNamespace)
            : namespaces.matches(cluster.labelsOf(objectNamespace));
    return looksThere ? Optional.ofNullable(kind.selector(spec)) : Optional.empty();
  }

  /** Returns whether it lets a monitor in one namespace scrape pods in another. */
  boolean allowsScrape(String monitorNamespace, String targetNamespace) {
    return monitorNamespace.equals(targetNamespace) || !spec.ignoreNamespaceSelectors();
  }

  /** For an object that it does not select, says what would have to change. */
  String whyNotSelected(SelectableKind kind, String objectNamespace, Map<String, String> labels) {
    String subject = "Prometheus " + qualifiedName();
    LabelSelector selector = kind.selector(spec);
    if (selector == null) {
      return subject + " has no " + kind.selectorField();
    }
    if (selectorIn(kind, objectNamespace).isPresent()) {
      return subject + " needs " + selector.describeUnmet(labels) + " in spec.prometheus.labels";
    }
    LabelSelector namespaces = kind.namespaceSelector(spec);
    if (namespaces == null) {
      return subject
          + " has no "
          + kind.namespaceSelectorField()
          + ", so it looks only in its own namespace";
    }
    String unmet = namespaces.describeUnmet(cluster.labelsOf(objectNamespace));
    return subject + " needs " + unmet + " on namespace " + objectNamespace;
  }
}
