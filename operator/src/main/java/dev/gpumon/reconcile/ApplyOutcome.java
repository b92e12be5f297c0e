package dev.gpumon.reconcile;

import java.util.List;

/**
 * What came of a plan.
 *
 * @param changes the writes that were made
 */
public record ApplyOutcome(List<Change> changes, List<Failure> failures) {

  /** In the words of an Event. */
  public record Change(String reason, String message) {}

  /** {@code refused} means that trying again will not help until a person acts. */
  public record Failure(Step step, String message, boolean refused) {}
}
