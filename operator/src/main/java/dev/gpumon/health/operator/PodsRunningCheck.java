package dev.gpumon.health.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the pods that should run and do not. A watch of every pod would cost more memory than the
 * whole rest of the operator, so the list is streamed, and less often the larger it is.
 */
record PodsRunningCheck(KubernetesClient client) implements ClusterCheck {
  private static final Duration TIME_TO_START = Duration.ofMinutes(5);
  private static final long MAX_PAUSE_SECONDS = 900;
  private static final long BYTES_PER_SECOND_OF_PAUSE = 1 << 20;
  private static final int MAX_NAMED = 5;

  private record Pod(PodMetadata metadata, Spec spec, Status status) {}

  private record PodMetadata(
      String namespace,
      String name,
      @Nullable Instant creationTimestamp,
      @Nullable String deletionTimestamp,
      List<Owner> ownerReferences) {}

  private record Owner(String kind) {}

  private record Spec(
      String nodeName,
      @Nullable String schedulerName,
      List<Named> schedulingGates,
      List<Named> resourceClaims,
      List<Container> containers,
      List<Container> initContainers) {}

  private record Named(String name) {}

  private record Container(Requirements resources) {}

  private record Requirements(Map<String, String> limits) {}

  private record Status(
      String phase, @Nullable Instant startTime, List<ContainerStatus> containerStatuses) {}

  private record ContainerStatus(State state) {}

  private record State(@Nullable Running running, Terminated terminated) {
    boolean isRunningOrSucceeded() {
      return running != null || Objects.equals(terminated.exitCode(), 0);
    }
  }

  private record Running(String startedAt) {}

  private record Terminated(@Nullable Integer exitCode) {}

  @Override
  public Check id() {
    return Check.PodsRunning;
  }

  /** The pause goes by the list's size and not by its duration, which a stall would stretch. */
  @Override
  public Run run(Set<String> extraGpuResources, Instant now) {
    List<String> named = new ArrayList<>();
    var down = new AtomicInteger();
    ResourceQuery<String> podsThatAreDown =
        ResourceQuery.of(
                "the pods",
                ApiPaths.core(null, "pods"),
                Pod.class,
                pod ->
                    isDown(pod, extraGpuResources, now)
                        ? pod.metadata().namespace() + "/" + pod.metadata().name()
                        : null)
            .where("status.phase!=Succeeded");
    try {
      ApiStream.Listed listed =
          podsThatAreDown.forEach(
              client,
              pod -> {
                if (down.incrementAndGet() <= MAX_NAMED) {
                  named.add(pod);
                }
              });
      long pause = Math.min(MAX_PAUSE_SECONDS, listed.size() / BYTES_PER_SECOND_OF_PAUSE);
      return new Run(result(named, down.get()), Duration.ofSeconds(pause));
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

  private static boolean isDown(Pod pod, Set<String> extraGpuResources, Instant now) {
    return !isRunning(pod.status())
        && !isFailedJob(pod)
        && !isStartingOrStopping(pod, now)
        && !isQueued(pod.spec(), extraGpuResources);
  }

  private static boolean isRunning(Status status) {
    return status.phase().equals("Running")
        && status.containerStatuses().stream()
            .allMatch(container -> container.state().isRunningOrSucceeded());
  }

  private static boolean isFailedJob(Pod pod) {
    return pod.status().phase().equals("Failed")
        && pod.metadata().ownerReferences().stream().anyMatch(owner -> owner.kind().equals("Job"));
  }

  /** Time in a queue does not count as starting, so the start time comes before the creation. */
  private static boolean isStartingOrStopping(Pod pod, Instant now) {
    Instant created = requireNonNullElse(pod.metadata().creationTimestamp(), now);
    Instant started = requireNonNullElse(pod.status().startTime(), created);
    return pod.metadata().deletionTimestamp() != null || now.isBefore(started.plus(TIME_TO_START));
  }

  /**
   * Whether it waits for GPUs, or a batch scheduler holds it back. A busy cluster always has some.
   */
  private static boolean isQueued(Spec spec, Set<String> extraGpuResources) {
    if (!spec.nodeName().isEmpty()) {
      return false;
    }
    boolean heldBack =
        !spec.schedulingGates().isEmpty()
            || (spec.schedulerName() != null && !spec.schedulerName().equals("default-scheduler"));
    boolean asksForGpus =
        !spec.resourceClaims().isEmpty()
            || Stream.concat(spec.containers().stream(), spec.initContainers().stream())
                .flatMap(container -> container.resources().limits().keySet().stream())
                .anyMatch(resource -> GpuResources.grants(resource, extraGpuResources));
    return heldBack || asksForGpus;
  }
}
