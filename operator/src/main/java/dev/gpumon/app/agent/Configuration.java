package dev.gpumon.app.agent;

import dev.gpumon.api.settings.AgentConfig;
import org.jspecify.annotations.Nullable;

/** Where an agent's settings come from: a {@link ConfigFile}, or the defaults. Not thread-safe. */
public interface Configuration {
  AgentConfig get();

  /**
   * Why the last {@link #get} did not return the newest settings. It is reported as a blind spot.
   */
  default @Nullable String problem() {
    return null;
  }
}
