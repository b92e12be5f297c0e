package dev.gpumon.observability.operator;

import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.observability.rules.Rules;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.ObjectMetadata;
import dev.gpumon.reconcile.install.PrometheusSpec;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/**
 * Plans the object that holds our alerting and recording rules: a PrometheusRule, or a ConfigMap
 * where that CRD is missing. The operator's install part applies it.
 */
public final class RulesPlanner {
  public static final String COMPONENT = "rules";
  public static final String SELECTED = "RulesSelected";
  private static final String NAME = "gpumon-rules";

  private RulesPlanner() {}

  public static DesiredObjects plan(Settings settings, ChartSettings chart, InstallState cluster) {
    if (chart.observes()) {
      return DesiredObjects.of(List.of());
    }
    return cluster.serves(ForeignKind.PROMETHEUS_RULE)
        ? asPrometheusRule(settings, chart.namespace(), cluster)
        : asConfigMap(settings, chart.namespace());
  }

  private static DesiredObjects asConfigMap(Settings settings, String namespace) {
    HasMetadata configMap =
        new ConfigMapBuilder()
            .withMetadata(
                ObjectMetadata.of(namespace, NAME, COMPONENT, settings.prometheusLabels()).build())
            .addToData(NAME + ".yaml", Kube.SERIALIZATION.asYaml(Rules.of(settings)))
            .build();
    var condition =
        new ConditionUpdate(
            SELECTED,
            null,
            "CrdMissing",
            "There is no PrometheusRule CRD. The rules are in ConfigMap "
                + NAME
                + ": have Prometheus load it.");
    return new DesiredObjects(List.of(configMap), List.of(condition));
  }

  private static DesiredObjects asPrometheusRule(
      Settings settings, String namespace, InstallState cluster) {
    PrometheusSelection selection =
        PrometheusSelection.of(
            SELECTED,
            SelectableKind.RULE,
            namespace,
            ObjectMetadata.labels(COMPONENT, settings.prometheusLabels()),
            cluster);
    HasMetadata rule =
        ForeignKind.PROMETHEUS_RULE.object(
            ObjectMetadata.of(namespace, NAME, COMPONENT, selection.labels()).build(),
            Rules.of(settings));
    boolean enforced =
        selection.isSelected()
            && selection.selectedBy().stream()
                .allMatch(server -> enforcesNamespace(server.spec(), namespace));
    return new DesiredObjects(
        List.of(rule),
        List.of(enforced ? namespaceEnforced(selection, namespace) : selection.condition()));
  }

  /** Returns whether this Prometheus lets our rules see only the series of their own namespace. */
  private static boolean enforcesNamespace(PrometheusSpec spec, String namespace) {
    boolean excluded =
        spec.excludedFromEnforcement().stream()
                .anyMatch(exclusion -> coversOurRules(exclusion, namespace))
            || spec.prometheusRulesExcludedFromEnforce()
                .contains(new PrometheusSpec.RuleExclusion(namespace, NAME));
    return !spec.enforcedNamespaceLabel().isEmpty() && !excluded;
  }

  private static boolean coversOurRules(PrometheusSpec.Exclusion exclusion, String namespace) {
    String name = exclusion.name();
    return "prometheusrules".equals(exclusion.resource())
        && namespace.equals(exclusion.namespace())
        && (name == null || name.isEmpty() || name.equals(NAME));
  }

  private static ConditionUpdate namespaceEnforced(
      PrometheusSelection selection, String namespace) {
    return new ConditionUpdate(
        SELECTED,
        false,
        "NamespaceEnforced",
        "Prometheus "
            + PrometheusSelection.names(selection.selectedBy())
            + " sets enforcedNamespaceLabel, so our rules cannot see dcgm-exporter's or"
            + " node_exporter's series, and alerts about hardware would never fire. Add"
            + " {resource: prometheusrules, namespace: "
            + namespace
            + ", name: "
            + NAME
            + "} to its excludedFromEnforcement.");
  }
}
