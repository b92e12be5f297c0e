package dev.gpumon.node.workloads;

import dev.gpumon.node.gpu.Recovery;
import org.jspecify.annotations.Nullable;

/**
 * The state of one of the agent's inputs. An input with a problem is a blind spot in the node's
 * report.
 *
 * @param driversFault whether the problem lies with a GPU or its driver, and not with the agent's
 *     setup or permissions
 * @param demand the repair that the driver asks for, for a GPU that it cannot even identify
 */
public record SourceState(
    String name, @Nullable String problem, boolean driversFault, Recovery demand) {

  public SourceState(String name, @Nullable String problem) {
    this(name, problem, false, Recovery.UNKNOWN);
  }

  public boolean up() {
    return problem == null;
  }
}
