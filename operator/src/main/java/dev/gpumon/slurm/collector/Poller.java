package dev.gpumon.slurm.collector;

import dev.gpumon.base.metrics.Series;
import java.io.IOException;
import java.time.Instant;
import java.util.function.Consumer;

/** One source of the {@link SlurmCollector}'s figures. Not thread-safe. */
public interface Poller {
  /** The value of the label source in gpumon_slurm_source_up. */
  String name();

  /**
   * Reads the source, and adds its series to {@code out}.
   *
   * @param warn is told of each figure that is missing from a poll that otherwise succeeds
   * @throws IOException if the poll failed. Only series that are still true have then been added.
   */
  void poll(Instant now, Series out, Consumer<String> warn) throws IOException;
}
