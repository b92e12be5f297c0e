package dev.gpumon.controller.plan;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.Kind;
import dev.gpumon.observability.rules.Rules;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.util.List;

/** The alerting and recording rules: a PrometheusRule, or a ConfigMap where that CRD is missing. */
public final class RulesPlanner {
  public static final String COMPONENT = "rules";
  public static final String SELECTED = "RulesSelected";
  private static final String NAME = "gpumon-rules";

  private RulesPlanner() {}

  static Part plan(Settings settings, Install install, Cluster cluster) {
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
        List.of(selection.finding()));
  }
}
