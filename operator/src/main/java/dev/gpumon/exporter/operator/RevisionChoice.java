package dev.gpumon.exporter.operator;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The revision that the exporter should run: the best candidate that has not failed. All revisions
 * in it are in their new phases, which {@link RolloutSteps} then stores.
 *
 * @param failed the better candidates that were passed over
 * @param target the chosen revision; null if every candidate has failed, or there is none
 * @param deploy whether the target is to be deployed now. If not, the exporter stays as it is.
 */
record RevisionChoice(List<Revision> failed, @Nullable Revision target, boolean deploy) {

  /** Decides the next phase of one candidate. */
  interface Judge {
    /**
     * Returns the candidate's next phase, and what to do about it.
     *
     * @param failedNodes the nodes on which a better candidate has just failed. They may be broken
     *     for another reason, so they must not count against this candidate as well.
     */
    Transitions.Move judge(Revision candidate, Set<String> failedNodes);
  }

  /** Judges the candidates in order, and stops at the first that has not failed. */
  static RevisionChoice among(List<Revision> candidates, Judge judge) {
    List<Revision> failed = new ArrayList<>();
    Set<String> failedNodes = new HashSet<>();
    for (Revision candidate : candidates) {
      Transitions.Move move = judge.judge(candidate, failedNodes);
      Revision moved = candidate.withPhase(move.phase());
      if (move.action() != Transitions.Action.FALL_BACK) {
        return new RevisionChoice(failed, moved, move.action() == Transitions.Action.DEPLOY);
      }
      failed.add(moved);
      if (move.phase() instanceof Phase.RollingBack rollingBack) {
        failedNodes.addAll(rollingBack.failedNodes());
      }
    }
    return new RevisionChoice(failed, null, false);
  }

  /** The first candidate, whether or not it has failed. Its phase is the one that users see. */
  Optional<Revision> best() {
    return failed.stream().findFirst().or(() -> Optional.ofNullable(target));
  }
}
