package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus.Note;
import dev.gpumon.api.jobreport.Pauses;
import dev.gpumon.api.settings.Prices;
import dev.gpumon.base.input.Durations;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.jobs.JobDays;
import dev.gpumon.jobs.JobWords;
import dev.gpumon.jobs.RankList;
import dev.gpumon.jobs.Threshold;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Writes what a job's owner should know, the gravest first. Each note says only what was seen, and
 * a healthy job gets none. Pure.
 */
final class JobNotes {
  private JobNotes() {}

  static List<Note> of(JobDay job, JobPhase phase, List<GpuOffer> offers, Prices prices) {
    return Stream.of(
            IncidentNotes.of(job, phase),
            hung(job, phase).stream(),
            neverUsed(job, phase).stream(),
            RankNotes.of(job),
            slowStart(job).stream(),
            paused(job, phase).stream(),
            SizeNote.of(job, offers, prices).stream(),
            notSeen(job, phase))
        .flatMap(notes -> notes)
        .toList();
  }

  private static boolean seenThroughout(JobDay job) {
    return JobDays.unseen(job.times()).compareTo(Threshold.UNSEEN_TIME.duration()) < 0;
  }

  private static Optional<Note> hung(JobDay job, JobPhase phase) {
    long seconds = job.pauses().stalledSeconds();
    // The ranks of a job stop at nearly the same time, and the job's spell is where all overlap.
    if (seconds < Threshold.STALL_TIME.value() / 2) {
      return Optional.empty();
    }
    return Optional.of(
        new Note(
            "ProbablyHung",
            "For "
                + JobWords.time((double) seconds)
                + (phase.isOver() ? " it was" : " so far it has been")
                + " busy but not working: GPUs showed full utilization at flat, low power, and none"
                + " moved data. That is probably a hang. The figures above count it as busy.",
            JobWords.hangAdvice()));
  }

  private static Optional<Note> neverUsed(JobDay job, JobPhase phase) {
    int unused = requireNonNullElse(job.ranks().unused(), 0);
    if (unused == 0 || !seenThroughout(job)) {
      return Optional.empty();
    }
    if (job.times().firstWork() == null) {
      return Optional.of(
          new Note(
              "NeverUsed",
              (phase.isOver() ? "It did no GPU work in " : "It has done no GPU work in ")
                  + JobWords.time(held(job))
                  + ".",
              "Check that the program finds CUDA, as with torch.cuda.is_available(). If it needs no"
                  + " GPU, ask for none."));
    }
    // Another GPU may have been the unused one on each day.
    return job.ranks().listed().stream()
        .filter(RankList::didNoWork)
        .findFirst()
        .map(
            rank ->
                new Note(
                    "NeverUsed",
                    "%d of its %d GPUs did no work, such as %s."
                        .formatted(unused, job.ranks().count(), JobWords.place(rank)),
                    "Start one process for each GPU, as with torchrun --nproc-per-node, or ask for"
                        + " fewer GPUs."));
  }

  private static Optional<Note> slowStart(JobDay job) {
    JobDay.Times times = job.times();
    Instant firstWork = times.firstWork();
    boolean known = seenThroughout(job) && RankList.isMeasured(job.use());
    // A server's first work waits for its first request.
    if (firstWork == null
        || !known
        || job.extent().server()
        || !Threshold.SLOW_START.liesBetween(times.scheduled(), firstWork)) {
      return Optional.empty();
    }
    String held =
        "It held its GPUs for "
            + JobWords.between(times.scheduled(), firstWork)
            + " before its first GPU work.";
    Instant started = times.started();
    if (started != null
        && Duration.between(times.scheduled(), started)
                .compareTo(Duration.between(started, firstWork))
            > 0) {
      return Optional.of(
          new Note(
              "SlowStart",
              held
                  + " Of that, "
                  + JobWords.between(times.scheduled(), started)
                  + " passed before its containers ran.",
              "Use a smaller image or one that the nodes already have, and shorten its init"
                  + " containers."));
    }
    return Optional.of(
        new Note(
            "SlowStart",
            held,
            "Download, install and prepare data in an earlier step that holds no GPU."));
  }

  /** The time in which it was hung has a note of its own. */
  private static Optional<Note> paused(JobDay job, JobPhase phase) {
    Pauses pauses = job.pauses();
    long trailing =
        pauses.trailingSeconds() >= Threshold.SHORTEST_PAUSE.value() ? pauses.trailingSeconds() : 0;
    double quiet = (double) (pauses.seconds() + trailing - pauses.stalledSeconds());
    Threshold share =
        job.extent().server() ? Threshold.SERVER_PAUSED_SHARE : Threshold.PAUSED_SHARE;
    if (quiet < Threshold.PAUSED_TIME.value() || quiet < share.value() * held(job)) {
      return Optional.empty();
    }
    List<String> sentences = new ArrayList<>();
    if (pauses.count() > 0) {
      sentences.add(
          "It paused %s, for %s in all."
              .formatted(
                  pauses.count() == 1 ? "once" : pauses.count() + " times",
                  JobWords.time((double) pauses.seconds())));
    }
    if (trailing > 0) {
      sentences.add(
          (phase.isOver() ? "It did no work in its last " : "It has done no work for ")
              + JobWords.time((double) trailing)
              + ".");
    }
    return Optional.of(
        new Note(
            "Paused",
            String.join(" ", sentences),
            job.extent().server()
                ? "Scale it down or stop it while nobody uses it."
                : "Checkpoints, evaluation and slow data all look like this. Find those times in"
                    + " its log, to see which it was."));
  }

  private static Stream<Note> notSeen(JobDay job, JobPhase phase) {
    List<String> sentences = new ArrayList<>();
    if (!seenThroughout(job)) {
      sentences.add(
          "No agent counted "
              + Durations.precise(JobDays.unseen(job.times()))
              + " of a pod's time, so that time is in none of these figures.");
    }
    if (!RankList.isMeasured(job.use())) {
      sentences.add(
          "The driver did not say how busy it was in "
              + Cells.percent(1 - job.use().measuredGpuSeconds() / job.use().gpuSeconds())
              + " of its hours.");
    }
    if (phase == JobPhase.Unknown) {
      sentences.add(
          "A node of this job no longer reports, so it is not known whether the job still runs.");
    } else if (phase == JobPhase.Ended) {
      sentences.add("No agent saw how its pods ended.");
    }
    return sentences.isEmpty()
        ? Stream.empty()
        : Stream.of(
            new Note(
                "NotSeen",
                String.join(" ", sentences),
                "Other notes may be missing for that reason. If it happens often, tell the"
                    + " administrator."));
  }

  private static double held(JobDay job) {
    return (double) Duration.between(job.times().scheduled(), job.times().until()).toSeconds();
  }
}
