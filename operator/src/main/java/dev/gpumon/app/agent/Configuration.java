package dev.gpumon.app.agent;

import dev.gpumon.api.settings.AgentConfig;
import org.jspecify.annotations.Nullable;

/** Where an agent's settings come from. For one thread. */
public interface Configuration {
  AgentConfig get();

  /** Why the settings are not the ones that were last written, as of the last {@link #get}. */
  default @Nullable String problem() {
    return null;
  }
}
