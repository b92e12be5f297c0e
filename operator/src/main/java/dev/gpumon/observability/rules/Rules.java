package dev.gpumon.observability.rules;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.monitoring.AlertsSpec;
import dev.gpumon.api.settings.AlertSettings;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.query.Diagnosis;
import dev.gpumon.observability.query.HostFigure;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.UsageSeries;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Builds the Prometheus rule file with all our recording rules and alerts. The operator installs
 * it, and config/prometheus/rules.yaml is a generated copy with the default settings.
 */
public final class Rules {
  static final String RATE_WINDOW = "5m";

  /**
   * Selects the nodes with maintenance in the last ten minutes. A driver takes some minutes to come
   * back after the labels say that maintenance is over.
   */
  private static final Query MAINTENANCE =
      Scope.EVERYTHING.select(Metric.MAINTENANCE).last("10m").over("max").op(">", "0");

  /** A template that lists all labels of an alert. */
  private static final String ALL_LABELS =
      "{{ range $name, $text := $labels }} {{ $name }}={{ $text }}{{ end }}";

  private Rules() {}

  public static ObjectNode of(Settings settings) {
    ObjectNode file = Documents.JSON.createObjectNode();
    ArrayNode usage = group(file, "gpumon.usage");
    for (UsageSeries each : UsageSeries.values()) {
      record(usage.addObject(), each.series().name(), each.definition());
    }
    for (Diagnosis each : Diagnosis.values()) {
      ObjectNode rule = usage.addObject();
      record(rule, Diagnosis.RECORDED.name(), each.definition());
      rule.putObject("labels")
          .put("diagnosis", each.id())
          .put("pattern", each.pattern())
          .put("advice", each.advice());
    }
    ArrayNode hosts = group(file, "gpumon.hosts");
    for (HostFigure figure : HostFigure.values()) {
      record(
          hosts.addObject(), figure.recorded(), figure.of(Scope.EVERYTHING, RATE_WINDOW).query());
    }
    AlertSettings alerting = settings.alerts();
    if (alerting.enabled()) {
      alerts(
          file,
          "gpumon.alerts",
          BuiltInAlerts.all().stream()
              .filter(
                  alert -> !alerting.disabled().contains(AlertsSpec.BuiltIn.valueOf(alert.name())))
              .toList(),
          alerting);
      alerts(file, "gpumon.user", alerting.rules().stream().map(UserAlerts::of).toList(), alerting);
    }
    return file;
  }

  private static void alerts(
      ObjectNode file, String name, List<Alert> alerts, AlertSettings settings) {
    if (!alerts.isEmpty()) {
      ArrayNode rules = group(file, name);
      alerts.forEach(alert -> write(rules.addObject(), alert, settings.runbookBaseUrl()));
    }
  }

  private static void write(ObjectNode rule, Alert alert, @Nullable String runbook) {
    rule.put("alert", alert.name())
        .put("expr", expression(alert.query()).text())
        .put("for", alert.duration().toSeconds() + "s");
    ObjectNode labels = rule.putObject("labels").put("severity", alert.severity());
    // Prometheus treats a label's value as a template, so braces in it must be escaped.
    alert.labels().forEach((key, value) -> labels.put(key, value.replace("{{", "{{\"{{\"}}")));
    ObjectNode annotations =
        rule.putObject("annotations")
            .put("summary", alert.template())
            .put(
                "description",
                (alert.advice().isEmpty() ? "It is {{ $value | humanize }}." : alert.advice())
                    + ALL_LABELS);
    if (!alert.advice().isEmpty()) {
      String anchor = "#" + alert.name().toLowerCase(Locale.ROOT);
      annotations.put("runbook", "docs/reference/alerts.md" + anchor);
      if (runbook != null) {
        annotations.put("runbook_url", runbook + anchor);
      }
    }
  }

  private static Query expression(Query query) {
    String text = query.text();
    // Alertmanager routes a tenant's alerts by the label namespace or team.
    Query routed =
        text.contains("pod_namespace")
            ? withTeam(query).relabel("namespace", "$1", "pod_namespace", "(.+)")
            : query;
    // Maintenance mutes every alert, except those about maintenance itself and about faults.
    boolean firesInMaintenance =
        text.contains(Metric.MAINTENANCE.id()) || text.contains(Metric.GPU_FAULT.id());
    return firesInMaintenance ? routed : routed.on("node").unless(MAINTENANCE);
  }

  /**
   * An alert must also fire while no team is known. The last one counts for a while, so that a
   * restart of the operator does not change the alert's labels, which would resolve it.
   */
  private static Query withTeam(Query query) {
    Query latest =
        Scope.EVERYTHING
            .now(Metric.NAMESPACE_TEAM)
            .call("timestamp")
            .subquery("1h", "1m")
            .over("max")
            .topOne("pod_namespace");
    Query one = latest.relabel("team", "$1", "billing_team", "(.+)").group("pod_namespace,team");
    return query.on("pod_namespace").groupLeft("*", one, "team").orIgnoring("team", query);
  }

  private static ArrayNode group(ObjectNode file, String name) {
    return file.withArray("/groups").addObject().put("name", name).putArray("rules");
  }

  private static void record(ObjectNode rule, String name, Query query) {
    rule.put("record", name).put("expr", query.text());
  }
}
