package dev.gpumon.jobs.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.base.Timings;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Decides which reports to write next, and which to delete. Not thread-safe. */
final class ReportQueue {
  private static final int MAX_PER_PASS = 100;

  /** Each account is one request, so a pass takes on no more jobs after this many records. */
  private static final int MAX_RECORDS_PER_PASS = 1000;

  private static final int ESTIMATED_BYTES = 5000;
  private static final Duration SHORTEST_REFRESH = Duration.ofMinutes(5);

  /** In a cluster with many running jobs, their figures are refreshed at this pace. */
  private static final Duration PAUSE_PER_REFRESH = Duration.ofMillis(500);

  /** A report to make. */
  record Task(JobSources sources, Presence presence, SourceVersion version, boolean urgent) {}

  record Plan(List<Task> writes, List<String> deletions) {}

  private final Duration delay;
  private final long maxBytes;

  // These go by the job's key.
  private final Map<String, Instant> unheldSince = new HashMap<>();
  private final Map<String, Instant> triedAt = new HashMap<>();

  /** Jobs that get no report, although the accounts still have their records. */
  private final Set<String> refused = new HashSet<>();

  /** {@code delay} is {@link Timings#jobReportDelay}. */
  ReportQueue(Duration delay, long maxBytes) {
    this.delay = delay;
    this.maxBytes = maxBytes;
  }

  /**
   * Plans one pass.
   *
   * @param jobs every job that has records and earns a report, or has a report that is not final
   */
  Plan plan(
      Map<String, JobSources> jobs, Map<String, ReportEntry> stored, HeldPods pods, Instant now) {
    refused.retainAll(jobs.keySet());
    triedAt.keySet().retainAll(jobs.keySet());
    unheldSince.keySet().retainAll(jobs.keySet());
    Duration refresh =
        Collections.max(
            List.of(
                SHORTEST_REFRESH,
                PAUSE_PER_REFRESH.multipliedBy(
                    stored.values().stream().filter(report -> !report.over()).count())));
    List<ReportEntry> wanted = new ArrayList<>(stored.values());
    List<Task> tasks = new ArrayList<>();
    for (JobSources job : jobs.values()) {
      ReportEntry report = stored.get(job.key());
      if (report != null || !refused.contains(job.key())) {
        Task task = task(job, report, job.presence(pods, now), now);
        if (isDue(task, report, refresh, now)) {
          tasks.add(task);
        }
        if (report == null) {
          wanted.add(
              new ReportEntry(
                  job.key(),
                  task.presence() == Presence.GONE,
                  job.until(),
                  ESTIMATED_BYTES,
                  /* version= */ null));
        }
      }
    }
    Set<String> excess =
        ReportBudget.excess(wanted, maxBytes).stream().map(ReportEntry::key).collect(toSet());
    refused.addAll(excess);
    tasks.removeIf(task -> excess.contains(task.sources().key()));
    return new Plan(
        nextBatch(tasks, now),
        excess.stream().filter(stored::containsKey).limit(2L * MAX_PER_PASS).toList());
  }

  private static Task task(
      JobSources job, @Nullable ReportEntry report, Presence presence, Instant now) {
    SourceVersion version = job.version(presence, now);
    SourceVersion before = report == null ? null : report.version();
    return new Task(
        job,
        presence,
        version,
        before == null || presence != Presence.HELD || before.news() != version.news());
  }

  private boolean isDue(Task task, @Nullable ReportEntry report, Duration refresh, Instant now) {
    String key = task.sources().key();
    if (task.presence() == Presence.HELD || isCurrent(task, report)) {
      unheldSince.remove(key);
    } else if (!Timings.hasPassed(delay, unheldSince.computeIfAbsent(key, unused -> now), now)) {
      // Its last records, a retry of its pod, or a restarted agent may be about to appear.
      return false;
    }
    Instant last = triedAt.get(key);
    if (last == null && report != null && !task.urgent()) {
      last = report.until();
    }
    return !isCurrent(task, report)
        && (last == null || Timings.hasPassed(task.urgent() ? delay : refresh, last, now));
  }

  /** At midnight the news of a job that is over changes, and none of its records does. */
  private static boolean isCurrent(Task task, @Nullable ReportEntry report) {
    SourceVersion stored = report == null ? null : report.version();
    if (report == null || stored == null) {
      return false;
    }
    boolean staysOver = report.over() && task.presence() == Presence.GONE;
    return staysOver ? stored.all() == task.version().all() : stored.equals(task.version());
  }

  /**
   * In each namespace the jobs that have ended come first, then other news, and then new figures.
   */
  private List<Task> nextBatch(List<Task> tasks, Instant now) {
    tasks.sort(
        Comparator.comparing((Task task) -> triedAt.getOrDefault(task.sources().key(), Instant.MIN))
            .thenComparing(task -> task.sources().key()));
    tasks.sort(Comparator.comparingInt(ReportQueue::urgency));
    List<Task> batch = new ArrayList<>();
    int records = 0;
    for (Task task :
        Turns.byNamespace(tasks, each -> JobSources.namespaceOf(each.sources().key()))) {
      if (batch.size() == MAX_PER_PASS || records >= MAX_RECORDS_PER_PASS) {
        break;
      }
      batch.add(task);
      records += task.sources().records().size();
      triedAt.put(task.sources().key(), now);
    }
    return batch;
  }

  private static int urgency(Task task) {
    if (task.presence() == Presence.GONE) {
      return 0;
    }
    return task.urgent() ? 1 : 2;
  }

  /** Says that this job gets no report, as when its namespace is gone. */
  void refuse(String key) {
    refused.add(key);
  }
}
