package dev.gpumon.jobs.agent;

import dev.gpumon.api.jobreport.HeldGpu;
import dev.gpumon.api.jobreport.JobIncident;
import dev.gpumon.api.jobreport.Mean;
import dev.gpumon.api.jobreport.Timeline;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.jobs.Threshold;
import dev.gpumon.ledger.agent.PodRecorder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The running totals of one pod for one day of one account. Not thread-safe. */
final class PodTotals {
  private static final int MAX_SPELLS = 32;

  final Instant from;
  Instant until;
  @Nullable Instant firstWork;
  Timeline timeline = Timeline.EMPTY;
  final Map<String, HeldGpu> gpus = new TreeMap<>();
  List<JobIncident> incidents = List.of();

  private final List<PodRecord.Spell> spells = new ArrayList<>();

  PodTotals(Instant from) {
    this.from = from;
    this.until = from;
  }

  void add(List<CardSample> samples, PodRecorder.Stretch stretch) {
    until = stretch.until().isAfter(until) ? stretch.until() : until;
    Mean utilization = null;
    for (CardSample sample : samples) {
      HeldGpu gpu = sample.toGpu();
      gpus.merge(sample.key(), gpu, HeldGpu::plus);
      utilization = Mean.plus(utilization, gpu.use().activity().utilization());
      if (firstWork == null && sample.works()) {
        firstWork = stretch.from();
      }
    }
    if (utilization != null) {
      timeline = timeline.plus(Timeline.of(stretch.from(), utilization));
    }
  }

  /** Keeps the longest spells, and one that is at the start, however short it is. */
  void addEnded(PodRecord.Spell spell) {
    within(spell)
        .filter(
            part ->
                !spell.from().isAfter(from)
                    || Threshold.SHORTEST_PAUSE.liesBetween(spell.from(), spell.until()))
        .ifPresent(spells::add);
    if (spells.size() > MAX_SPELLS) {
      spells.remove(
          Collections.min(
              spells.subList(1, spells.size()), Comparator.comparing(PodRecord.Spell::length)));
    }
  }

  List<PodRecord.Spell> spellsWith(Optional<PodRecord.Spell> current) {
    return Stream.concat(spells.stream(), current.flatMap(this::within).stream()).toList();
  }

  private Optional<PodRecord.Spell> within(PodRecord.Spell spell) {
    Instant start = PodTracker.inSeconds(spell.from().isAfter(from) ? spell.from() : from);
    Instant end = PodTracker.inSeconds(spell.until().isBefore(until) ? spell.until() : until);
    return start.isBefore(end)
        ? Optional.of(new PodRecord.Spell(start, end, spell.stalled()))
        : Optional.empty();
  }
}
