package dev.gpumon.illegal.agent;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Illegal use of one GPU by one owner, through one process or several that follow each other. It is
 * one finding, however often its PID changes.
 */
final class IllegalUse {
  final Instant since;

  /** Null for one that is known only from the last report. */
  @Nullable JudgedProcess last;

  /** Null during its grace period. */
  @Nullable IllegalProcess finding;

  Instant lastSeen;

  /** Whether it has gone on in a second process, so that a short break is no end. */
  boolean handedOn;

  /**
   * Whether its finding is among the ended ones. It is kept a little longer, in case it goes on.
   */
  boolean ended;

  IllegalUse(Instant since, Instant lastSeen) {
    this.since = since;
    this.lastSeen = lastSeen;
  }

  static IllegalUse restored(IllegalProcess finding, Instant now) {
    var run = new IllegalUse(Instant.parse(finding.firstSeen()), now);
    run.finding = finding;
    return run;
  }

  String gpu() {
    return last != null ? last.gpu().uuid() : requireNonNull(finding).gpuUuid();
  }

  int pid() {
    return last != null ? last.process().pid() : requireNonNull(finding).pid();
  }

  /** Whether this process could be its next. */
  boolean fits(JudgedProcess next) {
    return gpu().equals(next.gpu().uuid())
        && (last != null
            ? person(last.owner()).equals(person(next.owner()))
            : requireNonNull(finding).owner().equals(next.owner().describe()));
  }

  /**
   * The owner, less what is new with each start: a session's number, a container's id, a bare pod's
   * name.
   */
  private static List<Object> person(Owner owner) {
    if (owner instanceof Owner.InPod in) {
      return List.of(
          in.pod().namespace(),
          in.pod().workloadKind(),
          in.pod().workloadKind().equals("Pod") ? "" : in.pod().workloadName());
    }
    if (owner instanceof Owner.UnmanagedContainer container) {
      return List.of(container.runtime());
    }
    if (owner instanceof Owner.SlurmJob job) {
      return List.of(Owner.SlurmJob.class, String.valueOf(job.host().user()));
    }
    return owner instanceof Owner.Host host
        ? List.of(
            new Owner.Host(
                host.user(),
                host.unit() == null || host.unit().endsWith(".scope") ? null : host.unit(),
                host.loginUser()))
        : List.of(owner);
  }

  /** Brings its finding up to date with the last sighting. Returns whether that changed it. */
  boolean describe() {
    JudgedProcess sighting = requireNonNull(last);
    PodFacts pod = sighting.pod();
    PodFacts.Container container = sighting.container();
    Judgement judgement = sighting.judgement();
    IllegalProcess before = finding;
    finding =
        new IllegalProcess(
            before != null ? before.id() : sighting.id(),
            sighting.process().pid(),
            requireNonNullElse(sighting.name(), ""),
            sighting.gpu().uuid(),
            sighting.gpu().index(),
            sighting.process().device().gpuInstance(),
            sighting.owner().describe(),
            pod == null ? null : pod.namespace(),
            pod == null ? null : pod.name(),
            pod == null ? null : pod.uid(),
            container == null ? null : container.name(),
            judgement.reason().id(),
            judgement.message(),
            judgement.reason().fix(),
            sighting.gpuHolder(),
            before != null ? before.firstSeen() : Kube.timestamp(since),
            null);
    return !finding.equals(before);
  }
}
