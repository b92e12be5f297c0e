package dev.gpumon.base;

import org.jspecify.annotations.Nullable;

/**
 * The log level of gpumon's own classes. The libraries' levels are never raised, because at debug
 * they would log whole objects, including Secrets.
 */
public final class Logging {
  public static final String PROPERTY = "org.slf4j.simpleLogger.log.dev.gpumon";

  private Logging() {}

  /** Returns null unless a level was set. */
  public static @Nullable String level() {
    return System.getProperty(PROPERTY);
  }
}
