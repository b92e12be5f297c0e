package dev.gpumon.reconcile;

import dev.gpumon.base.metrics.Metric;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one pass of a {@link Part} has found and done. The status and the operator's metrics are
 * made of these reports.
 *
 * @param applied its plan and the outcome of the writes, if those decide the condition Ready
 * @param samples its series in the operator's metrics, which go when the part fails
 */
public record PartReport(
    List<ConditionUpdate> conditions, @Nullable AppliedPlan applied, List<Sample> samples) {
  public static final PartReport EMPTY = of(List.of());

  /** The value of one series. */
  public record Sample(Metric metric, List<String> labels, double value) {}

  public static PartReport of(ConditionUpdate condition) {
    return of(List.of(condition));
  }

  public static PartReport of(List<ConditionUpdate> conditions) {
    return new PartReport(conditions, null, List.of());
  }

  public static PartReport of(AppliedPlan applied) {
    return new PartReport(applied.plan().conditions(), applied, List.of());
  }

  public PartReport withSamples(List<Sample> newSamples) {
    return new PartReport(conditions, applied, newSamples);
  }
}
