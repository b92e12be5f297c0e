package dev.gpumon.node.pods;

import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.PodStatus;
import dev.gpumon.verdict.PodOwner;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * When a pod started and how it ended, for its job's report. {@link PodWatch} remembers it for a
 * while after the pod is deleted, since many pods are gone before the agent's next poll.
 *
 * @param ownerUid the pod's own UID if it has no owner
 * @param server whether it runs until it is stopped, or has a readiness probe
 * @param outOfMemory when one of its containers was last killed for its memory
 * @param exit set once it has ended or is being deleted
 * @param over whether it has finished or is gone, and so holds no GPU
 */
public record PodLife(
    String ownerUid,
    @Nullable Instant created,
    @Nullable Instant scheduled,
    @Nullable Instant started,
    boolean server,
    @Nullable Instant outOfMemory,
    @Nullable PodExit exit,
    boolean over) {

  static PodLife of(PodJson pod, Instant now) {
    List<PodStatus.Terminated> runs =
        pod.status()
            .allContainers()
            .flatMap(each -> Stream.of(each.state(), each.lastState()))
            .flatMap(state -> Stream.ofNullable(state.terminated()))
            .toList();
    boolean server =
        pod.spec().restartPolicy().equals("Always")
            || pod.spec().containers().stream()
                .anyMatch(each -> each.readinessProbe() != null && asksForDevices(each));
    return new PodLife(
        PodOwner.of(pod.metadata()).uid(),
        pod.metadata().creationTimestamp(),
        pod.status().startTime(),
        firstStart(pod.status()),
        server,
        lastFinish(runs.stream().filter(run -> run.reason().equals("OOMKilled"))).orElse(null),
        exitOf(pod, now),
        Set.of("Succeeded", "Failed").contains(pod.status().phase()));
  }

  /** A proxy or another helper may have a probe in a pod that is no server. */
  private static boolean asksForDevices(PodJson.Container container) {
    return !container.resources().claims().isEmpty()
        || container.resources().limits().keySet().stream().anyMatch(name -> name.contains("/"));
  }

  private static @Nullable Instant firstStart(PodJson.Status status) {
    return status.containerStatuses().stream()
        .flatMap(each -> Stream.of(each.state(), each.lastState()))
        .flatMap(
            state ->
                Stream.concat(
                    Stream.ofNullable(state.running())
                        .flatMap(run -> Stream.ofNullable(run.startedAt())),
                    Stream.ofNullable(state.terminated())
                        .flatMap(run -> Stream.ofNullable(run.startedAt()))))
        .min(Comparator.naturalOrder())
        .orElse(null);
  }

  private static Optional<Instant> lastFinish(Stream<PodStatus.Terminated> runs) {
    return runs.flatMap(run -> Stream.ofNullable(run.finishedAt())).max(Comparator.naturalOrder());
  }

  private static @Nullable PodExit exitOf(PodJson pod, Instant now) {
    PodJson.Status status = pod.status();
    List<PodStatus.Terminated> ended =
        Stream.concat(status.containerStatuses().stream(), status.initContainerStatuses().stream())
            .filter(each -> each.state().running() == null)
            .flatMap(
                each ->
                    Stream.ofNullable(
                        each.state().terminated() != null
                            ? each.state().terminated()
                            : each.lastState().terminated()))
            .toList();
    String name = pod.metadata().name();
    if (status.phase().equals("Succeeded")) {
      return new PodExit(
          lastFinish(ended.stream()).orElse(now),
          name,
          JobPhase.Succeeded.name(),
          /* exitCode= */ null,
          /* reason= */ null);
    }
    boolean failed = status.phase().equals("Failed");
    if (!failed && pod.metadata().deletionTimestamp() == null) {
      return null;
    }
    // A Job that has run out of retries deletes its pod between two runs of the container.
    Optional<PodStatus.Terminated> failure =
        ended.stream().filter(run -> run.exitCode() != 0).findFirst();
    if (!failed && failure.isEmpty()) {
      return new PodExit(
          now, name, JobPhase.Stopped.name(), /* exitCode= */ null, /* reason= */ null);
    }
    String reason =
        status.reason().isEmpty()
            ? failure.map(PodStatus.Terminated::reason).orElse("")
            : status.reason();
    return new PodExit(
        lastFinish(failure.stream()).orElse(now),
        name,
        JobPhase.Failed.name(),
        failure.map(PodStatus.Terminated::exitCode).orElse(null),
        reason.isEmpty() ? null : Text.printable(reason, 63));
  }

  /**
   * Takes the pod's next state. Its first exit stands: the kubelet calls a deleted pod Failed once
   * it has killed the containers.
   */
  PodLife then(PodLife next) {
    return new PodLife(
        ownerUid,
        created,
        next.scheduled,
        started != null ? started : next.started,
        server,
        next.outOfMemory != null ? next.outOfMemory : outOfMemory,
        exit != null ? exit : next.exit,
        next.over);
  }

  PodLife gone() {
    return new PodLife(
        ownerUid, created, scheduled, started, server, outOfMemory, exit, /* over= */ true);
  }
}
