package dev.gpumon.health.operator;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.GpuResources;
import dev.gpumon.api.monitoring.HealthSpec.Check;
import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.CheckResult.Result;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The cluster checks that no watch serves. Watching every pod would cost more memory than all else,
 * so they are streamed by, and less often the more there is of them.
 */
public final class ClusterProbe implements AutoCloseable {
  private static final Duration STARTING = Duration.ofMinutes(5);
  private static final long LONGEST_PAUSE_SECONDS = 900;
  private static final long BYTES_A_SECOND = 1 << 20;
  private static final int MOST_NAMED = 5;

  private static final Fields POD =
      Fields.of(
          "metadata/creationTimestamp,deletionTimestamp",
          "metadata/ownerReferences/kind",
          "spec/nodeName,schedulerName",
          "spec/schedulingGates/name",
          "spec/resourceClaims/name",
          "spec/containers/resources/limits",
          "spec/initContainers/resources/limits",
          "status/phase,startTime",
          "status/containerStatuses/state/running",
          "status/containerStatuses/state/terminated/exitCode");

  /** A check's result, and how long it stands. */
  record Probed(CheckResult result, Duration pause) {}

  private final KubernetesClient client;
  private final Clock clock;
  private final Duration shortestPause;
  private final Runnable onChange;
  private final Map<Check, CheckResult> results = new ConcurrentHashMap<>();
  private final Map<Check, Instant> due = new ConcurrentHashMap<>();
  private final Map<Check, ScheduledExecutorService> running = new ConcurrentHashMap<>();
  private volatile Set<String> extraResources = Set.of();

  public ClusterProbe(
      KubernetesClient client, Clock clock, Duration shortestPause, Runnable onChange) {
    this.shortestPause = shortestPause;
    this.client = client;
    this.clock = clock;
    this.onChange = onChange;
  }

  /** The latest results. Nothing runs until this is called, so a standby asks nothing. */
  public List<CheckResult> latest(Set<Check> disabled, Set<String> extraGpuResources) {
    extraResources = extraGpuResources;
    List<CheckResult> latest = new ArrayList<>();
    for (Check check : List.of(Check.PodsRunning, Check.ControlPlane)) {
      if (disabled.contains(check)) {
        Optional.ofNullable(running.remove(check)).ifPresent(ScheduledExecutorService::shutdown);
        results.remove(check);
        due.remove(check);
      } else {
        running.computeIfAbsent(
            check, unused -> Threads.repeat("probe", Duration.ofSeconds(1), () -> runIfDue(check)));
        latest.add(results.getOrDefault(check, CheckResult.pending(check.name())));
      }
    }
    return latest;
  }

  private void runIfDue(Check check) {
    if (clock.instant().isAfter(due.getOrDefault(check, Instant.MIN))) {
      Probed probed =
          check == Check.ControlPlane
              ? new Probed(controlPlane(), shortestPause)
              : pods(clock.instant());
      due.put(check, clock.instant().plus(probed.pause()));
      if (!probed.result().equals(results.put(check, probed.result()))) {
        onChange.run();
      }
    }
  }

  CheckResult controlPlane() {
    String name = Check.ControlPlane.name();
    try {
      return client.raw("/livez") != null
          ? new CheckResult(name, Result.PASS, "/livez passes")
          : new CheckResult(name, Result.UNKNOWN, "the API server has no /livez");
    } catch (KubernetesClientException e) {
      return new CheckResult(
          name,
          e.getCode() / 100 == 4 ? Result.UNKNOWN : Result.FAIL,
          "/livez: " + (e.getCode() > 0 ? "HTTP " + e.getCode() : Text.cause(e)));
    }
  }

  /** The pause goes by the list's size and never by its time, which a stall would stretch. */
  Probed pods(Instant now) {
    String name = Check.PodsRunning.name();
    List<String> named = new ArrayList<>();
    var down = new AtomicInteger();
    long size;
    try {
      size =
          ApiStream.list(
                  client,
                  ApiStream.with("/api/v1/pods", "fieldSelector", "status.phase!=Succeeded"),
                  POD,
                  pod -> {
                    if (isDown(pod, now) && down.incrementAndGet() <= MOST_NAMED) {
                      named.add(
                          pod.at("/metadata/namespace").asText()
                              + "/"
                              + pod.at("/metadata/name").asText());
                    }
                  })
              .size();
    } catch (KubernetesClientException e) {
      return new Probed(
          new CheckResult(name, Result.UNKNOWN, "cannot list the pods: " + Text.cause(e)),
          shortestPause);
    }
    int more = down.get() - named.size();
    return new Probed(
        named.isEmpty()
            ? new CheckResult(
                name, Result.PASS, "every pod runs, is new, is queued or has finished")
            : new CheckResult(
                name,
                Result.FAIL,
                "not running: "
                    + String.join(", ", named)
                    + (more > 0 ? " and " + more + " more" : "")),
        Duration.ofSeconds(
            Math.min(
                LONGEST_PAUSE_SECONDS,
                Math.max(shortestPause.toSeconds(), size / BYTES_A_SECOND))));
  }

  private boolean isDown(JsonNode pod, Instant now) {
    String phase = pod.at("/status/phase").asText();
    boolean finishedJob =
        phase.equals("Failed")
            && pod.at("/metadata/ownerReferences").findValuesAsText("kind").contains("Job");
    // The time in a queue is no part of starting.
    boolean passing =
        pod.at("/metadata/deletionTimestamp").isTextual()
            || Kube.time(pod.at("/status/startTime"))
                .or(() -> Kube.time(pod.at("/metadata/creationTimestamp")))
                .orElse(now)
                .plus(STARTING)
                .isAfter(now);
    boolean running =
        phase.equals("Running")
            && pod.at("/status/containerStatuses")
                .valueStream()
                .allMatch(
                    container ->
                        container.at("/state/running").isObject()
                            || container.at("/state/terminated/exitCode").asInt(1) == 0);
    return !running && !finishedJob && !passing && !isQueued(pod.path("spec"));
  }

  /** It waits for GPUs, or a batch scheduler holds it back. On a busy cluster some always are. */
  private boolean isQueued(JsonNode spec) {
    return spec.path("nodeName").asText().isEmpty()
        && (!spec.path("schedulingGates").isEmpty()
            || !spec.path("resourceClaims").isEmpty()
            || !spec.path("schedulerName").asText("default-scheduler").equals("default-scheduler")
            || spec.findValues("limits").stream()
                .flatMap(JsonNode::propertyStream)
                .anyMatch(limit -> GpuResources.grants(limit.getKey(), extraResources)));
  }

  @Override
  public void close() {
    running.values().forEach(ScheduledExecutorService::shutdownNow);
  }
}
