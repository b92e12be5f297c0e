package dev.gpumon.slurm.collector;

import dev.gpumon.base.metrics.Series;
import java.io.IOException;
import java.time.Instant;
import java.util.function.Consumer;

/** One source of the collector. For one thread. */
public interface Poller {
  /** Its name in gpumon_slurm_source_up. */
  String name();

  /**
   * Throws if the poll failed, having added only what is still true. {@code note} hears of a figure
   * that is missing from a poll which stands.
   */
  void poll(Instant now, Series out, Consumer<String> note) throws IOException;
}
