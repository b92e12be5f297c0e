package dev.gpumon.observability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.monitoring.AlertsSpec;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.observability.rules.Rules;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests how spec.alerts changes the rule file. */
class RulesSettingsTest {
  @Test
  void withoutAlertsTheRecordingRulesStay() {
    JsonNode rules =
        rules(
            "{enabled: false, rules: [{name: A, metric: GpuPower, operator: Above, threshold:"
                + " 1}]}");
    assertThat(rules.findValues("alert")).isEmpty();
    assertThat(rules.findValuesAsText("record"))
        .isEqualTo(rules("{}").findValuesAsText("record"))
        .contains("gpu:gpumon_owner");
  }

  @Test
  void theRunbooksAddressIsBuiltFromTheUsersBase() {
    assertThat(rules("{}").findValues("runbook_url")).isEmpty();
    assertThat(
            rules("{runbookBaseUrl: 'https://wiki.example/gpu/alerts'}")
                .findValuesAsText("runbook_url"))
        .hasSize(AlertsSpec.BuiltIn.values().length)
        .contains("https://wiki.example/gpu/alerts#gpucooling");
  }

  @ParameterizedTest
  @ValueSource(strings = {"wiki/gpu", "https://wiki.example/a#b", "https://wiki.example/{{.}}", ""})
  void aBaseThatWouldGiveNoLinkIsRefused(String base) {
    assertThatThrownBy(() -> rules("{runbookBaseUrl: '" + base + "'}"))
        .hasMessageContaining("spec.alerts.runbookBaseUrl");
  }

  private static JsonNode rules(String alerts) {
    return Rules.of(
        Settings.of(Kube.SERIALIZATION.unmarshal("alerts: " + alerts, GpuMonitoringSpec.class)));
  }
}
