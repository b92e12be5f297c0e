package dev.gpumon.app.operator;

import dev.gpumon.base.Build;
import dev.gpumon.fleet.InstalledCrds;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Follower;
import dev.gpumon.reconcile.Result;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Says when the CRDs have been left behind by an upgrade. For one thread. */
final class CrdsPart {
  static final String CONDITION = "CrdsCurrent";

  private final KubernetesClient client;
  private final Clock clock;
  private Instant askedAt = Instant.EPOCH;
  private Result<List<String>> older = new Result.Starting<>();

  CrdsPart(KubernetesClient client, Clock clock) {
    this.client = client;
    this.clock = clock;
  }

  List<ConditionUpdate> run(Follower.Input unused) {
    Duration pause = Duration.ofSeconds(older.known().filter(List::isEmpty).isPresent() ? 300 : 10);
    if (Duration.between(askedAt, clock.instant()).abs().compareTo(pause) >= 0) {
      askedAt = clock.instant();
      older = Result.of(() -> InstalledCrds.olderThan(Build.VERSION, client));
    }
    return List.of(older.known().map(CrdsPart::finding).orElseGet(() -> older.excuse(CONDITION)));
  }

  private static ConditionUpdate finding(List<String> names) {
    return names.isEmpty()
        ? new ConditionUpdate(
            CONDITION,
            true,
            "Current",
            "The CRDs have every field of release " + Build.VERSION + ".")
        : new ConditionUpdate(
            CONDITION,
            false,
            "CrdsTooOld",
            "These CRDs are missing, or older than the operator's "
                + Build.VERSION
                + ": "
                + String.join(", ", names)
                + ". What is stored stays, but newer fields cannot be set or reported. "
                + InstalledCrds.FIX);
  }
}
