package dev.gpumon.observability.rules;

import dev.gpumon.api.monitoring.AlertsSpec;
import dev.gpumon.observability.query.Query;
import java.time.Duration;
import java.util.Map;

/**
 * An alerting rule.
 *
 * @param summary what wakes someone. In it, {label} stands for a label and {value} for the value.
 * @param meaning when it fires, for the runbook
 * @param advice what to do about it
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

  /** Words that appear only where the alert has this label, which follows them. */
  static String ifKnown(String words, String label) {
    return "{{ with $labels." + label + " }}" + words + "{{ . }}{{ end }}";
  }

  /** The summary as Prometheus takes it. */
  String template() {
    return summary
        .replace("{value}", "{{ $value | printf \"%.4g\" }}")
        .replaceAll("\\{(\\w+)}", "{{ \\$labels.$1 }}");
  }
}
