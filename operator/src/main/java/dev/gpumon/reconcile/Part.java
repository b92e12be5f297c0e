package dev.gpumon.reconcile;

import dev.gpumon.fleet.StoredGpuMonitoring;
import java.util.List;

/**
 * One job of the operator. Each part observes, plans and writes by itself. If it throws or is late,
 * its own conditions turn Unknown with the cause, and the other parts go on.
 *
 * <p>A {@link PartRunner} calls {@link #run} and {@link #cleanUp} on one thread, so a part needs no
 * locks for its own state. To add a part, implement this interface in the feature's {@code
 * operator} folder, and add one line to {@code app.operator.Parts}.
 */
public interface Part {
  /** When a part runs, and whether the status waits for it. */
  enum Schedule {
    /** It runs once in each reconcile, and the status waits for it until the timeout. */
    EACH_RECONCILE,

    /**
     * It runs every second with the latest snapshot, but only while the fleet is known. The status
     * shows its last result until that is too old. This suits work that can take minutes.
     */
    BACKGROUND,

    /**
     * It works off a queue several times a second, whether or not the fleet is known. It has no
     * conditions and no series in gpumon_part_up.
     */
    WORKER
  }

  /** Names the part's thread, its log lines and its series in gpumon_part_up. */
  String name();

  Schedule schedule();

  /** The types of the conditions that turn Unknown when this part has no result. */
  default List<String> conditions() {
    return List.of();
  }

  /**
   * The types of the conditions that only some setups have. When this part has no result, they turn
   * Unknown if the status has them, and otherwise stay absent.
   */
  default List<String> optionalConditions() {
    return List.of();
  }

  /** Does one pass. A {@code BadInputException} means that the spec is invalid. */
  PartReport run(Snapshot snapshot);

  /**
   * Undoes what this part has done, because the GpuMonitoring is being deleted. It is called again
   * about every second until the deletion ends.
   */
  default Cleanup cleanUp(StoredGpuMonitoring resource) {
    return Cleanup.DONE;
  }

  /** Whether the GpuMonitoring must stay for as long as {@link #cleanUp} fails or has not ended. */
  default boolean blocksDeletion() {
    return false;
  }
}
