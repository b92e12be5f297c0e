package dev.gpumon.observability.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.PrometheusSpec;
import dev.gpumon.testing.Scene;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests which labels our objects get, and what the condition says, for a given Prometheus. */
class PrometheusSelectionTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          podMonitorNamespaceSelector: {}, podMonitorSelector: {}                                                   | true  | {team=a}
          podMonitorNamespaceSelector: {}, podMonitorSelector: {matchLabels: {release: s}}                          | true  | {release=s, team=a}
          podMonitorNamespaceSelector: {}, podMonitorSelector: {matchExpressions: [{key: k, operator: In, values: [v]}, {key: x, operator: DoesNotExist}]} | true | {k=v, team=a}
          podMonitorNamespaceSelector: {}, podMonitorSelector: {matchExpressions: [{key: k, operator: In, values: [v, w]}]} | false | needs k In [v, w]
          podMonitorNamespaceSelector: {}, podMonitorSelector: {matchLabels: {team: b}}                             | false | needs team=b
          podMonitorNamespaceSelector: {}, podMonitorSelector: {matchLabels: {app.kubernetes.io/instance: s}}       | false | needs app.kubernetes.io/instance=s
          podMonitorNamespaceSelector: {matchLabels: {scrape: ok}}, podMonitorSelector: {}                          | false | needs scrape=ok on namespace gpumon
          podMonitorSelector: {}                                                                                    | false | only in its own namespace
          podMonitorNamespaceSelector: {}                                                                           | false | has no podMonitorSelector
          """)
  void labelsAreAddedOnlyWhereTheSelectorLeavesNoChoice(
      String spec, boolean selected, String expected) {
    InstallState cluster = clusterWithPrometheus("monitoring", spec);
    PrometheusSelection selection =
        PrometheusSelection.of(
            "Selected", SelectableKind.POD_MONITOR, "gpumon", Map.of("team", "a"), cluster);
    assertThat(selection.condition().status()).isEqualTo(selected);
    assertThat(selected ? selection.labels().toString() : selection.condition().message())
        .contains(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                                                                                        | NamespaceEnforced
          excludedFromEnforcement: [{resource: podmonitors, namespace: gpumon}]                     | NamespaceEnforced
          excludedFromEnforcement: [{resource: prometheusrules, namespace: gpumon, name: other}]    | NamespaceEnforced
          excludedFromEnforcement: [{resource: prometheusrules, namespace: gpumon}]                 | Selected
          prometheusRulesExcludedFromEnforce: [{ruleNamespace: gpumon, ruleName: gpumon-rules}]     | Selected
          """)
  void rulesThatAreConfinedToTheirNamespaceDoNotCountAsSelected(String more, String reason) {
    InstallState cluster =
        clusterWithPrometheus(
            "gpumon", "ruleSelector: {}, enforcedNamespaceLabel: namespace, " + more);
    assertThat(
            RulesPlanner.plan(
                    Settings.of(null),
                    ChartSettings.of("gpumon", new ChartSettings.Image("gpumon", null, List.of())),
                    cluster)
                .conditions())
        .extracting(ConditionUpdate::reason)
        .containsExactly(reason);
  }

  private static InstallState clusterWithPrometheus(String namespace, String spec) {
    PrometheusSpec parsed = ApiJson.bind(Scene.yaml("{" + spec + "}"), PrometheusSpec.class);
    return InstallState.fresh("stack", null, List.of())
        .withPrometheuses(List.of(new InstallState.Prometheus(namespace, "main", parsed)));
  }
}
