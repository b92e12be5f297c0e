package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.node.NodeView;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;

/**
 * A health check of a node.
 *
 * @param leastPause the shortest time between two runs
 * @param overdue what it means if a run takes longer than {@code timeout}
 */
public record NodeCheck(
    HealthSpec.Check name,
    Function<Input, List<CheckOutcome>> run,
    Duration leastPause,
    Duration timeout,
    CheckOutcome overdue) {
  /**
   * What the last poll saw.
   *
   * @param settling whether a boot or maintenance is so recent that links may still be coming up
   */
  public record Input(
      NodeView view, boolean maintenance, boolean settling, HealthSettings settings) {}

  /** It does no I/O, so it needs neither a thread nor a timeout. */
  public static NodeCheck inMemory(HealthSpec.Check name, Function<Input, List<CheckOutcome>> run) {
    return new NodeCheck(name, run, Duration.ZERO, Duration.ZERO, CheckOutcome.unknown("", ""));
  }

  static NodeCheck quick(HealthSpec.Check name, Function<Input, List<CheckOutcome>> run) {
    return new NodeCheck(
        name, run, Duration.ZERO, Duration.ofSeconds(10), CheckOutcome.unknown("", "timed out"));
  }
}
