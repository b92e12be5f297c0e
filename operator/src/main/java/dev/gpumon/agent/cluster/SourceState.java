package dev.gpumon.agent.cluster;

import org.jspecify.annotations.Nullable;

/**
 * One of the agent's inputs, and what is wrong with it, if anything.
 *
 * @param driversFault whether the problem lies with a GPU or its driver, and not with our way of
 *     looking
 */
public record SourceState(String name, @Nullable String problem, boolean driversFault) {
  public SourceState(String name, @Nullable String problem) {
    this(name, problem, false);
  }

  public boolean up() {
    return problem == null;
  }
}
