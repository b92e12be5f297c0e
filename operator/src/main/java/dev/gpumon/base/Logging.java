package dev.gpumon.base;

import org.jspecify.annotations.Nullable;

/**
 * How much gpumon logs. Libraries stay as they are: at debug they would log whole objects, Secrets
 * too.
 */
public final class Logging {
  public static final String PROPERTY = "org.slf4j.simpleLogger.log.dev.gpumon";

  private Logging() {}

  /** Null unless it was set. */
  public static @Nullable String level() {
    return System.getProperty(PROPERTY);
  }
}
