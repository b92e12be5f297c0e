package dev.gpumon.jobs.operator;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.fleet.NamespaceTeam;
import dev.gpumon.fleet.StoredJobReport;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Keeps a GpuJobReport for each job that earns one, and sets the condition JobReports. Each pass
 * works from what is stored, so the operator may be stopped at any step.
 */
public final class JobsPart implements Part {
  private static final String CONDITION = "JobReports";

  /** A pass looks at every record, so each adds this to the pause between two passes. */
  private static final Duration PAUSE_PER_RECORD = Duration.ofNanos(50_000);

  /** Time alone pushes no report further over the retention than this. A mistyped limit does. */
  private static final Duration MAX_OVERDUE = Duration.ofDays(3);

  /** After a pass with this many writes, more are likely to wait. */
  private static final int BACKLOG = 50;

  private static final int MAX_EXPIRED_PER_PASS = 100;

  private final JobStore store;
  private final ReportQueue queue;
  private final InstantSource clock;
  private final Duration shortestPause;
  private final Map<String, String> failures = new TreeMap<>();

  private Instant lastPass = Instant.EPOCH;
  private Duration pause = Duration.ZERO;
  private Result<PartReport> lastReport = new Result.Starting<>();
  private volatile List<StalledPod> stalledPods = List.of();

  JobsPart(JobStore store, long maxBytes, InstantSource clock, Timings timings) {
    this.store = store;
    this.queue = new ReportQueue(timings.jobReportDelay(), maxBytes);
    this.clock = clock;
    this.shortestPause = timings.jobReportDelay().dividedBy(10);
  }

  public static JobsPart on(
      KubernetesClient client, InstantSource clock, Timings timings, Runnable onWrite) {
    return new JobsPart(
        new JobClient(client, timings, onWrite), ReportBudget.MAX_BYTES, clock, timings);
  }

  @Override
  public String name() {
    return "jobs";
  }

  @Override
  public Schedule schedule() {
    return Schedule.BACKGROUND;
  }

  @Override
  public List<String> conditions() {
    return List.of(CONDITION);
  }

  /** The pods of the jobs that are stalled now. Any thread may call it. */
  List<StalledPod> stalledPods() {
    return stalledPods;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    if (Timings.hasPassed(pause, lastPass, clock.instant())) {
      pause = shortestPause;
      lastReport = Result.of(() -> pass(snapshot));
      lastPass = clock.instant();
    }
    return lastReport.get();
  }

  private PartReport pass(Snapshot snapshot) {
    UsageSettings usage = snapshot.resource().usage();
    boolean served = store.isServed();
    Map<String, NamespaceTeam> teams = store.teams(usage.teamLabel());
    HeldPods pods = HeldPods.of(snapshot);
    List<PartReport.Sample> samples =
        pods.namespaces().stream()
            .flatMap(namespace -> Stream.ofNullable(teams.get(namespace)))
            .map(
                each ->
                    new PartReport.Sample(
                        Metric.NAMESPACE_TEAM, List.of(each.namespace(), each.team()), 1))
            .toList();
    ConditionUpdate condition;
    if (!served) {
      condition = ConditionUpdate.crdMissing(CONDITION, "GpuJobReport or GpuNodeUsage");
    } else if (snapshot.resource().suspended()) {
      condition =
          new ConditionUpdate(
              CONDITION,
              false,
              "Suspended",
              "spec.suspend is set, so the jobs' reports are out of date.");
    } else {
      condition =
          keepReports(
              snapshot,
              pods,
              new JobReportWriter(
                  store, usage, teams, GpuOffer.of(snapshot.nodes().get(), usage.poolLabel())));
    }
    return PartReport.of(usage.enabled() ? List.of(condition) : List.of()).withSamples(samples);
  }

  private ConditionUpdate keepReports(Snapshot snapshot, HeldPods pods, JobReportWriter writer) {
    Instant now = clock.instant();
    int retentionDays = snapshot.resource().jobs().retentionDays();
    Instant oldest = now.minus(Duration.ofDays(retentionDays));
    Map<String, ReportEntry> stored =
        store.reports().stream().collect(toMap(ReportEntry::key, report -> report));
    Map<String, JobSources> jobs = jobs(stored, oldest);
    stalledPods = jobs.values().stream().flatMap(job -> StalledPod.of(job, pods)).toList();

    ReportQueue.Plan plan = queue.plan(jobs, stored, pods, now);
    if (plan.writes().size() + plan.deletions().size() >= BACKLOG) {
      pause = shortestPause;
    }
    plan.deletions().forEach(store::delete);
    JobReportWriter.Outcome outcome = writer.write(plan.writes());
    outcome.refused().forEach(queue::refuse);
    failures.keySet().retainAll(jobs.keySet());
    plan.writes().forEach(task -> failures.remove(task.sources().key()));
    failures.putAll(outcome.failures());

    List<ReportEntry> expired =
        stored.values().stream()
            .filter(report -> report.over() && report.until().isBefore(oldest))
            .toList();
    if (expired.stream().anyMatch(report -> report.until().isBefore(oldest.minus(MAX_OVERDUE)))) {
      return overRetention(oldest);
    }
    expired.stream().limit(MAX_EXPIRED_PER_PASS).forEach(report -> store.delete(report.key()));
    return condition();
  }

  /** The jobs whose report may need a write. */
  private Map<String, JobSources> jobs(Map<String, ReportEntry> stored, Instant oldest) {
    Map<String, JobSources> jobs = new HashMap<>();
    for (List<RecordDigest> account : store.digests()) {
      pause = pause.plus(PAUSE_PER_RECORD.multipliedBy(account.size()));
      account.forEach(
          record ->
              jobs.computeIfAbsent(record.job(), key -> new JobSources(key, new ArrayList<>(1)))
                  .records()
                  .add(record));
    }
    jobs.values()
        .removeIf(
            job ->
                !stored.containsKey(job.key())
                    && (!job.earnsReport() || job.until().isBefore(oldest)));
    stored.values().stream()
        .filter(report -> !report.over())
        .forEach(report -> jobs.putIfAbsent(report.key(), new JobSources(report.key(), List.of())));
    return jobs;
  }

  private static ConditionUpdate overRetention(Instant oldest) {
    return new ConditionUpdate(
        CONDITION,
        false,
        "OverRetention",
        "Some reports are far older than spec.jobs.retentionDays. None is deleted for its age until"
            + " you raise the limit or run: kubectl delete gpujobreports -A -l '"
            + StoredJobReport.ENDED_LABEL
            + "<"
            + StoredJobReport.labelFor(oldest)
            + "'");
  }

  private ConditionUpdate condition() {
    if (failures.isEmpty()) {
      return new ConditionUpdate(
          CONDITION, true, "Written", "Jobs get a GpuJobReport. gpumon jobs lists them.");
    }
    return new ConditionUpdate(
        CONDITION,
        false,
        "WriteFailed",
        "Cannot write the report "
            + Text.some(failures.keySet())
            + ": "
            + failures.values().iterator().next());
  }
}
