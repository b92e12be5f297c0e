package dev.gpumon.exporter.operator;

import java.time.Instant;
import java.util.Optional;
import java.util.Set;

/**
 * How one content of the exporter's CSV has fared. {@link Transitions} leads from each to the next,
 * and {@link PhaseAnnotations} stores them.
 */
sealed interface Phase {
  /**
   * The nodes whose exporter was in trouble before this content came. They are never held against
   * it.
   */
  Set<String> excused();

  /** Its name in status.exporter.phase. */
  default String id() {
    return getClass().getSimpleName();
  }

  /** It has not been tried. */
  record Waiting(Set<String> excused) implements Phase {}

  /**
   * It is on trial. There is no deadline.
   *
   * @param secondTry whether it was blamed once, and the rollback did not help
   */
  record RollingOut(Instant started, Set<String> excused, boolean secondTry) implements Phase {}

  /**
   * Every pod runs on it, but no agent could scrape one, or some agent is silent. A failed scrape
   * can still end its trial.
   */
  record Unverified(RollingOut trial, Instant at) implements Phase {
    @Override
    public Set<String> excused() {
      return trial.excused();
    }
  }

  /** It has served real scrapes. Nothing that happens later is its doing. */
  record Passed(Instant at, Set<String> excused) implements Phase {}

  /**
   * It is blamed, unless the nodes that failed on it go on failing without it.
   *
   * @param suspects those nodes
   */
  record RollingBack(Blame blame, Set<String> suspects, Set<String> excused) implements Phase {}

  /** It is blamed, and is not tried again until the attempt changes. */
  record RolledBack(Blame blame, Set<String> excused) implements Phase {}

  /**
   * Why a content was taken back.
   *
   * @param attempt the exporter's image and the retry annotation under which it failed
   */
  record Blame(String attempt, String why) {}

  default Optional<Blame> blamed() {
    return this instanceof RollingBack back
        ? Optional.of(back.blame())
        : this instanceof RolledBack done ? Optional.of(done.blame()) : Optional.empty();
  }

  /** When every pod was first seen to run well on it. */
  default Optional<Instant> goodSince() {
    return this instanceof Passed passed
        ? Optional.of(passed.at())
        : this instanceof Unverified ran ? Optional.of(ran.at()) : Optional.empty();
  }
}
