package dev.gpumon.observability.operator;

import dev.gpumon.base.Text;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.InstallState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Chooses the labels for our PodMonitors or our PrometheusRule, so that a Prometheus of the cluster
 * selects them. {@link MonitorPlanner} and {@link RulesPlanner} use it.
 *
 * @param selectedBy the Prometheus resources that select objects with these labels
 * @param condition says whether any does, and if not, what to change
 */
record PrometheusSelection(
    Map<String, String> labels, List<PrometheusServer> selectedBy, ConditionUpdate condition) {
  /** Argo CD would take an object with this label for its own, and prune it. We never add it. */
  private static final String ARGO_CD_LABEL = "app.kubernetes.io/instance";

  /** {@code ownLabels} are those that the objects have in any case, including the user's. */
  static PrometheusSelection of(
      String conditionType,
      SelectableKind kind,
      String namespace,
      Map<String, String> ownLabels,
      InstallState cluster) {
    List<PrometheusServer> servers = PrometheusServer.all(cluster);
    if (servers.isEmpty()) {
      return new PrometheusSelection(ownLabels, List.of(), noPrometheus(conditionType));
    }
    Map<String, String> labels = new TreeMap<>(ownLabels);
    labels.putAll(labelsToAdd(servers, kind, namespace, ownLabels));
    if (!ownLabels.containsKey(ARGO_CD_LABEL)) {
      labels.remove(ARGO_CD_LABEL);
    }
    List<PrometheusServer> selectedBy =
        servers.stream().filter(server -> server.selects(kind, namespace, labels)).toList();
    if (selectedBy.isEmpty()) {
      List<String> reasons =
          servers.stream().map(server -> server.whyNotSelected(kind, namespace, labels)).toList();
      return new PrometheusSelection(
          labels,
          selectedBy,
          new ConditionUpdate(conditionType, false, "NotSelected", Text.some(reasons) + "."));
    }
    String message = "By Prometheus " + names(selectedBy) + ".";
    return new PrometheusSelection(
        labels, selectedBy, new ConditionUpdate(conditionType, true, "Selected", message));
  }

  boolean isSelected() {
    return !selectedBy.isEmpty();
  }

  static String names(List<PrometheusServer> servers) {
    return Text.some(servers.stream().map(PrometheusServer::qualifiedName).toList());
  }

  /**
   * Labels are added only if no Prometheus selects the objects yet, and if every Prometheus that
   * looks in their namespace needs the same labels. Otherwise the user must choose.
   */
  private static Map<String, String> labelsToAdd(
      List<PrometheusServer> servers,
      SelectableKind kind,
      String namespace,
      Map<String, String> ownLabels) {
    if (servers.stream().anyMatch(server -> server.selects(kind, namespace, ownLabels))) {
      return Map.of();
    }
    List<Optional<Map<String, String>>> choices =
        servers.stream()
            .flatMap(server -> server.selectorIn(kind, namespace).stream())
            .map(selector -> selector.missingLabels(ownLabels))
            .distinct()
            .toList();
    return choices.size() == 1 ? choices.get(0).orElse(Map.of()) : Map.of();
  }

  private static ConditionUpdate noPrometheus(String conditionType) {
    return new ConditionUpdate(
        conditionType,
        null,
        "NoPrometheus",
        "There is no Prometheus resource to check against. If another scraper reads these"
            + " objects, set spec.prometheus.labels to what it selects.");
  }
}
