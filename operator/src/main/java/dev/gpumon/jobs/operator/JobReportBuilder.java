package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.JobStatus;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.jobs.JobDays;
import java.math.RoundingMode;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes one job's report from its stored days and the agents' present records. The result depends
 * on nothing else, so making it again adds nothing. Not thread-safe.
 */
final class JobReportBuilder {
  /** Stored figures are rounded, so a day that is added up again may come out a little lower. */
  private static final double ROUNDING_SECONDS = 0.01;

  /**
   * What is known of the job beside its records.
   *
   * @param namespaceTeam the team of its namespace
   */
  record Context(Presence presence, String namespaceTeam, List<GpuOffer> offers) {}

  private final @Nullable JobStatus stored;
  private final UsageSettings settings;
  private final Map<LocalDate, DayBuilder> builders = new HashMap<>();
  private PodRecord.@Nullable Identity pod;

  JobReportBuilder(@Nullable JobStatus stored, UsageSettings settings) {
    this.stored = stored;
    this.settings = settings;
  }

  void add(String node, PodRecord record) {
    builders.computeIfAbsent(record.day(), day -> new DayBuilder(day, settings)).add(node, record);
    pod = record.pod();
  }

  /** Empty if there is neither a stored day nor a record. */
  Optional<JobStatus> build(Context context) {
    List<JobDay> days = days();
    if (days.isEmpty()) {
      return Optional.empty();
    }
    JobDay job = JobDays.sum(days);
    JobPhase phase =
        switch (context.presence()) {
          case HELD -> JobPhase.Running;
          case SILENT -> JobPhase.Unknown;
          case GONE -> JobDays.outcome(job);
        };
    List<JobStatus.Note> notes = JobNotes.of(job, phase, context.offers(), settings.prices());
    JobDay.Cost cost = job.cost();
    double utilization = job.use().utilization();
    var summary =
        new JobStatus.Summary(
            pod != null ? pod.workload() : requireNonNull(stored).summary().workload(),
            team(context),
            phase.name(),
            job.times().scheduled(),
            job.times().until(),
            job.extent().gpus(),
            job.extent().models().stream().map(Cells::model).distinct().collect(joining(", ")),
            hours(job.use().gpuSeconds()),
            hours(job.use().wastedGpuSeconds()),
            Double.isNaN(utilization) ? null : (int) Math.round(100 * utilization),
            cost == null ? null : cost.value().setScale(2, RoundingMode.HALF_UP).toPlainString(),
            cost == null ? null : cost.currency(),
            notes.stream().map(JobStatus.Note::kind).distinct().collect(joining(",")));
    return Optional.of(new JobStatus(JobStatus.FORMAT, summary, notes, days));
  }

  private static double hours(double seconds) {
    return Math.round(seconds / 3.6) / 1000.0;
  }

  /** As in the ledger, a pod's own label counts only in a shared namespace. */
  private String team(Context context) {
    if (pod == null) {
      return requireNonNull(stored).summary().team();
    }
    return settings.sharedNamespaces().contains(pod.namespace()) && !pod.team().isEmpty()
        ? pod.team()
        : context.namespaceTeam();
  }

  /**
   * The ledger deletes a day's accounts when it closes that day, a batch at a time. So a stored day
   * gives way only to a sum that is no smaller.
   */
  private List<JobDay> days() {
    NavigableMap<String, JobDay> days = new TreeMap<>();
    if (stored != null) {
      stored.days().forEach(day -> days.put(day.day(), day));
    }
    String mergedThrough =
        days.values().stream().filter(JobDay::merged).map(JobDay::day).findFirst().orElse("");
    builders.forEach(
        (date, builder) -> {
          if (date.toString().compareTo(mergedThrough) > 0) {
            days.merge(
                date.toString(),
                builder.build(),
                (was, now) ->
                    now.use().gpuSeconds() >= was.use().gpuSeconds() - ROUNDING_SECONDS
                        ? now
                        : was);
          }
        });
    return withOldDaysMerged(List.copyOf(days.values()));
  }

  /** Merges the days before the first that may still change, so that a report stays small. */
  private List<JobDay> withOldDaysMerged(List<JobDay> days) {
    int settled = 0;
    while (settled < days.size() - 1
        && (days.get(settled).merged()
            || !builders.containsKey(LocalDate.parse(days.get(settled).day())))) {
      settled++;
    }
    return settled < 2
        ? days
        : Stream.concat(
                Stream.of(JobDays.sum(days.subList(0, settled))), days.stream().skip(settled))
            .toList();
  }
}
