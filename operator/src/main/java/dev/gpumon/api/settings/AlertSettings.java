package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.AlertsSpec;
import dev.gpumon.api.monitoring.GpuMonitoringSpec;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.base.input.BadInputException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The section spec.alerts, checked and with its defaults. The alert rules are made from it. */
public record AlertSettings(
    Set<AlertsSpec.BuiltIn> disabled,
    List<UserAlert> rules,
    boolean enabled,
    @Nullable String runbookBaseUrl) {

  /** An alert that the user defined. A null {@code node} or {@code namespace} stands for all. */
  public record UserAlert(
      String name,
      AlertsSpec.Measure metric,
      AlertsSpec.Comparison operator,
      double threshold,
      Duration duration,
      String severity,
      Map<String, String> labels,
      @Nullable String node,
      @Nullable String namespace) {}

  static AlertSettings of(@Nullable AlertsSpec written) {
    AlertsSpec spec = SpecChecks.orEmpty(written, AlertsSpec.class);
    Map<String, UserAlert> byName = new LinkedHashMap<>();
    for (AlertsSpec.Rule rule : SpecChecks.list("spec.alerts.rules", spec.rules(), 64)) {
      String field = "spec.alerts.rules[" + byName.size() + "]";
      UserAlert alert = alert(field, rule);
      if (byName.put(alert.name(), alert) != null) {
        throw new BadInputException(field + ".name: '" + alert.name() + "' is used twice");
      }
    }
    return new AlertSettings(
        Set.copyOf(SpecChecks.list("spec.alerts.disabledAlerts", spec.disabledAlerts(), 64)),
        List.copyOf(byName.values()),
        requireNonNullElse(spec.enabled(), true),
        SpecChecks.matchingIfSet(
            "spec.alerts.runbookBaseUrl",
            spec.runbookBaseUrl(),
            AlertsSpec.RUNBOOK,
            "an http or https URL with no #"));
  }

  private static UserAlert alert(String field, AlertsSpec.Rule rule) {
    AlertsSpec.Measure metric = SpecChecks.required(field + ".metric", rule.metric());
    double threshold = threshold(field, rule, metric);
    if (rule.namespace() != null && metric.name().startsWith("Node")) {
      throw new BadInputException(field + ": a metric of a node has no namespace");
    }
    return new UserAlert(
        SpecChecks.matching(
            field + ".name",
            rule.name(),
            AlertsSpec.ALERT_NAME,
            "a name of letters, digits, dashes and underscores"),
        metric,
        SpecChecks.required(field + ".operator", rule.operator()),
        threshold,
        // Prometheus refuses the whole file for a duration of over 292 years.
        SpecChecks.duration(
            field + ".for", requireNonNullElse(rule.duration(), "5m"), "0s", "106751d"),
        SpecChecks.matching(
            field + ".severity",
            requireNonNullElse(rule.severity(), "warning"),
            "info|warning|critical",
            "info, warning or critical"),
        SpecChecks.seriesLabels(field + ".labels", rule.labels(), Set.of("alertname", "severity")),
        SpecChecks.matchingIfSet(field + ".node", rule.node(), KeyRef.OBJECT, "a node's name"),
        SpecChecks.matchingIfSet(
            field + ".namespace", rule.namespace(), GpuMonitoringSpec.NAME, "a namespace's name"));
  }

  private static double threshold(String field, AlertsSpec.Rule rule, AlertsSpec.Measure metric) {
    double threshold = SpecChecks.required(field + ".threshold", rule.threshold());
    if (!Double.isFinite(threshold)) {
      throw new BadInputException(field + ".threshold: must be a number");
    }
    boolean percentage = metric.name().matches(".*(Percent|Utilization)");
    if (percentage && (threshold < 0 || threshold > 100)) {
      throw new BadInputException(
          field + ": this metric's threshold is a percentage, from 0 to 100");
    }
    return threshold;
  }
}
