package dev.gpumon.reconcile;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The results of all parts in one reconcile, in the order of the list of parts. */
public record PartResults(List<Entry> entries) {
  public record Entry(Part part, Result<PartReport> result) {}

  /** Returns the result of the part with this name. */
  public Result<PartReport> of(String name) {
    return entries.stream()
        .filter(entry -> entry.part().name().equals(name))
        .findFirst()
        .orElseThrow()
        .result();
  }

  /** Returns the reports of the parts that have one. */
  public Stream<PartReport> reports() {
    return entries.stream().flatMap(entry -> entry.result().known().stream());
  }

  /** Returns the plans that were applied. */
  public Stream<AppliedPlan> applied() {
    return reports().flatMap(report -> Stream.ofNullable(report.applied()));
  }

  /** Returns one line for each part that failed, and one for each write that failed. */
  public List<String> failures() {
    List<String> failures = new ArrayList<>();
    for (Entry entry : entries) {
      if (entry.result() instanceof Result.Failed<PartReport> failed) {
        failures.add(entry.part().name() + ": " + failed.cause());
      }
    }
    applied()
        .flatMap(plan -> plan.outcome().failures().stream())
        .forEach(failure -> failures.add(failure.message()));
    return failures;
  }
}
