package dev.gpumon.exporter.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.exporter.operator.Phase.Blame;
import dev.gpumon.exporter.operator.Phase.Passed;
import dev.gpumon.exporter.operator.Phase.RolledBack;
import dev.gpumon.exporter.operator.Phase.RollingBack;
import dev.gpumon.exporter.operator.Phase.RollingOut;
import dev.gpumon.exporter.operator.Phase.Unverified;
import dev.gpumon.exporter.operator.Phase.Waiting;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The exporter's state machine. A content is blamed only where an exporter that served the former
 * content keeps failing on this one.
 */
final class Transitions {
  private static final int MOST_SUSPECTS = 20;

  /** What to do with a content. */
  enum Action {
    /** Have the exporter run it. */
    RUN,
    /** Leave the exporter as it is. */
    HOLD,
    /** Turn to the next best content. */
    FALL_BACK
  }

  record Move(Phase phase, Action action) {}

  /**
   * What bears on one content.
   *
   * @param delivered whether a new exporter pod would get it
   * @param mayStart whether a trial may begin now
   * @param nodes how each node fares on the content that is delivered, be it this or another
   * @param complete whether every node has its pod, and none of an older template is still to come
   * @param sick the nodes to excuse in a trial that begins now
   */
  record Observation(
      Instant now,
      String attempt,
      boolean delivered,
      boolean mayStart,
      Map<String, NodeRolloutState> nodes,
      boolean complete,
      Set<String> sick) {}

  private Transitions() {}

  static Move next(Phase phase, Observation seen) {
    if (phase.blamed().filter(blame -> !blame.attempt().equals(seen.attempt())).isPresent()) {
      return waiting(new Waiting(Set.of()), seen);
    }
    if (phase instanceof Waiting waiting) {
      return waiting(waiting, seen);
    }
    if (phase instanceof RollingOut trial) {
      return rollingOut(trial, seen);
    }
    if (phase instanceof Unverified ran) {
      return unverified(ran, seen);
    }
    if (phase instanceof Passed passed) {
      return new Move(seen.delivered() ? passed : new Passed(passed.at(), seen.sick()), Action.RUN);
    }
    return phase instanceof RollingBack back
        ? rollingBack(back, seen)
        : new Move(phase, Action.FALL_BACK);
  }

  private static Move waiting(Waiting waiting, Observation seen) {
    return seen.mayStart()
        ? new Move(
            new RollingOut(seen.now(), union(waiting.excused(), seen.sick()), false), Action.RUN)
        : new Move(waiting, Action.HOLD);
  }

  private static Move rollingOut(RollingOut trial, Observation seen) {
    if (!seen.delivered()) {
      return seen.mayStart() || trial.secondTry()
          ? new Move(
              new RollingOut(
                  trial.started(), union(trial.excused(), seen.sick()), trial.secondTry()),
              Action.RUN)
          : new Move(new Waiting(Set.of()), Action.HOLD);
    }
    return blame(trial, seen, Set.of(NodeRolloutState.Kind.CRASHING, NodeRolloutState.Kind.FAILING))
        .orElseGet(
            () -> {
              boolean allTried =
                  seen.complete()
                      && seen.nodes().entrySet().stream()
                          .allMatch(
                              node -> node.getValue().kind().works() || !isOnTrial(node, trial));
              return new Move(
                  allTried && isProven(trial, seen)
                      ? new Passed(seen.now(), trial.excused())
                      : allTried
                              && seen.nodes().values().stream()
                                  .anyMatch(node -> node.kind().works())
                          ? new Unverified(trial, seen.now())
                          : trial,
                  Action.RUN);
            });
  }

  private static Move unverified(Unverified ran, Observation seen) {
    if (!seen.delivered()) {
      return new Move(
          new Unverified(new RollingOut(ran.trial().started(), seen.sick(), false), ran.at()),
          Action.RUN);
    }
    // It has run everywhere, so a crash is no longer its doing.
    return blame(ran.trial(), seen, Set.of(NodeRolloutState.Kind.FAILING))
        .orElseGet(
            () -> {
              boolean allHeard =
                  seen.nodes().values().stream()
                      .noneMatch(node -> node.kind() == NodeRolloutState.Kind.STARTING);
              return new Move(
                  allHeard && isProven(ran.trial(), seen)
                      ? new Passed(seen.now(), ran.excused())
                      : ran,
                  Action.RUN);
            });
  }

  private static Move rollingBack(RollingBack back, Observation seen) {
    List<NodeRolloutState.Kind> suspects =
        back.suspects().stream()
            .flatMap(node -> Stream.ofNullable(seen.nodes().get(node)))
            .map(NodeRolloutState::kind)
            .toList();
    boolean allPresent = seen.complete() || suspects.size() == back.suspects().size();
    if (seen.delivered()) {
      return new Move(back, Action.FALL_BACK);
    }
    if (suspects.stream().anyMatch(NodeRolloutState.Kind::works)
        || (allPresent && suspects.isEmpty())) {
      return new Move(new RolledBack(back.blame(), back.excused()), Action.FALL_BACK);
    }
    return allPresent
            && seen.mayStart()
            && suspects.stream().allMatch(NodeRolloutState.Kind::troubled)
        ? new Move(
            new RollingOut(seen.now(), union(back.suspects(), seen.sick()), true), Action.RUN)
        : new Move(back, Action.FALL_BACK);
  }

  private static Optional<Move> blame(
      RollingOut trial, Observation seen, Set<NodeRolloutState.Kind> faults) {
    var failing = new TreeMap<String, NodeRolloutState>();
    seen.nodes().entrySet().stream()
        .filter(node -> faults.contains(node.getValue().kind()) && isOnTrial(node, trial))
        .forEach(node -> failing.put(node.getKey(), node.getValue()));
    return Optional.ofNullable(failing.firstEntry())
        .map(
            first -> {
              var blame = new Blame(seen.attempt(), first.getValue().why());
              return new Move(
                  trial.secondTry()
                      ? new RolledBack(blame, trial.excused())
                      : new RollingBack(
                          blame,
                          failing.keySet().stream().limit(MOST_SUSPECTS).collect(toSet()),
                          trial.excused()),
                  Action.FALL_BACK);
            });
  }

  /** Whether the node was well on the former content, and has not yet served on this one. */
  private static boolean isOnTrial(Map.Entry<String, NodeRolloutState> node, RollingOut trial) {
    return !trial.excused().contains(node.getKey())
        && !node.getValue().served()
        && !node.getValue().joined().isAfter(trial.started());
  }

  /** One node's scrape proves nothing of another's, so no agent that can speak may be silent. */
  private static boolean isProven(RollingOut trial, Observation seen) {
    return seen.nodes().values().stream()
            .anyMatch(node -> node.served() || node.kind() == NodeRolloutState.Kind.SERVING)
        && seen.nodes().entrySet().stream()
            .noneMatch(
                node ->
                    node.getValue().kind() == NodeRolloutState.Kind.UNHEARD
                        && isOnTrial(node, trial));
  }

  private static Set<String> union(Set<String> first, Set<String> second) {
    return Stream.concat(first.stream().sorted(), second.stream().sorted())
        .distinct()
        .limit(PhaseAnnotations.MOST_EXCUSED)
        .collect(toSet());
  }
}
