package dev.gpumon.health.agent.checks;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.settings.HealthSettings;
import dev.gpumon.node.NodeView;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * A health check of a node. {@link NodeChecks} lists all of them. The agent never starts a check
 * while its last run is still going, and turns an exception into the result "unknown".
 */
public interface NodeCheck {
  /**
   * What the agent's last poll saw.
   *
   * @param settling whether a boot or maintenance is so recent that links may still be coming up
   */
  record Input(NodeView view, boolean maintenance, boolean settling, HealthSettings settings) {}

  /**
   * How a check runs on a thread of its own.
   *
   * @param minInterval the shortest time between the starts of two runs
   * @param onTimeout the outcome that is shown while a run takes longer than {@code timeout}
   */
  record Background(Duration minInterval, Duration timeout, CheckOutcome onTimeout) {
    /** For a check that only reads a few small files. */
    static final Background QUICK =
        new Background(Duration.ZERO, Duration.ofSeconds(10), CheckOutcome.unknown("timed out"));
  }

  Check name();

  /** Returns at least one outcome: one for each GPU, disk or port, or one for the whole node. */
  List<CheckOutcome> run(Input input);

  /**
   * A check that does I/O must override this, because I/O can block. By default a check runs inside
   * the poll, with no timeout.
   */
  default Optional<Background> background() {
    return Optional.empty();
  }

  /**
   * A check that reads the node's own files must return true. An unprivileged agent does not run
   * it, because it would examine the files of its own container, and pass.
   */
  default boolean needsPrivileges() {
    return false;
  }
}
