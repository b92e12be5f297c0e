package dev.gpumon.exporter.operator;

import java.time.Instant;
import java.util.Optional;
import java.util.Set;

/**
 * How far one {@link Revision} has come in its rollout. {@link Transitions} leads from each phase
 * to the next, and {@link PhaseAnnotations} stores it. Users see the records' names in
 * status.exporter.phase, so those must not change.
 */
sealed interface Phase {
  /**
   * The nodes whose exporter was already broken before this revision came. Their failures never
   * count against it.
   */
  Set<String> ignoredNodes();

  /** Why the revision was rolled back; empty if it was not. */
  default Optional<Failure> failed() {
    return Optional.empty();
  }

  /** When every pod was first seen to work on the revision; empty if that has not happened. */
  default Optional<Instant> goodSince() {
    return Optional.empty();
  }

  default boolean isGood() {
    return goodSince().isPresent();
  }

  /** The phase's name in status.exporter.phase. */
  default String id() {
    return getClass().getSimpleName();
  }

  /** The revision has not been tried. */
  record Waiting(Set<String> ignoredNodes) implements Phase {}

  /**
   * The revision is on trial. There is no deadline.
   *
   * @param secondTry whether it was rolled back once, and the rollback did not help
   */
  record RollingOut(Instant started, Set<String> ignoredNodes, boolean secondTry)
      implements Phase {}

  /**
   * Every pod runs on the revision, but no agent could scrape one, or some agent has not reported.
   * A failed scrape can still roll it back.
   */
  record Unverified(RollingOut trial, Instant at) implements Phase {
    @Override
    public Set<String> ignoredNodes() {
      return trial.ignoredNodes();
    }

    @Override
    public Optional<Instant> goodSince() {
      return Optional.of(at);
    }
  }

  /** The revision has served real scrapes. No later failure rolls it back. */
  record Passed(Instant at, Set<String> ignoredNodes) implements Phase {
    @Override
    public Optional<Instant> goodSince() {
      return Optional.of(at);
    }
  }

  /**
   * The revision has failed and is being replaced. If the nodes on which it failed also fail
   * without it, it was not the cause, and it gets a second try.
   */
  record RollingBack(Failure failure, Set<String> failedNodes, Set<String> ignoredNodes)
      implements Phase {
    @Override
    public Optional<Failure> failed() {
      return Optional.of(failure);
    }
  }

  /** The revision has failed, and is not tried again until the retry key changes. */
  record RolledBack(Failure failure, Set<String> ignoredNodes) implements Phase {
    @Override
    public Optional<Failure> failed() {
      return Optional.of(failure);
    }
  }

  /**
   * Why a revision was rolled back.
   *
   * @param retryKey the value of {@link RolloutContext#retryKey} when it failed
   */
  record Failure(String retryKey, String cause) {}
}
