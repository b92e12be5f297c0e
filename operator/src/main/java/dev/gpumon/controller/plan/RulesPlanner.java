package dev.gpumon.controller.plan;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.Kind;
import dev.gpumon.observability.rules.Rules;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Text;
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

  static Part plan(Settings settings, Install install, Cluster cluster) {
    if (install.observes()) {
      return Part.of(List.of());
    }
    ObjectNode rules = Rules.of(settings);
    if (!cluster.serves(Kind.PROMETHEUS_RULE)) {
      return new Part(
          List.of(
              new ConfigMapBuilder()
                  .withMetadata(
                      Metadata.of(install.namespace(), NAME, COMPONENT, settings.prometheusLabels())
                          .build())
                  .addToData(NAME + ".yaml", Kube.SERIALIZATION.asYaml(rules))
                  .build()),
          List.of(
              new Finding(
                  SELECTED,
                  null,
                  "CrdMissing",
                  "There is no PrometheusRule CRD. The rules are in ConfigMap "
                      + NAME
                      + ": have Prometheus load it.")));
    }
    Selection selection =
        Selection.of(
            SELECTED,
            "rule",
            install.namespace(),
            Metadata.labels(COMPONENT, settings.prometheusLabels()),
            cluster);
    return new Part(
        List.of(
            Kind.PROMETHEUS_RULE.object(
                Metadata.of(install.namespace(), NAME, COMPONENT, selection.labels()).build(),
                rules)),
        List.of(confined(selection, install.namespace()).orElse(selection.finding())));
  }

  /** Such a Prometheus shows a rule only the series of the rule's own namespace. */
  private static Optional<Finding> confined(Selection selection, String namespace) {
    if (selection.by().isEmpty()
        || !selection.by().stream().allMatch(server -> confines(server.spec(), namespace))) {
      return Optional.empty();
    }
    return Optional.of(
        new Finding(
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
