package dev.gpumon.agent.cluster;

import org.jspecify.annotations.Nullable;

/** One of the agent's inputs, and what is wrong with it, if anything. */
public record SourceState(String name, @Nullable String problem) {
  public boolean up() {
    return problem == null;
  }
}
