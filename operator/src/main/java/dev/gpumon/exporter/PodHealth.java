package dev.gpumon.exporter;

import dev.gpumon.fleet.ExporterPod;
import java.time.Duration;
import java.time.Instant;

/**
 * Judges dcgm-exporter's pods by their status alone, at one moment. The agent and the operator both
 * use it, so that they agree on when a pod has finished starting.
 *
 * @param soak how long a pod must stay Ready before it counts as stable. Older GPU Operators set no
 *     probe, so a pod that is about to exit looks Ready for a while.
 */
public record PodHealth(Duration soak, Instant now) {
  private static final Duration STUCK_AFTER = Duration.ofMinutes(3);

  /** Whether the pod has been Ready for the whole soak time. */
  public boolean isStable(ExporterPod pod) {
    return pod.ready() && !now.isBefore(pod.since().plus(soak));
  }

  /** Whether the pod restarts again and again. One restart can be chance, so it takes two. */
  public boolean keepsCrashing(ExporterPod pod) {
    return !isStable(pod) && pod.deleted() == null && pod.restarts() >= 2;
  }

  /** Whether the pod keeps crashing, or takes too long to start or to stop. */
  public boolean isUnhealthy(ExporterPod pod) {
    Instant deleted = pod.deleted();
    if (deleted != null) {
      return now.isAfter(deleted.plus(STUCK_AFTER));
    }
    return keepsCrashing(pod) || (!pod.ready() && now.isAfter(pod.since().plus(STUCK_AFTER)));
  }
}
