package dev.gpumon.observability.rules;

import dev.gpumon.api.AlertsSpec;
import java.time.Duration;
import java.util.Map;

/**
 * An alerting rule.
 *
 * @param meaning what has happened, for the summary and the runbook
 * @param advice what to do about it
 */
public record Alert(
    String name,
    String severity,
    Duration duration,
    String query,
    String meaning,
    String advice,
    Map<String, String> labels) {
  static Alert builtIn(
      AlertsSpec.BuiltIn name,
      String severity,
      int minutes,
      String query,
      String meaning,
      String advice) {
    return new Alert(
        name.name(), severity, Duration.ofMinutes(minutes), query, meaning, advice, Map.of());
  }
}
