package dev.gpumon.observability.operator;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.LabelSelectors;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * The labels that get one kind of our objects picked up by a Prometheus.
 *
 * @param by the Prometheus resources that then pick them up
 */
record PrometheusSelection(Map<String, String> labels, List<Server> by, ConditionUpdate finding) {
  /** A Prometheus resource. */
  record Server(String namespace, String name, JsonNode spec, InstallState cluster) {
    /** {@code field} is how its selectors' names start, such as podMonitor. */
    boolean selects(String field, String inNamespace, Map<String, String> labels) {
      return looksIn(field, inNamespace)
          && LabelSelectors.match(spec.path(field + "Selector"), labels);
    }

    boolean looksIn(String field, String other) {
      JsonNode selector = spec.path(field + "NamespaceSelector");
      return selector.isObject()
          ? LabelSelectors.match(selector, cluster.labelsOf(other))
          : namespace.equals(other);
    }

    String obstacle(String field, String other, Map<String, String> labels) {
      String who = "Prometheus " + namespace + "/" + name;
      JsonNode namespaces = spec.path(field + "NamespaceSelector");
      if (!spec.path(field + "Selector").isObject()) {
        return who + " has no " + field + "Selector";
      }
      if (looksIn(field, other)) {
        return who
            + " needs "
            + LabelSelectors.unmet(spec.path(field + "Selector"), labels)
            + " in spec.prometheus.labels";
      }
      return who
          + (namespaces.isObject()
              ? " needs "
                  + LabelSelectors.unmet(namespaces, cluster.labelsOf(other))
                  + " on namespace "
                  + other
              : " has no " + field + "NamespaceSelector, so it looks only in its own namespace");
    }
  }

  /** {@code own} are the labels that the objects have anyway, the user's among them. */
  static PrometheusSelection of(
      String condition,
      String field,
      String namespace,
      Map<String, String> own,
      InstallState cluster) {
    List<Server> servers =
        cluster.all(ForeignKind.PROMETHEUS).stream()
            .map(
                object ->
                    new Server(
                        object.getMetadata().getNamespace(),
                        object.getMetadata().getName(),
                        specOf(object),
                        cluster))
            .sorted(Comparator.comparing(Server::namespace).thenComparing(Server::name))
            .toList();
    if (servers.isEmpty()) {
      return new PrometheusSelection(
          own,
          servers,
          new ConditionUpdate(
              condition,
              null,
              "NoPrometheus",
              "There is no Prometheus resource to check against. If another scraper reads these"
                  + " objects, set spec.prometheus.labels to what it selects."));
    }
    Map<String, String> labels = new TreeMap<>(own);
    if (servers.stream().noneMatch(server -> server.selects(field, namespace, own))) {
      Set<Optional<Map<String, String>>> wishes =
          servers.stream()
              .filter(
                  server ->
                      server.looksIn(field, namespace)
                          && server.spec().path(field + "Selector").isObject())
              .map(server -> LabelSelectors.missing(server.spec().path(field + "Selector"), own))
              .collect(toSet());
      if (wishes.size() == 1) {
        wishes.iterator().next().ifPresent(labels::putAll);
      }
    }
    // Argo CD would take an object with this label for its own, and prune it.
    if (!own.containsKey("app.kubernetes.io/instance")) {
      labels.remove("app.kubernetes.io/instance");
    }
    List<Server> by =
        servers.stream().filter(server -> server.selects(field, namespace, labels)).toList();
    return new PrometheusSelection(
        labels,
        by,
        by.isEmpty()
            ? new ConditionUpdate(
                condition,
                false,
                "NotSelected",
                Text.some(
                        servers.stream()
                            .map(server -> server.obstacle(field, namespace, labels))
                            .toList())
                    + ".")
            : new ConditionUpdate(
                condition,
                true,
                "Selected",
                "By Prometheus "
                    + Text.some(
                        by.stream()
                            .map(server -> server.namespace() + "/" + server.name())
                            .toList())
                    + "."));
  }

  static JsonNode specOf(GenericKubernetesResource object) {
    return Documents.JSON.valueToTree(
        object.getAdditionalProperties().getOrDefault("spec", Map.of()));
  }
}
