package dev.gpumon.api.settings;

import dev.gpumon.api.monitoring.HealthSpec;
import org.jspecify.annotations.Nullable;

/** How many nodes the operator may have cordoned at once: spec.health.maxCordoned, checked. */
public record CordonCap(int amount, boolean percent) {
  public static CordonCap of(@Nullable HealthSpec spec) {
    String text =
        spec == null || spec.maxCordoned() == null
            ? "10%"
            : String.valueOf(spec.maxCordoned().getValue());
    String checked =
        SpecChecks.matching(
            "spec.health.maxCordoned",
            text,
            "(100|[1-9]?[0-9])%|[0-9]{1,7}",
            "a number of nodes, or a percentage like 10%");
    return new CordonCap(Integer.parseInt(checked.replace("%", "")), checked.endsWith("%"));
  }

  /** Returns the cap as a number of nodes. A percentage is rounded down, but never to zero. */
  public int among(int gpuNodes) {
    return percent && amount > 0 ? Math.max(1, gpuNodes * amount / 100) : amount;
  }
}
