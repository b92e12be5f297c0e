package dev.gpumon.exporter.operator;

import org.jspecify.annotations.Nullable;

/** The names and the label by which we know our ConfigMaps for the exporter's CSV. */
public final class MetricsConfigMaps {
  /** The value of their component label. */
  public static final String COMPONENT = "metrics";

  /** The name of the fixed ConfigMap. A hashed one has a dash and the hash after this. */
  static final String FIXED_NAME = "gpumon-dcgm-metrics";

  private MetricsConfigMaps() {}

  static boolean isHashed(@Nullable String name) {
    return name != null && name.matches(FIXED_NAME + "-[0-9a-f]{10}");
  }

  /** Whether this is the name of the fixed ConfigMap, or of a hashed one. */
  static boolean isOurs(@Nullable String name) {
    return FIXED_NAME.equals(name) || isHashed(name);
  }
}
