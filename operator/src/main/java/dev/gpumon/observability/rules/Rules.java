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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All of our rules, as a Prometheus rule file. */
public final class Rules {
  static final String RATE_WINDOW = "5m";

  /** A driver takes some minutes to come back after its labels have. */
  private static final Query MAINTENANCE =
      Scope.EVERYTHING.select(Metric.MAINTENANCE).last("10m").over("max").op(">", "0");

  private static final String WHERE =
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
    AlertSettings wanted = settings.alerts();
    if (wanted.enabled()) {
      alerts(
          file,
          "gpumon.alerts",
          BuiltInAlerts.all().stream()
              .filter(
                  alert -> !wanted.disabled().contains(AlertsSpec.BuiltIn.valueOf(alert.name())))
              .toList(),
          wanted);
      alerts(file, "gpumon.user", wanted.rules().stream().map(UserAlerts::of).toList(), wanted);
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
    String text = alert.query().text();
    Query query =
        text.contains("pod_namespace")
            ? alert.query().relabel("namespace", "$1", "pod_namespace", "(.+)")
            : alert.query();
    // Maintenance holds back every alert but those about itself and about a standing fault.
    boolean unmuted =
        Stream.of(Metric.MAINTENANCE, Metric.GPU_FAULT).map(Metric::id).anyMatch(text::contains);
    rule.put("alert", alert.name())
        .put("expr", (unmuted ? query : query.on("node").unless(MAINTENANCE)).text())
        .put("for", alert.duration().toSeconds() + "s");
    ObjectNode labels = rule.putObject("labels").put("severity", alert.severity());
    // Prometheus takes a label's value for a template.
    alert.labels().forEach((key, value) -> labels.put(key, value.replace("{{", "{{\"{{\"}}")));
    ObjectNode annotations =
        rule.putObject("annotations")
            .put("summary", alert.template())
            .put(
                "description",
                (alert.advice().isEmpty() ? "It is {{ $value | humanize }}." : alert.advice())
                    + WHERE);
    if (!alert.advice().isEmpty()) {
      String anchor = "#" + alert.name().toLowerCase(Locale.ROOT);
      annotations.put("runbook", "docs/alerts.md" + anchor);
      if (runbook != null) {
        annotations.put("runbook_url", runbook + anchor);
      }
    }
  }

  private static ArrayNode group(ObjectNode file, String name) {
    return file.withArray("/groups").addObject().put("name", name).putArray("rules");
  }

  private static void record(ObjectNode rule, String name, Query query) {
    rule.put("record", name).put("expr", query.text());
  }
}
