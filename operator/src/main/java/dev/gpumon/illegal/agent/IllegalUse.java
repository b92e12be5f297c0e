package dev.gpumon.illegal.agent;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Illegal use of one GPU by one owner, through one process or several that follow each other. It is
 * one finding, however often its PID changes. {@link Findings} keeps these between polls.
 */
final class IllegalUse {
  private final Instant since;
  private Instant lastSeen;

  /** Null for a use that is known only from the last report. */
  private @Nullable JudgedProcess lastProcess;

  /** Null during the grace period. */
  private @Nullable IllegalProcess finding;

  private boolean hasChangedProcess;
  private boolean ended;

  private IllegalUse(Instant since, Instant lastSeen) {
    this.since = since;
    this.lastSeen = lastSeen;
  }

  static IllegalUse startingAt(Instant now) {
    return new IllegalUse(now, now);
  }

  static IllegalUse restored(IllegalProcess finding, Instant now) {
    var use = new IllegalUse(Instant.parse(finding.firstSeen()), now);
    use.finding = finding;
    return use;
  }

  Instant since() {
    return since;
  }

  Instant lastSeen() {
    return lastSeen;
  }

  boolean inGracePeriod() {
    return finding == null;
  }

  /** Whether the use has gone on in a second process. Then a short break does not end it. */
  boolean hasChangedProcess() {
    return hasChangedProcess;
  }

  /**
   * Whether its finding is listed as ended. The use is kept a little longer, in case it goes on.
   */
  boolean hasEnded() {
    return ended;
  }

  /** Empty during the grace period and after the end. */
  Optional<IllegalProcess> currentFinding() {
    return ended ? Optional.empty() : Optional.ofNullable(finding);
  }

  String gpuUuid() {
    return lastProcess != null ? lastProcess.gpu().uuid() : requireNonNull(finding).gpuUuid();
  }

  int pid() {
    return lastProcess != null ? lastProcess.process().pid() : requireNonNull(finding).pid();
  }

  /** Whether this is the process in which the use was last seen. */
  boolean isOf(JudgedProcess process) {
    return lastProcess != null
        ? ProcessKey.of(lastProcess).equals(ProcessKey.of(process))
        : pid() == process.process().pid() && gpuUuid().equals(process.gpu().uuid());
  }

  /** Whether a use that began later is really this one, going on in another process. */
  boolean canContinueAs(IllegalUse later) {
    return later.since.isAfter(since)
        && gpuUuid().equals(later.gpuUuid())
        && hasOwner(requireNonNull(later.lastProcess).owner());
  }

  private boolean hasOwner(Owner owner) {
    if (lastProcess != null) {
      return OwnerKey.of(lastProcess.owner()).equals(OwnerKey.of(owner));
    }
    // A report identifies a user or a workload by this name alone. If another release spells it
    // differently, the old finding ends and a new one begins.
    return requireNonNull(finding).owner().equals(owner.describe());
  }

  void continueAs(IllegalUse later, Instant now) {
    hasChangedProcess = true;
    observe(requireNonNull(later.lastProcess), now);
  }

  /** Records that this poll saw the use in this process. */
  void observe(JudgedProcess process, Instant now) {
    lastProcess = process;
    lastSeen = now;
    ended = false;
  }

  /** Ends the use, and returns its finding as a report lists an ended one. */
  IllegalProcess end() {
    ended = true;
    return requireNonNull(finding).endedAt(Timestamps.format(lastSeen));
  }

  /** Creates or updates the finding from the last process. The first call ends the grace period. */
  void updateFinding() {
    JudgedProcess judged = requireNonNull(lastProcess);
    PodFacts pod = judged.pod();
    PodFacts.Container container = judged.container();
    Judgement judgement = judged.judgement();
    finding =
        new IllegalProcess(
            finding != null ? finding.id() : judged.id(),
            judged.process().pid(),
            requireNonNullElse(judged.name(), ""),
            judged.gpu().uuid(),
            judged.gpu().index(),
            judged.process().device().gpuInstance(),
            judged.owner().describe(),
            pod == null ? null : pod.namespace(),
            pod == null ? null : pod.name(),
            pod == null ? null : pod.uid(),
            container == null ? null : container.name(),
            judgement.reason().id(),
            judgement.message(),
            judgement.reason().fix(),
            judged.gpuHolder(),
            finding != null ? finding.firstSeen() : Timestamps.format(since),
            /* lastSeen= */ null);
  }
}
