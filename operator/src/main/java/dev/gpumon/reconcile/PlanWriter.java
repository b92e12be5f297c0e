package dev.gpumon.reconcile;

import dev.gpumon.fleet.StoredGpuMonitoring;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/** Applies one part's plans, and raises an Event for each write. Not thread-safe. */
public record PlanWriter(Applier applier, EventRecorder events, Runnable onWrite) {
  /** {@code live} are the objects of ours that exist. */
  public AppliedPlan write(
      StoredGpuMonitoring resource, Plan plan, List<? extends HasMetadata> live) {
    ApplyOutcome outcome = applier.apply(plan, live);
    for (ApplyOutcome.Change change : outcome.changes()) {
      onWrite.run();
      events.raise(Events.about(resource), change.reason(), change.message());
    }
    return new AppliedPlan(plan, outcome);
  }
}
