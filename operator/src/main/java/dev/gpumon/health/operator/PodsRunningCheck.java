package dev.gpumon.health.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.base.Text;
import dev.gpumon.fleet.ListedPod;
import dev.gpumon.fleet.PodList;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** Finds the pods that should run and do not. */
record PodsRunningCheck(PodList pods) implements ClusterCheck {
  private static final Duration TIME_TO_START = Duration.ofMinutes(5);
  private static final int MAX_NAMED = 5;

  @Override
  public Check id() {
    return Check.PodsRunning;
  }

  @Override
  public Run run(Set<String> extraGpuResources, Instant now) {
    List<String> named = new ArrayList<>();
    var down = new AtomicInteger();
    try {
      Duration pause =
          pods.forEach(
              pod -> {
                if (isDown(pod, extraGpuResources, now) && down.incrementAndGet() <= MAX_NAMED) {
                  named.add(pod.metadata().namespace() + "/" + pod.metadata().name());
                }
              });
      return new Run(result(named, down.get()), pause);
    } catch (KubernetesClientException e) {
      return new Run(
          new CheckResult(id().name(), Result.UNKNOWN, "cannot list the pods: " + Text.cause(e)),
          Duration.ZERO);
    }
  }

  private CheckResult result(List<String> named, int down) {
    if (down == 0) {
      return new CheckResult(
          id().name(), Result.PASS, "every pod runs, is new, is queued or has finished");
    }
    String more = down > named.size() ? " and " + (down - named.size()) + " more" : "";
    return new CheckResult(
        id().name(), Result.FAIL, "not running: " + String.join(", ", named) + more);
  }

  private static boolean isDown(ListedPod pod, Set<String> extraGpuResources, Instant now) {
    return !isRunning(pod.status())
        && !isFailedJob(pod)
        && !isStartingOrStopping(pod, now)
        && !isQueued(pod.spec(), extraGpuResources);
  }

  private static boolean isRunning(ListedPod.Status status) {
    return status.phase().equals("Running")
        && status.containerStatuses().stream()
            .map(ListedPod.ContainerStatus::state)
            .allMatch(
                state ->
                    state.running() != null || Objects.equals(state.terminated().exitCode(), 0));
  }

  private static boolean isFailedJob(ListedPod pod) {
    return pod.status().phase().equals("Failed")
        && pod.metadata().ownerReferences().stream().anyMatch(owner -> owner.kind().equals("Job"));
  }

  /** Time in a queue does not count as starting, so the start time comes before the creation. */
  private static boolean isStartingOrStopping(ListedPod pod, Instant now) {
    Instant created = requireNonNullElse(pod.metadata().creationTimestamp(), now);
    Instant started = requireNonNullElse(pod.status().startTime(), created);
    return pod.metadata().deletionTimestamp() != null || now.isBefore(started.plus(TIME_TO_START));
  }

  /**
   * Whether it waits for GPUs, or a batch scheduler holds it back. A busy cluster always has some.
   */
  private static boolean isQueued(ListedPod.Spec spec, Set<String> extraGpuResources) {
    if (!spec.nodeName().isEmpty()) {
      return false;
    }
    boolean heldBack = !spec.schedulingGates().isEmpty() || spec.hasOtherScheduler();
    boolean asksForGpus =
        !spec.resourceClaims().isEmpty()
            || spec.allContainers()
                .flatMap(container -> container.resources().limits().keySet().stream())
                .anyMatch(resource -> GpuResources.grants(resource, extraGpuResources));
    return heldBack || asksForGpus;
  }
}
