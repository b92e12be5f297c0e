package dev.gpumon.reconcile;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a reconcile should write, and what it has found.
 *
 * @param sequences each is written in order and stops at a failure; they do not depend on each
 *     other
 * @param stall what only a person can mend, if anything
 * @param waiting whether to look again soon even if nothing changes
 */
public record Plan(
    List<List<Step>> sequences,
    List<ConditionUpdate> findings,
    @Nullable ConditionUpdate stall,
    GpuMonitoringStatus.@Nullable Exporter exporter,
    boolean waiting) {
  public static Plan of(List<List<Step>> sequences, List<ConditionUpdate> findings) {
    return new Plan(sequences, findings, null, null, false);
  }

  public Stream<Step> steps() {
    return sequences.stream().flatMap(List::stream);
  }
}
