package dev.gpumon.health.operator;

import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.input.Durations;
import dev.gpumon.fleet.PodList;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Repeats one {@link ClusterCheck} while {@link ClusterChecksPart} has it enabled, and keeps its
 * last result. Each check has its own worker, so that a slow list of pods does not delay the
 * others.
 */
public final class ClusterCheckWorker implements Part {
  /** How long a result still counts once the next run is due. */
  private static final Duration MAX_DELAY = Duration.ofMinutes(10);

  private final ClusterCheck check;
  private final InstantSource clock;
  private final Duration minPause;
  private final Runnable onChange;

  /** Null while the check is disabled. */
  private volatile @Nullable Set<String> extraGpuResources;

  private volatile CheckResult lastResult;
  private volatile Instant nextRun = Instant.MIN;

  private ClusterCheckWorker(
      ClusterCheck check, InstantSource clock, Timings timings, Runnable onChange) {
    this.check = check;
    this.clock = clock;
    this.minPause = timings.clusterCheckInterval();
    this.onChange = onChange;
    this.lastResult = CheckResult.pending(check.id().name());
  }

  public static ClusterCheckWorker pods(
      PodList pods, InstantSource clock, Timings timings, Runnable onChange) {
    return new ClusterCheckWorker(new PodsRunningCheck(pods), clock, timings, onChange);
  }

  public static ClusterCheckWorker controlPlane(
      KubernetesClient client, InstantSource clock, Timings timings, Runnable onChange) {
    return new ClusterCheckWorker(new ControlPlaneCheck(client), clock, timings, onChange);
  }

  @Override
  public String name() {
    return "check-" + check.id();
  }

  @Override
  public Schedule schedule() {
    return Schedule.WORKER;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    Set<String> resources = extraGpuResources;
    if (resources != null && clock.instant().isAfter(nextRun)) {
      ClusterCheck.Run run = runCheck(resources);
      nextRun = clock.instant().plus(Collections.max(List.of(minPause, run.pause())));
      if (!run.result().equals(lastResult)) {
        lastResult = run.result();
        onChange.run();
      }
    }
    return PartReport.EMPTY;
  }

  private ClusterCheck.Run runCheck(Set<String> resources) {
    try {
      return check.run(resources, clock.instant());
    } catch (RuntimeException | Error e) {
      return new ClusterCheck.Run(
          new CheckResult(check.id().name(), CheckResult.Result.UNKNOWN, Text.cause(e)),
          Duration.ZERO);
    }
  }

  Check check() {
    return check.id();
  }

  /** A run that hangs must not leave an old pass standing. */
  CheckResult lastResult() {
    Instant due = nextRun;
    if (due.equals(Instant.MIN) || clock.instant().isBefore(due.plus(MAX_DELAY))) {
      return lastResult;
    }
    return new CheckResult(
        check.id().name(),
        CheckResult.Result.UNKNOWN,
        "its last run is " + Durations.rounded(MAX_DELAY) + " overdue");
  }

  void enable(Set<String> currentExtraGpuResources) {
    extraGpuResources = currentExtraGpuResources;
  }

  /**
   * Also forgets the last result, which would be old by the time that the check is enabled again.
   */
  void disable() {
    extraGpuResources = null;
    lastResult = CheckResult.pending(check.id().name());
    nextRun = Instant.MIN;
  }
}
