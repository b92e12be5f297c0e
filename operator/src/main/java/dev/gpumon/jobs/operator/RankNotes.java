package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobDay.Rank;
import dev.gpumon.api.jobreport.JobStatus.Note;
import dev.gpumon.api.jobreport.Mean;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.jobs.JobWords;
import dev.gpumon.jobs.RankList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Writes the notes on single GPUs of a job. Each names the worst GPU of its kind. Pure. */
final class RankNotes {
  private RankNotes() {}

  static Stream<Note> of(JobDay job) {
    List<Rank> ranks = job.ranks().listed();
    // A service spreads its load unevenly.
    List<Rank> compared =
        job.extent().server()
            ? List.of()
            : ranks.stream()
                .filter(rank -> !RankList.wasSlowed(rank) && !RankList.didNoWork(rank))
                .toList();
    return Stream.of(
            worst(
                ranks,
                RankList::wasSlowed,
                rank -> rank.use().hindered().slowedSeconds(),
                RankNotes::slowed),
            worst(
                compared,
                RankList::lagsInUtilization,
                rank -> -rank.use().utilization(),
                RankNotes::lessBusy),
            worst(compared, RankList::lagsInClock, rank -> -clock(rank), RankNotes::slowerClock),
            worst(
                ranks,
                RankList::hadIntruder,
                rank -> rank.use().hindered().intruderSeconds(),
                RankNotes::intruder))
        .flatMap(Optional::stream);
  }

  private static Optional<Note> worst(
      List<Rank> ranks,
      Predicate<Rank> kind,
      ToDoubleFunction<Rank> badness,
      Function<Rank, Note> describe) {
    List<Rank> found = ranks.stream().filter(kind).toList();
    String others =
        found.size() > 1
            ? " At least " + (found.size() - 1) + " more of its GPUs had the same."
            : "";
    return found.stream()
        .max(Comparator.comparingDouble(badness))
        .map(describe)
        .map(note -> new Note(note.kind(), note.evidence() + others, note.advice()));
  }

  private static Note slowed(Rank rank) {
    GpuUse.Hindrance hindrance = rank.use().hindered();
    boolean heat = hindrance.heatSeconds() >= hindrance.brakeSeconds();
    Mean clock = hindrance.slowedClock();
    String depth = "";
    if (clock != null) {
      depth =
          rank.usualClock() != null && clock.value() < rank.usualClock()
              ? ", to " + Cells.percent(clock.value() / rank.usualClock()) + " of the others' clock"
              : ", to " + Math.round(clock.value()) + " MHz";
    }
    return new Note(
        heat ? "SlowedByHeat" : "SlowedByPowerBrake",
        "%s was slowed by %s for %s%s."
            .formatted(
                JobWords.place(rank),
                heat ? "heat" : "a power brake",
                JobWords.time(hindrance.slowedSeconds()),
                depth),
        "Ask the administrator to check that node's "
            + (heat ? "cooling" : "power supply")
            + ". Until then, keep the job off it.");
  }

  private static Note lessBusy(Rank rank) {
    return new Note(
        "RankDiffers",
        "%s was %s busy, and the others of its kind %s."
            .formatted(
                JobWords.place(rank),
                Cells.percent(rank.use().utilization()),
                Cells.percent(rank.usualUtilization())),
        "Unless it has less work by design, the others may be waiting for it. Check its data, its"
            + " CPU limit and its network.");
  }

  private static Note slowerClock(Rank rank) {
    return new Note(
        "RankDiffers",
        "%s worked at %d MHz, and the others of its kind at %d MHz."
            .formatted(
                JobWords.place(rank),
                Math.round(clock(rank)),
                Math.round(requireNonNull(rank.usualClock()))),
        "The others may be waiting for it. Ask the administrator to check that GPU's power limit"
            + " and clocks.");
  }

  private static Note intruder(Rank rank) {
    return new Note(
        "Intruder",
        "A process with no grant used %s for %s."
            .formatted(
                JobWords.place(rank), JobWords.time(rank.use().hindered().intruderSeconds())),
        "That took memory and time from the job. Tell the administrator.");
  }

  private static double clock(Rank rank) {
    return requireNonNull(rank.use().activity().clock()).value();
  }
}
