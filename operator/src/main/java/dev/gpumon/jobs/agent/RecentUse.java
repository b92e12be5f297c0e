package dev.gpumon.jobs.agent;

import dev.gpumon.api.jobreport.HeldGpu;
import dev.gpumon.api.jobreport.Mean;
import dev.gpumon.holders.agent.ShareUsage;
import org.jspecify.annotations.Nullable;

/** One GPU's use in the last five to ten minutes, which a tenant's {@code top} shows. */
final class RecentUse {
  private static final double WINDOW_SECONDS = 300;

  private @Nullable Mean previous;
  private @Nullable Mean current;
  private double memoryBytes = Double.NaN;

  void add(ShareUsage usage, double seconds) {
    if (current != null && current.seconds() >= WINDOW_SECONDS) {
      previous = current;
      current = null;
    }
    current = Mean.plus(current, Mean.of(usage.utilization(), seconds));
    memoryBytes = usage.usedMemoryBytes();
  }

  HeldGpu.Recent figures() {
    Mean mean = Mean.plus(previous, current);
    return new HeldGpu.Recent(
        mean == null ? null : Math.round(mean.value() * 100) / 100.0,
        Double.isNaN(memoryBytes) ? null : (long) memoryBytes);
  }
}
