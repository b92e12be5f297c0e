package dev.gpumon.api;

import org.jspecify.annotations.Nullable;

/** Names the ConfigMaps in which the operator gives dcgm-exporter its list of metrics. */
public final class MetricsConfigMaps {
  /** The ConfigMap whose content changes in place. The others add a hash of their content to it. */
  public static final String FIXED_NAME = "gpumon-dcgm-metrics";

  /** Their value of {@link Names#COMPONENT_LABEL}. */
  public static final String COMPONENT = "metrics";

  private MetricsConfigMaps() {}

  public static boolean isHashed(@Nullable String name) {
    return name != null && name.matches(FIXED_NAME + "-[0-9a-f]{10}");
  }

  public static boolean isOurs(@Nullable String name) {
    return FIXED_NAME.equals(name) || isHashed(name);
  }
}
