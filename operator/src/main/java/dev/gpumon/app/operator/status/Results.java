package dev.gpumon.app.operator.status;

import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.Plan;

/** To be deleted when ExporterPart has stopped using it. */
public final class Results {
  private Results() {}

  public record Applied(Plan plan, ApplyOutcome outcome) {}
}
