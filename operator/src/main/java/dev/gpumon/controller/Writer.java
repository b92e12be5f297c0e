package dev.gpumon.controller;

import dev.gpumon.controller.apply.Applier;
import dev.gpumon.controller.apply.Events;
import dev.gpumon.controller.apply.Outcome;
import dev.gpumon.controller.plan.Plan;
import dev.gpumon.controller.status.Results;
import dev.gpumon.fleet.Monitoring;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/** Applies one part's plans, with an Event for each write. For one thread. */
record Writer(Applier applier, Events events, OperatorMetrics metrics) {
  Results.Applied apply(Monitoring resource, Plan plan, List<? extends HasMetadata> live) {
    Outcome outcome = applier.apply(plan, live);
    for (Outcome.Change change : outcome.changes()) {
      metrics.wrote();
      events.note(Events.about(resource), change.reason(), change.message());
    }
    return new Results.Applied(plan, outcome);
  }
}
