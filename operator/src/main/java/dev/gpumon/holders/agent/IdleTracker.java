package dev.gpumon.holders.agent;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.PodFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One stake through time: its holder's processes in this poll, and since when they have been idle.
 */
final class IdleTracker {

  private static final double LEAST_WORK = 0.01;

  /** A job that pauses to load data or save its state is not idle, and is no reason to write. */
  private static final Duration IDLE_AFTER = Duration.ofMinutes(5);

  /** What was known stands through a gap this long. A MIG instance is measured once a minute. */
  private static final Duration LONGEST_GAP = Duration.ofMinutes(2);

  GpuShare stake;
  final List<GpuProcess> processes = new ArrayList<>();
  private final Instant firstSeen;
  private @Nullable Instant quietSince;
  private @Nullable Instant measuredAt;
  private boolean idle;

  /** {@code before} is what the last report said of it. */
  IdleTracker(GpuShare stake, @Nullable GpuHolder before, Instant now) {
    this.stake = stake;
    firstSeen = before == null ? now : Instant.parse(before.since());
    quietSince =
        before == null || before.idleSince() == null ? null : Instant.parse(before.idleSince());
    measuredAt = before != null && before.measured() ? now : null;
    idle = quietSince != null;
  }

  /** Returns whether the report should now say something else. */
  boolean note(double utilization, Instant now) {
    boolean wasMeasured = measuredAt != null;
    boolean wasIdle = idle;
    if (!Double.isNaN(utilization)) {
      measuredAt = now;
      quietSince = utilization >= LEAST_WORK ? null : requireNonNullElse(quietSince, now);
      idle = quietSince != null && (idle || !now.isBefore(quietSince.plus(IDLE_AFTER)));
    } else if (measuredAt != null && now.isAfter(measuredAt.plus(LONGEST_GAP))) {
      measuredAt = null;
      quietSince = null;
      idle = false;
    }
    return idle != wasIdle || wasMeasured != (measuredAt != null);
  }

  GpuHolder describe(List<IllegalProcess> findings) {
    PodFacts pod = stake.pod();
    Device device = stake.device();
    return new GpuHolder(
        device.uuid(),
        stake.gpu().index(),
        device.gpuInstance(),
        stake.gpu().model(),
        pod == null ? null : pod.namespace(),
        pod == null ? null : pod.name(),
        pod == null ? null : pod.uid(),
        stake.workload(),
        Math.round(stake.share() * 1e4) / 1e4,
        stake.memoryBytes(),
        Kube.timestamp(requireNonNullElse(stake.since(), firstSeen)),
        idle ? Kube.timestamp(requireNonNull(quietSince)) : null,
        measuredAt != null,
        (int)
            findings.stream()
                .filter(
                    each -> device.overlaps(new Device(each.gpuUuid(), each.gpuInstance(), null)))
                .count());
  }
}
