package dev.gpumon.base.kube;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One condition in the status of an API object, for the records that {@link ApiJson} binds. */
public record StatusCondition(
    String type,
    String status,
    String reason,
    String message,
    @Nullable Instant lastTransitionTime) {

  public static Optional<StatusCondition> find(List<StatusCondition> conditions, String type) {
    return conditions.stream().filter(condition -> condition.type().equals(type)).findFirst();
  }

  /** Whether there is a condition of this type and its status is True. */
  public static boolean isTrue(List<StatusCondition> conditions, String type) {
    return find(conditions, type).filter(found -> found.status().equals("True")).isPresent();
  }
}
