package dev.gpumon.controller.plan;

import org.jspecify.annotations.Nullable;

/** A condition without its times. A null {@code holds} is Unknown. */
public record Finding(String type, @Nullable Boolean holds, String reason, String message) {
  /** The reason given where an optional component cannot be planned. */
  public static final String MISCONFIGURED = "Misconfigured";
}
