package dev.gpumon.exporter.operator;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Which content the exporter should run: each candidate makes its move, best first, until one does
 * not fall back.
 *
 * @param blamed those that were passed over, in their new phases
 * @param target the first that was not; null if there is none
 * @param run whether the exporter is to run the target now
 */
record RevisionChoice(List<Revision> blamed, @Nullable Revision target, boolean run) {

  /**
   * {@code move} is given a candidate, and the nodes that the better ones may have failed on
   * through no fault of theirs.
   */
  static RevisionChoice among(
      List<Revision> candidates, BiFunction<Revision, Set<String>, Transitions.Move> move) {
    List<Revision> blamed = new ArrayList<>();
    Set<String> suspects = new HashSet<>();
    for (Revision candidate : candidates) {
      Transitions.Move made = move.apply(candidate, suspects);
      if (made.action() != Transitions.Action.FALL_BACK) {
        return new RevisionChoice(
            blamed, candidate.in(made.phase()), made.action() == Transitions.Action.RUN);
      }
      blamed.add(candidate.in(made.phase()));
      if (made.phase() instanceof Phase.RollingBack back) {
        suspects.addAll(back.suspects());
      }
    }
    return new RevisionChoice(blamed, null, false);
  }

  /** The best candidate, whatever became of it. */
  Optional<Revision> best() {
    return blamed.stream().findFirst().or(() -> Optional.ofNullable(target));
  }
}
