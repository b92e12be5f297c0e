package dev.gpumon.node.workloads;

import dev.gpumon.node.gpu.Recovery;
import org.jspecify.annotations.Nullable;

/**
 * One of the agent's inputs, and what is wrong with it, if anything.
 *
 * @param driversFault whether the problem lies with a GPU or its driver, and not with our way of
 *     looking
 * @param demand what the driver asks for, of a GPU that it will not even name
 */
public record SourceState(
    String name, @Nullable String problem, boolean driversFault, Recovery demand) {
  public SourceState(String name, @Nullable String problem, boolean driversFault) {
    this(name, problem, driversFault, Recovery.UNKNOWN);
  }

  public SourceState(String name, @Nullable String problem) {
    this(name, problem, false);
  }

  public boolean up() {
    return problem == null;
  }
}
