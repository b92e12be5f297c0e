package dev.gpumon.base.kube;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The status of a pod, for use in the records that {@link ApiJson} binds. */
public record PodStatus(
    String phase,
    String reason,
    String message,
    String podIP,
    @Nullable Instant startTime,
    List<StatusCondition> conditions,
    List<Container> containerStatuses,
    List<Container> initContainerStatuses,
    List<Container> ephemeralContainerStatuses) {

  /** The status of one container. */
  public record Container(
      String name, String containerID, int restartCount, State state, State lastState) {}

  /** At most one of the three is set. */
  public record State(
      @Nullable Waiting waiting, @Nullable Running running, @Nullable Terminated terminated) {}

  public record Waiting(String reason, String message) {}

  public record Running(@Nullable Instant startedAt) {}

  public record Terminated(
      String containerID,
      int exitCode,
      String reason,
      String message,
      @Nullable Instant startedAt,
      @Nullable Instant finishedAt) {}

  public Optional<StatusCondition> condition(String type) {
    return StatusCondition.find(conditions, type);
  }

  /** Whether the condition Ready is True. It can be so while the pod is being deleted. */
  public boolean hasReadyCondition() {
    return StatusCondition.isTrue(conditions, "Ready");
  }
}
