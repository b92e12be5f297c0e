package dev.gpumon.observability.rules;

import dev.gpumon.api.monitoring.AlertsSpec;
import dev.gpumon.observability.query.Query;
import java.time.Duration;
import java.util.Map;

/**
 * One alerting rule, built in or a user's. {@link Rules} writes it in Prometheus's format.
 *
 * @param duration how long the query must have a result before the alert fires
 * @param summary the text of the notification. In it, {label} stands for a label, and {value} for
 *     the value.
 * @param meaning says in the runbook when it fires; empty for a user's alert
 * @param advice says what to do about it; empty for a user's alert
 */
public record Alert(
    String name,
    String severity,
    Duration duration,
    Query query,
    String summary,
    String meaning,
    String advice,
    Map<String, String> labels) {
  static final String GPU = "GPU {gpu} on {node}";

  static Alert builtIn(
      AlertsSpec.BuiltIn name,
      String severity,
      int minutes,
      Query query,
      String summary,
      String meaning,
      String advice) {
    return new Alert(
        name.name(),
        severity,
        Duration.ofMinutes(minutes),
        query,
        summary,
        meaning,
        advice,
        Map.of());
  }

  /** Returns a part of a summary that shows these words and the label's value, if there is one. */
  static String ifKnown(String words, String label) {
    return "{{ with $labels." + label + " }}" + words + "{{ . }}{{ end }}";
  }

  /** Returns the summary in Prometheus's template language. */
  String template() {
    return summary
        .replace("{value}", "{{ $value | printf \"%.4g\" }}")
        .replaceAll("\\{(\\w+)}", "{{ \\$labels.$1 }}");
  }
}
