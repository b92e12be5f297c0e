package dev.gpumon.reconcile;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a part wants to write in one reconcile, and the conditions that it has found. A pure planner
 * makes it, and the {@link Applier} carries it out.
 *
 * @param sequences each is written in order and stops at a failure; they do not depend on each
 *     other
 * @param stall what only a person can mend, if anything
 * @param exporter {@code status.exporter}; only the exporter's plan has it
 * @param waiting whether to reconcile again soon even if nothing changes
 */
public record Plan(
    List<List<Step>> sequences,
    List<ConditionUpdate> conditions,
    @Nullable ConditionUpdate stall,
    GpuMonitoringStatus.@Nullable Exporter exporter,
    boolean waiting) {
  public static Plan of(List<List<Step>> sequences, List<ConditionUpdate> conditions) {
    return new Plan(
        sequences, conditions, /* stall= */ null, /* exporter= */ null, /* waiting= */ false);
  }

  public Stream<Step> steps() {
    return sequences.stream().flatMap(List::stream);
  }
}
