package dev.gpumon.observability.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.settings.Settings;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.ForeignKind;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.testing.Scene;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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
    InstallState cluster = InstallState.fresh("stack", null, List.of());
    cluster
        .optional()
        .put(
            ForeignKind.PROMETHEUS,
            List.of(
                ForeignKind.PROMETHEUS.object(
                    new ObjectMetaBuilder().withNamespace("monitoring").withName("main").build(),
                    Scene.yaml("{" + spec + "}"))));
    PrometheusSelection selection =
        PrometheusSelection.of("Selected", "podMonitor", "gpumon", Map.of("team", "a"), cluster);
    assertThat(selection.finding().holds()).isEqualTo(selected);
    assertThat(selected ? selection.labels().toString() : selection.finding().message())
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
    InstallState cluster = InstallState.fresh("stack", null, List.of());
    cluster.optional().put(ForeignKind.PROMETHEUS_RULE, List.of());
    cluster
        .optional()
        .put(
            ForeignKind.PROMETHEUS,
            List.of(
                ForeignKind.PROMETHEUS.object(
                    new ObjectMetaBuilder().withNamespace("gpumon").withName("main").build(),
                    Scene.yaml(
                        "{ruleSelector: {}, enforcedNamespaceLabel: namespace, " + more + "}"))));
    assertThat(
            RulesPlanner.plan(
                    Settings.of(null),
                    ChartSettings.of("gpumon", new ChartSettings.Image("gpumon", null, List.of())),
                    cluster)
                .findings())
        .extracting(ConditionUpdate::reason)
        .containsExactly(reason);
  }
}
