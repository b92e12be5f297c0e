package dev.gpumon.app.operator;

import dev.gpumon.base.Build;
import dev.gpumon.base.Timings;
import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.function.Supplier;

/** Sets the condition CrdsCurrent, which says when an upgrade has left the CRDs behind. */
final class CrdsPart implements Part {
  private static final String CONDITION = "CrdsCurrent";
  private static final Duration PAUSE_WHILE_CURRENT = Duration.ofMinutes(5);

  /** Someone who has just applied the CRDs wants to see the condition change. */
  private static final Duration PAUSE_OTHERWISE = Duration.ofSeconds(10);

  private final Supplier<List<String>> listOutdated;
  private final InstantSource clock;
  private Instant checkedAt = Instant.EPOCH;
  private Result<List<String>> outdated = new Result.Starting<>();

  /** {@code listOutdated} asks the server for the names of the CRDs that are missing or too old. */
  CrdsPart(Supplier<List<String>> listOutdated, InstantSource clock) {
    this.listOutdated = listOutdated;
    this.clock = clock;
  }

  @Override
  public String name() {
    return "crds";
  }

  @Override
  public Schedule schedule() {
    return Schedule.BACKGROUND;
  }

  @Override
  public List<String> conditions() {
    return List.of(CONDITION);
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    boolean current = outdated.known().filter(List::isEmpty).isPresent();
    Duration pause = current ? PAUSE_WHILE_CURRENT : PAUSE_OTHERWISE;
    if (Timings.hasPassed(pause, checkedAt, clock.instant())) {
      checkedAt = clock.instant();
      outdated = Result.of(listOutdated);
    }
    return PartReport.of(
        outdated
            .known()
            .map(CrdsPart::condition)
            .orElseGet(() -> outdated.unknownCondition(CONDITION)));
  }

  private static ConditionUpdate condition(List<String> outdated) {
    if (outdated.isEmpty()) {
      return new ConditionUpdate(
          CONDITION,
          true,
          "Current",
          "The CRDs have every field of release " + Build.VERSION + ".");
    }
    return new ConditionUpdate(
        CONDITION,
        false,
        "CrdsTooOld",
        "These CRDs are missing, or older than the operator's "
            + Build.VERSION
            + ": "
            + String.join(", ", outdated)
            + ". What is stored stays, but newer fields cannot be set or reported. "
            + InstalledCrds.FIX);
  }
}
