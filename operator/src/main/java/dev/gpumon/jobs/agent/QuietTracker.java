package dev.gpumon.jobs.agent;

import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.jobs.Threshold;
import dev.gpumon.ledger.agent.PodRecorder;
import java.time.Instant;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Follows one pod from poll to poll, to find the spells in which none of its GPUs worked. In a
 * stalled spell, some of them were busy all the same. Not thread-safe.
 */
final class QuietTracker {
  private enum State {
    /** It works, or its use cannot be measured. */
    WORKING,
    IDLE,
    SPINNING
  }

  /** The lowest and highest power of each spinning GPU since the spell began. */
  private final Map<String, DoubleSummaryStatistics> power = new HashMap<>();

  private State state = State.WORKING;
  private Instant since = Instant.MIN;
  private Instant until = Instant.MIN;

  /** Takes the next stretch, and returns the spell that ended at its start, if one did. */
  Optional<PodRecord.Spell> advance(
      List<CardSample> samples, boolean server, PodRecorder.Stretch stretch) {
    State next = stateOf(samples, server);
    boolean swings = next == State.SPINNING && powerSwings(samples);
    Optional<PodRecord.Spell> ended = Optional.empty();
    if (next != state || swings) {
      ended = current();
      state = next;
      since = stretch.from();
      power.clear();
    }
    until = stretch.until();
    return ended;
  }

  private static State stateOf(List<CardSample> samples, boolean server) {
    List<CardSample> busy =
        samples.stream().filter(each -> each.works() || !each.isMeasured()).toList();
    if (busy.isEmpty()) {
      return State.IDLE;
    }
    return !server && busy.stream().allMatch(CardSample::spins) ? State.SPINNING : State.WORKING;
  }

  private boolean powerSwings(List<CardSample> samples) {
    samples.stream()
        .filter(CardSample::spins)
        .forEach(
            each ->
                power
                    .computeIfAbsent(each.key(), key -> new DoubleSummaryStatistics())
                    .accept(each.power()));
    return power.values().stream()
        .anyMatch(range -> range.getMax() - range.getMin() > Threshold.STALL_POWER_SWING.value());
  }

  /** The spell that goes on now. A short time of spinning counts as work. */
  Optional<PodRecord.Spell> current() {
    boolean stalled = stalledSince() != null;
    return state == State.IDLE || stalled
        ? Optional.of(new PodRecord.Spell(since, until, stalled))
        : Optional.empty();
  }

  @Nullable Instant stalledSince() {
    return state == State.SPINNING && Threshold.STALL_TIME.liesBetween(since, until) ? since : null;
  }
}
