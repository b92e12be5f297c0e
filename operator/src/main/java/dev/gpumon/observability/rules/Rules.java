package dev.gpumon.observability.rules;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.AlertsSpec;
import dev.gpumon.api.Settings;
import dev.gpumon.observability.Metric;
import dev.gpumon.observability.query.HostFigure;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Usage;
import dev.gpumon.support.Documents;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** All of our rules, as a Prometheus rule file. */
public final class Rules {
  static final String RATE_WINDOW = "5m";

  /** A driver takes some minutes to come back after its labels have. */
  private static final String MAINTENANCE =
      "max_over_time(" + Metric.MAINTENANCE.id() + "[10m]) > 0";

  private static final String WHERE =
      "{{ range $name, $text := $labels }} {{ $name }}={{ $text }}{{ end }}";

  private Rules() {}

  public static ObjectNode of(Settings settings) {
    ObjectNode file = Documents.JSON.createObjectNode();
    ArrayNode usage = group(file, "gpumon.usage");
    List<String> queries = Usage.of(Scope.EVERYTHING).queries();
    IntStream.range(0, queries.size())
        .forEach(i -> record(usage, Usage.RECORDED.queries().get(i), queries.get(i)));
    String perNode = "avg by(node)(" + Usage.RECORDED.gpus() + " * on(UUID) group_left() %s)";
    record(
        usage,
        "node:gpumon_gpu_utilization_ratio",
        perNode.replace("%s", Usage.RECORDED.utilization()));
    record(
        usage,
        "node:gpumon_gpu_temperature_celsius",
        perNode.replace("%s", Usage.RECORDED.temperature()));

    ArrayNode hosts = group(file, "gpumon.hosts");
    Stream.of(HostFigure.values())
        .forEach(
            figure ->
                record(hosts, figure.recorded(), figure.of(Scope.EVERYTHING, RATE_WINDOW).query()));

    alerts(
        file,
        "gpumon.alerts",
        BuiltInAlerts.all().stream()
            .filter(
                alert ->
                    !settings
                        .alerts()
                        .disabled()
                        .contains(AlertsSpec.BuiltIn.valueOf(alert.name())))
            .toList());
    alerts(file, "gpumon.user", settings.alerts().rules().stream().map(UserAlerts::of).toList());
    return file;
  }

  private static void alerts(ObjectNode file, String name, List<Alert> alerts) {
    if (!alerts.isEmpty()) {
      ArrayNode rules = group(file, name);
      alerts.forEach(alert -> write(rules.addObject(), alert));
    }
  }

  private static void write(ObjectNode rule, Alert alert) {
    String query =
        alert.query().contains("pod_namespace")
            ? "label_replace("
                + alert.query()
                + ", \"namespace\", \"$1\", \"pod_namespace\", \"(.+)\")"
            : "(" + alert.query() + ")";
    // Maintenance holds back every alert but those about itself and about a standing fault.
    rule.put("alert", alert.name())
        .put(
            "expr",
            Stream.of(Metric.MAINTENANCE, Metric.GPU_FAULT)
                    .map(Metric::id)
                    .anyMatch(alert.query()::contains)
                ? query
                : query + " unless on(node) " + MAINTENANCE)
        .put("for", alert.duration().toSeconds() + "s");
    ObjectNode labels = rule.putObject("labels").put("severity", alert.severity());
    // Prometheus takes a label's value for a template.
    alert.labels().forEach((key, value) -> labels.put(key, value.replace("{{", "{{\"{{\"}}")));
    ObjectNode annotations =
        rule.putObject("annotations")
            .put("summary", alert.meaning())
            .put(
                "description",
                (alert.advice().isEmpty() ? "It is {{ $value | humanize }}." : alert.advice())
                    + WHERE);
    if (!alert.advice().isEmpty()) {
      annotations.put("runbook", "docs/alerts.md#" + alert.name().toLowerCase(Locale.ROOT));
    }
  }

  private static ArrayNode group(ObjectNode file, String name) {
    return file.withArray("/groups").addObject().put("name", name).putArray("rules");
  }

  private static void record(ArrayNode rules, String name, String query) {
    rules.addObject().put("record", name).put("expr", query);
  }
}
