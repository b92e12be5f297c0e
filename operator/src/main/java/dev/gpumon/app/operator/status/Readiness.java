package dev.gpumon.app.operator.status;

import dev.gpumon.app.operator.install.InstallPart;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.PartResults;
import dev.gpumon.reconcile.Result;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out the conditions Ready, Stalled and Reconciling, which Helm, Flux and Argo CD read. They
 * follow kstatus: Ready means that our writes were accepted, and Stalled and Reconciling never
 * appear together. Pure.
 */
final class Readiness {
  private static final String READY = "Ready";
  private static final String RECONCILING = "Reconciling";

  /** The parts that apply a plan. Ready is Unknown while one of them has no result. */
  private static final List<String> APPLYING_PARTS =
      List.of(InstallPart.NAME, Statuses.EXPORTER_PART);

  private Readiness() {}

  static List<ConditionUpdate> of(PartResults results, boolean suspended) {
    if (results.of(InstallPart.NAME) instanceof Result.Invalid<PartReport> invalid) {
      return stalled("InvalidSpec", invalid.error());
    }
    Optional<ConditionUpdate> stall =
        results.applied().flatMap(applied -> Stream.ofNullable(applied.plan().stall())).findFirst();
    if (stall.isPresent()) {
      return stalled(stall.get().reason(), stall.get().text());
    }
    Optional<ApplyOutcome.Failure> worstFailure =
        results
            .applied()
            .flatMap(applied -> applied.outcome().failures().stream())
            .max(Comparator.comparing(ApplyOutcome.Failure::refused));
    if (worstFailure.isPresent()) {
      String message = worstFailure.get().message();
      return worstFailure.get().refused()
          ? stalled("WriteRefused", message)
          : retrying(false, message);
    }
    for (String part : APPLYING_PARTS) {
      Result<PartReport> result = results.of(part);
      if (result.known().isEmpty()) {
        return retrying(null, result.unknownCondition(READY).message());
      }
    }
    return List.of(
        suspended
            ? new ConditionUpdate(
                READY, true, "Suspended", "spec.suspend is set: nothing is applied.")
            : new ConditionUpdate(READY, true, "Applied", "Everything is applied."));
  }

  private static List<ConditionUpdate> stalled(String reason, String message) {
    return List.of(
        new ConditionUpdate(READY, false, reason, message),
        new ConditionUpdate(ConditionUpdate.STALLED, true, reason, message));
  }

  private static List<ConditionUpdate> retrying(@Nullable Boolean ready, String message) {
    return List.of(
        new ConditionUpdate(READY, ready, "Retrying", message),
        new ConditionUpdate(RECONCILING, true, "Retrying", message));
  }
}
