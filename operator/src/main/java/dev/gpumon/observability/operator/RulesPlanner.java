package dev.gpumon.observability.operator;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.observability.rules.Rules;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.ObjectMetadata;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The alerting and recording rules: a PrometheusRule, or a ConfigMap where that CRD is missing. */
public final class RulesPlanner {
  public static final String COMPONENT = "rules";
  public static final String SELECTED = "RulesSelected";
  private static final String NAME = "gpumon-rules";

  private RulesPlanner() {}

  public static DesiredObjects plan(
      Settings settings, ChartSettings install, InstallState cluster) {
    if (install.observes()) {
      return DesiredObjects.of(List.of());
    }
    ObjectNode rules = Rules.of(settings);
    if (!cluster.serves(ForeignKind.PROMETHEUS_RULE)) {
      return new DesiredObjects(
          List.of(
              new ConfigMapBuilder()
                  .withMetadata(
                      ObjectMetadata.of(
                              install.namespace(), NAME, COMPONENT, settings.prometheusLabels())
                          .build())
                  .addToData(NAME + ".yaml", Kube.SERIALIZATION.asYaml(rules))
                  .build()),
          List.of(
              new ConditionUpdate(
                  SELECTED,
                  null,
                  "CrdMissing",
                  "There is no PrometheusRule CRD. The rules are in ConfigMap "
                      + NAME
                      + ": have Prometheus load it.")));
    }
    PrometheusSelection selection =
        PrometheusSelection.of(
            SELECTED,
            "rule",
            install.namespace(),
            ObjectMetadata.labels(COMPONENT, settings.prometheusLabels()),
            cluster);
    return new DesiredObjects(
        List.of(
            ForeignKind.PROMETHEUS_RULE.object(
                ObjectMetadata.of(install.namespace(), NAME, COMPONENT, selection.labels()).build(),
                rules)),
        List.of(confined(selection, install.namespace()).orElse(selection.finding())));
  }

  /** Such a Prometheus shows a rule only the series of the rule's own namespace. */
  private static Optional<ConditionUpdate> confined(
      PrometheusSelection selection, String namespace) {
    if (selection.by().isEmpty()
        || !selection.by().stream().allMatch(server -> confines(server.spec(), namespace))) {
      return Optional.empty();
    }
    return Optional.of(
        new ConditionUpdate(
            SELECTED,
            false,
            "NamespaceEnforced",
            "Prometheus "
                + Text.some(
                    selection.by().stream()
                        .map(server -> server.namespace() + "/" + server.name())
                        .toList())
                + " sets enforcedNamespaceLabel, so our rules cannot see dcgm-exporter's or"
                + " node_exporter's series, and alerts about hardware would never fire. Add"
                + " {resource: prometheusrules, namespace: "
                + namespace
                + ", name: "
                + NAME
                + "} to its excludedFromEnforcement."));
  }

  private static boolean confines(JsonNode spec, String namespace) {
    return !spec.path("enforcedNamespaceLabel").asText().isEmpty()
        && spec.path("excludedFromEnforcement")
            .valueStream()
            .noneMatch(
                each ->
                    each.path("resource").asText().equals("prometheusrules")
                        && each.path("namespace").asText().equals(namespace)
                        && Set.of("", NAME).contains(each.path("name").asText()))
        && spec.path("prometheusRulesExcludedFromEnforce")
            .valueStream()
            .noneMatch(
                each ->
                    each.path("ruleNamespace").asText().equals(namespace)
                        && each.path("ruleName").asText().equals(NAME));
  }
}
