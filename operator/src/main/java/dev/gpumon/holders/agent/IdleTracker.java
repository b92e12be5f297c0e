package dev.gpumon.holders.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.PodFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Follows one {@link GpuShare} from poll to poll, to tell since when it has been held and since
 * when it has been idle. {@link Holders} has one for each share.
 */
final class IdleTracker {

  private static final double MIN_WORK = 0.01;

  /** The last measurement counts for this long. The exporter measures only once a minute. */
  private static final Duration MAX_GAP = Duration.ofMinutes(2);

  private final Instant firstSeen;
  private @Nullable Pause pause;
  private @Nullable Instant measuredAt;

  /** {@code before} is the share's entry in the node's last report, if it had one. */
  IdleTracker(@Nullable GpuHolder before, Instant now) {

    firstSeen = before == null ? now : Instant.parse(before.since());
    pause =
        before == null || before.idleSince() == null
            ? null
            : new Pause(Instant.parse(before.idleSince()), /* idle= */ true);
    measuredAt = before != null && before.measured() ? now : null;
  }

  /** Takes the utilization of one poll, which is NaN if it could not be measured. */
  void record(double utilization, Instant now) {
    if (!Double.isNaN(utilization)) {
      measuredAt = now;
      pause = utilization >= MIN_WORK ? null : Pause.at(now, pause);
    } else if (measuredAt != null && now.isAfter(measuredAt.plus(MAX_GAP))) {
      measuredAt = null;
      pause = null;
    }
  }

  @Nullable Pause pause() {
    return pause;
  }

  GpuHolder reportEntry(GpuShare held, List<IllegalProcess> findings) {
    PodFacts pod = held.pod();
    Device device = held.device();
    return new GpuHolder(
        device.uuid(),
        held.gpu().index(),
        device.gpuInstance(),
        held.gpu().model(),
        pod == null ? null : pod.namespace(),
        pod == null ? null : pod.name(),
        pod == null ? null : pod.uid(),
        held.workload(),
        Math.round(held.share() * 1e4) / 1e4,
        held.memoryBytes(),
        Timestamps.format(requireNonNullElse(held.since(), firstSeen)),
        pause != null && pause.idle() ? Timestamps.format(pause.since()) : null,
        measuredAt != null,
        (int)
            findings.stream()
                .filter(
                    each -> device.overlaps(new Device(each.gpuUuid(), each.gpuInstance(), null)))
                .count());
  }
}
