package dev.gpumon.reconcile;

import dev.gpumon.app.operator.status.Results;
import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/** Applies one part's plans, with an Event for each write. For one thread. */
public record PlanWriter(Applier applier, Events events, OperatorMetrics metrics) {
  public Results.Applied apply(
      StoredGpuMonitoring resource, Plan plan, List<? extends HasMetadata> live) {
    ApplyOutcome outcome = applier.apply(plan, live);
    for (ApplyOutcome.Change change : outcome.changes()) {
      metrics.wrote();
      events.note(Events.about(resource), change.reason(), change.message());
    }
    return new Results.Applied(plan, outcome);
  }

  /** {@code live} are the objects of ours that exist. */
  public AppliedPlan write(
      StoredGpuMonitoring resource, Plan plan, List<? extends HasMetadata> live) {
    return new AppliedPlan(plan, apply(resource, plan, live).outcome());
  }
}
