package dev.gpumon.jobs;

import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobDay.Cost;
import dev.gpumon.api.jobreport.JobDay.Extent;
import dev.gpumon.api.jobreport.JobDay.Times;
import dev.gpumon.api.jobreport.JobIncident;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.PodExit;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Adds up the days of a job's report, for the operator and for {@code gpumon job}. Pure. */
public final class JobDays {
  /** Pods that are deleted this soon after another has succeeded were only cleaned up. */
  private static final Duration CLEANUP_TIME = Duration.ofMinutes(5);

  private JobDays() {}

  /** {@code days} has at least one, and the oldest first. */
  public static JobDay sum(List<JobDay> days) {
    return days.stream().reduce(JobDays::plus).orElseThrow();
  }

  private static JobDay plus(JobDay earlier, JobDay later) {
    Times times = plus(earlier.times(), later.times());
    return new JobDay(
        later.day(),
        /* merged= */ true,
        times,
        plus(earlier.extent(), later.extent()),
        earlier.use().plus(later.use()).rounded(),
        plus(earlier.cost(), later.cost()),
        earlier.pauses().then(later.pauses(), Threshold.SHORTEST_PAUSE.duration()),
        earlier.timeline().plus(later.timeline()).rounded(),
        RankList.plus(
            earlier.ranks(),
            later.ranks(),
            later.timeline().step() >= earlier.timeline().step()
                || later.use().gpuSeconds() > earlier.use().gpuSeconds()),
        JobIncident.latest(Stream.concat(earlier.incidents().stream(), later.incidents().stream())),
        lastExits(Stream.concat(earlier.exits().stream(), later.exits().stream()), times));
  }

  public static Times plus(Times one, Times other) {
    return new Times(
        min(one.created(), other.created()),
        min(one.scheduled(), other.scheduled()),
        earliest(one.started(), other.started()),
        earliest(one.firstWork(), other.firstWork()),
        max(one.lastScheduled(), other.lastScheduled()),
        min(one.from(), other.from()),
        max(one.until(), other.until()),
        one.unseenSeconds() + other.unseenSeconds());
  }

  private static Instant min(Instant one, Instant other) {
    return one.isBefore(other) ? one : other;
  }

  private static Instant max(Instant one, Instant other) {
    return one.isAfter(other) ? one : other;
  }

  private static @Nullable Instant earliest(@Nullable Instant one, @Nullable Instant other) {
    return one == null || (other != null && other.isBefore(one)) ? other : one;
  }

  private static Extent plus(Extent one, Extent other) {
    return new Extent(
        Math.max(one.gpus(), other.gpus()),
        Math.max(one.podGpus(), other.podGpus()),
        Math.max(one.nodes(), other.nodes()),
        Stream.concat(one.models().stream(), other.models().stream()).distinct().sorted().toList(),
        one.pool(),
        one.server() || other.server(),
        one.modelServer() || other.modelServer());
  }

  private static @Nullable Cost plus(@Nullable Cost one, @Nullable Cost other) {
    return one == null || other == null || !one.currency().equals(other.currency())
        ? null
        : Cost.of(one.value().add(other.value()), one.currency());
  }

  /**
   * Keeps the exits that decide how the job ended. A pod that ended before the last one started was
   * retried, or was an earlier step. Of the failures the first counts, since the others may follow
   * from it.
   */
  public static List<PodExit> lastExits(Stream<PodExit> exits, Times times) {
    Map<String, PodExit> byOutcome = new TreeMap<>();
    exits
        .filter(exit -> exit.time().isAfter(times.lastScheduled()))
        .sorted(Comparator.comparing(PodExit::time).thenComparing(PodExit::pod))
        .forEach(
            exit ->
                byOutcome.merge(
                    exit.outcome(),
                    exit,
                    (first, next) -> first.is(JobPhase.Failed) ? first : next));
    return List.copyOf(byOutcome.values());
  }

  public static Optional<PodExit> exit(JobDay job, JobPhase outcome) {
    return job.exits().stream().filter(exit -> exit.is(outcome)).findFirst();
  }

  /** How a job ended that holds no GPU any more. */
  public static JobPhase outcome(JobDay job) {
    if (exit(job, JobPhase.Failed).isPresent()) {
      return JobPhase.Failed;
    }
    Instant cleanup = job.times().until().minus(CLEANUP_TIME);
    if (exit(job, JobPhase.Succeeded).filter(exit -> exit.time().isAfter(cleanup)).isPresent()) {
      return JobPhase.Succeeded;
    }
    return exit(job, JobPhase.Stopped).isPresent() ? JobPhase.Stopped : JobPhase.Ended;
  }

  /** The time in which a pod of the job held GPUs and no agent counted it, as far as is known. */
  public static Duration unseen(Times times) {
    return Duration.ofSeconds(
        times.unseenSeconds()
            + Math.max(0, Duration.between(times.scheduled(), times.from()).toSeconds()));
  }
}
