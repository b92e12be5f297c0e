package dev.gpumon.reconcile;

import java.util.List;

/** The writes of a {@link Plan} that the {@link Applier} has made, and those that failed. */
public record ApplyOutcome(List<Change> changes, List<Failure> failures) {

  /** A write that changed something, with the reason and message for its Kubernetes Event. */
  public record Change(EventReason reason, String message) {}

  /** {@code refused} means that a retry will not help until a person acts. */
  public record Failure(Step step, String message, boolean refused) {}
}
