package dev.gpumon.exporter.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.exporter.operator.NodeRolloutState.Kind;
import dev.gpumon.exporter.operator.Phase.Failure;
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
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The state machine of one revision. A revision fails only if an exporter that worked before keeps
 * failing on it. The main paths are these, and TransitionsTest has them all in a table:
 *
 * <pre>
 * Waiting     to RollingOut   when a trial may start
 * RollingOut  to Passed       when every node works, and the agents' scrapes prove it
 *             to Unverified   when every node works, but the proof is missing
 *             to RollingBack  when a node crashes or fails its scrapes (on a second try: RolledBack)
 * Unverified  to Passed or RollingBack, when the scrapes come after all
 * RollingBack to RolledBack   when a failed node works again without the revision
 *             to RollingOut   when all failed nodes fail without it too (the second try)
 * RolledBack  to Waiting      when the retry key changes
 * </pre>
 */
final class Transitions {
  /** How many of the failed nodes are stored, and watched during the rollback. */
  private static final int MAX_FAILED_NODES = 20;

  /** What to do with a revision. */
  enum Action {
    /** Deploy it, or leave it deployed. */
    DEPLOY,
    /** Leave the exporter as it is. */
    HOLD,
    /** Turn to the next candidate. */
    FALL_BACK
  }

  /** A revision's next phase, and what to do with the revision now. */
  record Move(Phase phase, Action action) {}

  /**
   * The facts by which one revision is judged.
   *
   * @param deployed whether a new exporter pod would get this revision
   * @param mayStart whether a trial may start now
   * @param nodes how each node is doing on the deployed revision, which may be another than this
   * @param allPodsExist whether every node has its pod, and none of an older template is to come
   * @param brokenNodes the nodes that a trial must ignore if it starts now
   */
  record Observation(
      Instant now,
      String retryKey,
      boolean deployed,
      boolean mayStart,
      Map<String, NodeRolloutState> nodes,
      boolean allPodsExist,
      Set<String> brokenNodes) {

    boolean anyNode(Predicate<NodeRolloutState> test) {
      return nodes.values().stream().anyMatch(test);
    }
  }

  private Transitions() {}

  static Move next(Phase phase, Observation seen) {
    boolean retryKeyChanged =
        phase.failed().filter(failure -> !failure.retryKey().equals(seen.retryKey())).isPresent();
    if (retryKeyChanged) {
      return fromWaiting(new Waiting(Set.of()), seen);
    }
    if (phase instanceof Waiting waiting) {
      return fromWaiting(waiting, seen);
    }
    if (phase instanceof RollingOut trial) {
      return seen.deployed() ? fromRollingOut(trial, seen) : fromTrialNotDeployed(trial, seen);
    }
    if (phase instanceof Unverified unverified) {
      return fromUnverified(unverified, seen);
    }
    if (phase instanceof Passed passed) {
      return deploy(seen.deployed() ? passed : new Passed(passed.at(), seen.brokenNodes()));
    }
    if (phase instanceof RollingBack rollingBack) {
      return fromRollingBack(rollingBack, seen);
    }
    return fallBack(phase);
  }

  private static Move fromWaiting(Waiting waiting, Observation seen) {
    return seen.mayStart()
        ? deploy(new RollingOut(seen.now(), plusBrokenNodes(waiting.ignoredNodes(), seen), false))
        : new Move(waiting, Action.HOLD);
  }

  /** The phase is stored before the revision is deployed, so a trial may not have reached a pod. */
  private static Move fromTrialNotDeployed(RollingOut trial, Observation seen) {
    if (!seen.mayStart() && !trial.secondTry()) {
      return new Move(new Waiting(Set.of()), Action.HOLD);
    }
    Set<String> ignored = plusBrokenNodes(trial.ignoredNodes(), seen);
    return deploy(new RollingOut(trial.started(), ignored, trial.secondTry()));
  }

  private static Move fromRollingOut(RollingOut trial, Observation seen) {
    Optional<Move> rollback = rollBackOn(Set.of(Kind.CRASHING, Kind.FAILING), trial, seen);
    if (rollback.isPresent()) {
      return rollback.get();
    }
    boolean reachedAllNodes =
        seen.allPodsExist()
            && nodesOnTrial(trial, seen).values().stream().allMatch(node -> node.kind().works());
    if (reachedAllNodes && isProven(trial, seen)) {
      return deploy(new Passed(seen.now(), trial.ignoredNodes()));
    }
    if (reachedAllNodes && seen.anyNode(node -> node.kind().works())) {
      return deploy(new Unverified(trial, seen.now()));
    }
    return deploy(trial);
  }

  private static Move fromUnverified(Unverified unverified, Observation seen) {
    RollingOut trial = unverified.trial();
    if (!seen.deployed()) {
      // We are returning to this revision. The nodes that are broken now are the ones to ignore.
      var resumed = new RollingOut(trial.started(), seen.brokenNodes(), false);
      return deploy(new Unverified(resumed, unverified.at()));
    }
    // The revision has run on every node, so it is not the cause of a crash.
    Optional<Move> rollback = rollBackOn(Set.of(Kind.FAILING), trial, seen);
    if (rollback.isPresent()) {
      return rollback.get();
    }
    boolean passes = !seen.anyNode(node -> node.kind() == Kind.STARTING) && isProven(trial, seen);
    return deploy(passes ? new Passed(seen.now(), trial.ignoredNodes()) : unverified);
  }

  /** Watches the failed nodes on the fallback, to learn whether this revision was the cause. */
  private static Move fromRollingBack(RollingBack rollingBack, Observation seen) {
    if (seen.deployed()) {
      return fallBack(rollingBack);
    }
    Set<String> failedNodes = rollingBack.failedNodes();
    List<Kind> kinds =
        failedNodes.stream()
            .flatMap(node -> Stream.ofNullable(seen.nodes().get(node)))
            .map(NodeRolloutState::kind)
            .toList();
    // Once all pods exist, a failed node that has none has left the cluster.
    boolean noPodAwaited = seen.allPodsExist() || kinds.size() == failedNodes.size();
    boolean someNodeRecovered = kinds.stream().anyMatch(Kind::works);
    if (someNodeRecovered || (noPodAwaited && kinds.isEmpty())) {
      return fallBack(new RolledBack(rollingBack.failure(), rollingBack.ignoredNodes()));
    }
    if (noPodAwaited && seen.mayStart() && kinds.stream().allMatch(Kind::isBroken)) {
      return deploy(
          new RollingOut(seen.now(), plusBrokenNodes(failedNodes, seen), /* secondTry= */ true));
    }
    return fallBack(rollingBack);
  }

  /** Fails the revision if a node on trial is of one of these kinds. */
  private static Optional<Move> rollBackOn(Set<Kind> kinds, RollingOut trial, Observation seen) {
    SortedMap<String, NodeRolloutState> failing = nodesOnTrial(trial, seen);
    failing.values().removeIf(node -> !kinds.contains(node.kind()));
    if (failing.isEmpty()) {
      return Optional.empty();
    }
    var failure = new Failure(seen.retryKey(), failing.values().iterator().next().error());
    if (trial.secondTry()) {
      return Optional.of(fallBack(new RolledBack(failure, trial.ignoredNodes())));
    }
    Set<String> failedNodes = failing.keySet().stream().limit(MAX_FAILED_NODES).collect(toSet());
    return Optional.of(fallBack(new RollingBack(failure, failedNodes, trial.ignoredNodes())));
  }

  /**
   * The nodes whose failure would count against the revision: they were in the cluster and not
   * broken when the trial started, and the revision has not yet served on them.
   */
  private static SortedMap<String, NodeRolloutState> nodesOnTrial(
      RollingOut trial, Observation seen) {
    var nodes = new TreeMap<String, NodeRolloutState>(seen.nodes());
    nodes.keySet().removeAll(trial.ignoredNodes());
    nodes.values().removeIf(node -> node.served() || node.joined().isAfter(trial.started()));
    return nodes;
  }

  /**
   * Whether real scrapes show that the revision works. One node's scrape proves nothing about
   * another node, so every agent that could report must have done so.
   */
  private static boolean isProven(RollingOut trial, Observation seen) {
    return seen.anyNode(node -> node.served() || node.kind() == Kind.SERVING)
        && nodesOnTrial(trial, seen).values().stream()
            .noneMatch(node -> node.kind() == Kind.UNREPORTED);
  }

  /** If there are too many to store, those in {@code nodes} are kept first. */
  private static Set<String> plusBrokenNodes(Set<String> nodes, Observation seen) {
    return Stream.concat(nodes.stream().sorted(), seen.brokenNodes().stream().sorted())
        .distinct()
        .limit(PhaseAnnotations.MAX_IGNORED_NODES)
        .collect(toSet());
  }

  private static Move deploy(Phase phase) {
    return new Move(phase, Action.DEPLOY);
  }

  private static Move fallBack(Phase phase) {
    return new Move(phase, Action.FALL_BACK);
  }
}
