package dev.gpumon.controller.observe;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One pod of dcgm-exporter.
 *
 * @param configMap the metrics ConfigMap that it mounts; empty for none
 * @param since when it last became Ready, or stopped being so
 * @param lastExit how its container last ended, in words
 */
public record ExporterPod(
    String namespace,
    String name,
    String node,
    String configMap,
    Instant created,
    @Nullable Instant deleted,
    boolean ready,
    Instant since,
    int restarts,
    boolean backingOff,
    String lastExit) {
  /** Older GPU Operators set no probe, so a pod that is about to exit looks Ready for a while. */
  private static final Duration SOAK = Duration.ofSeconds(30);

  private static final Duration STUCK = Duration.ofMinutes(3);

  static ExporterPod of(Pod pod) {
    ObjectMeta meta = pod.getMetadata();
    Instant created = Instant.parse(meta.getCreationTimestamp());
    Optional<ContainerStatus> status =
        pod.getStatus().getContainerStatuses().stream()
            .filter(each -> each.getName().startsWith(ExporterPods.NAME))
            .findFirst();
    return new ExporterPod(
        meta.getNamespace(),
        meta.getName(),
        requireNonNullElse(pod.getSpec().getNodeName(), ""),
        ExporterPods.configMapOf(pod.getSpec()),
        created,
        Optional.ofNullable(meta.getDeletionTimestamp()).map(Instant::parse).orElse(null),
        Kube.isReady(pod),
        pod.getStatus().getConditions().stream()
            .filter(condition -> condition.getType().equals("Ready"))
            .findFirst()
            .map(PodCondition::getLastTransitionTime)
            .map(Instant::parse)
            .orElse(created),
        status.map(ContainerStatus::getRestartCount).orElse(0),
        status
            .map(ContainerStatus::getState)
            .map(ContainerState::getWaiting)
            .filter(waiting -> "CrashLoopBackOff".equals(waiting.getReason()))
            .isPresent(),
        status
            .map(ContainerStatus::getLastState)
            .map(ContainerState::getTerminated)
            .map(end -> "exit code " + end.getExitCode() + ", " + end.getReason())
            .orElse("cause not known"));
  }

  public boolean settled(Instant now) {
    return ready && !now.isBefore(since.plus(SOAK));
  }

  /** One restart can be chance. */
  public boolean crashing(Instant now) {
    return !settled(now) && deleted == null && (restarts >= 2 || (restarts == 1 && backingOff));
  }

  /** It is not merely starting or stopping. */
  public boolean sick(Instant now) {
    return deleted != null
        ? now.isAfter(deleted.plus(STUCK))
        : !settled(now) && (restarts > 0 || backingOff || now.isAfter(since.plus(STUCK)));
  }
}
