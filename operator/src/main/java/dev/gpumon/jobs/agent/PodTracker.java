package dev.gpumon.jobs.agent;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.jobreport.HeldGpu;
import dev.gpumon.api.jobreport.JobIncident;
import dev.gpumon.api.jobreport.JobPhase;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.base.Resources;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.jobs.JobNames;
import dev.gpumon.jobs.Threshold;
import dev.gpumon.ledger.LedgerTime;
import dev.gpumon.ledger.agent.PodRecorder;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.pods.PodLife;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Workload;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Follows one pod that holds GPUs, and makes its {@link PodRecord}s. Not thread-safe. */
final class PodTracker {
  private static final List<String> ROLE_LABELS = firstColumn("roles.tsv");
  private static final List<String> SERVER_PROCESSES = firstColumn("servers.tsv");

  final PodFacts pod;

  /** The name of its job's report. */
  final String job;

  private final Workload workload;
  private final String team;
  private final String pool;
  private final Instant firstCounted;
  private final QuietTracker quiet = new QuietTracker();
  private final Map<String, RecentUse> recent = new HashMap<>();
  private final SortedMap<LocalDate, PodTotals> days = new TreeMap<>();

  private PodLife life;
  private Instant lastCounted;
  private boolean runsServer;
  private List<JobIncident> incidents = List.of();
  private @Nullable PodExit exit;

  PodTracker(PodRecorder.HeldCard held, PodLife life, PodRecorder.Stretch stretch) {
    this.pod = held.pod();
    this.workload = Workload.of(pod);
    this.job = JobNames.reportOf(workload, pod.labels(), life.ownerUid());
    this.team = held.team();
    this.pool = stretch.pool();
    this.life = life;
    this.firstCounted = stretch.from();
    this.lastCounted = stretch.from();
  }

  private static List<String> firstColumn(String table) {
    return Resources.table(PodTracker.class, table).stream().map(row -> row.get(0)).toList();
  }

  static Instant inSeconds(Instant time) {
    return time.truncatedTo(ChronoUnit.SECONDS);
  }

  void count(List<CardSample> samples, PodRecorder.Stretch stretch) {
    runsServer = runsServer || stretch.view().processes().stream().anyMatch(this::isOwnServer);
    quiet
        .advance(samples, isServer(), stretch)
        .ifPresent(spell -> days.values().forEach(day -> day.addEnded(spell)));
    totalsAt(stretch.from()).add(samples, stretch);
    lastCounted = stretch.until();
    for (CardSample sample : samples) {
      ShareUsage usage = sample.held().usage();
      if (usage != null) {
        recent.computeIfAbsent(sample.key(), key -> new RecentUse()).add(usage, stretch.seconds());
      }
    }
  }

  private boolean isOwnServer(JudgedProcess process) {
    return process.pod() != null
        && process.pod().uid().equals(pod.uid())
        && SERVER_PROCESSES.stream()
            .anyMatch(
                start ->
                    requireNonNullElse(process.name(), "")
                        .toLowerCase(Locale.ROOT)
                        .startsWith(start));
  }

  private boolean isServer() {
    return runsServer || life.server();
  }

  private PodTotals totalsAt(Instant time) {
    return days.computeIfAbsent(LedgerTime.dayOf(time), day -> new PodTotals(time));
  }

  /** The totals that take what is learned after the last stretch, even in a new account. */
  private PodTotals lastTotals() {
    return days.isEmpty() ? totalsAt(lastCounted) : requireNonNull(days.get(days.lastKey()));
  }

  /** Takes the pod's present state. {@code holds} says whether it has a GPU in this poll. */
  void update(PodLife current, boolean holds, String node) {
    life = current;
    if (life.outOfMemory() != null) {
      add(
          new JobIncident(
              life.outOfMemory(),
              JobIncident.OUT_OF_MEMORY,
              pod.name(),
              node,
              /* code= */ null,
              /* gpu= */ null,
              /* message= */ null));
    }
    if (exit == null && life.over() && !holds) {
      // A pod that was deleted by force may have shown no last state.
      PodExit seen =
          requireNonNullElse(
              life.exit(),
              new PodExit(
                  lastCounted,
                  pod.name(),
                  JobPhase.Stopped.name(),
                  /* exitCode= */ null,
                  /* reason= */ null));
      exit =
          new PodExit(
              inSeconds(seen.time()), seen.pod(), seen.outcome(), seen.exitCode(), seen.reason());
      var unused = lastTotals();
    }
  }

  /** Takes an incident, which may be known already. One from before the pod's time is left out. */
  void add(JobIncident incident) {
    if (incident.time().isBefore(scheduled())) {
      return;
    }
    List<JobIncident> before = incidents;
    incidents = JobIncident.latest(Stream.concat(before.stream(), Stream.of(incident)));
    if (!incidents.equals(before)) {
      lastTotals().incidents = incidents;
    }
  }

  Instant scheduled() {
    return inSeconds(requireNonNullElse(life.scheduled(), firstCounted));
  }

  boolean hasEnded() {
    return exit != null;
  }

  /** Whether it is a job by itself, which no other pod can make longer. */
  boolean isAlone() {
    return job.equals(JobNames.reportOf(workload, pod.labels(), pod.uid()))
        && !job.equals(JobNames.reportOf(workload, pod.labels(), ""));
  }

  /** Whether its job gets a report for this pod's sake alone. */
  boolean earnsReport() {
    return Threshold.SHORTEST_JOB.liesBetween(scheduled(), inSeconds(lastCounted))
        || incidents.stream().anyMatch(JobIncident::ofGpu);
  }

  /** What the operator should hear of at once, when it changes. */
  News news() {
    return new News(
        Threshold.SHORTEST_JOB.liesBetween(firstCounted, lastCounted),
        quiet.stalledSince() != null,
        incidents.stream().filter(JobIncident::ofGpu).map(JobIncident::code).distinct().count(),
        hasEnded());
  }

  record News(boolean countedLongEnough, boolean stalled, long kindsOfIncident, boolean ended) {
    static final News NONE = new News(false, false, 0, false);
  }

  int gpuRows() {
    return days.values().stream().mapToInt(day -> Math.max(1, day.gpus.size())).sum();
  }

  void startAccount() {
    days.clear();
  }

  Stream<PodRecord> records() {
    String role =
        ROLE_LABELS.stream()
            .flatMap(label -> Stream.ofNullable(pod.labels().get(label)))
            .findFirst()
            .orElse("");
    var identity =
        new PodRecord.Identity(
            pod.namespace(),
            pod.name(),
            pod.uid(),
            workload.id(),
            job,
            role,
            team,
            pool,
            isServer(),
            runsServer);
    return days.entrySet().stream()
        .map(day -> record(identity, day.getValue(), day.getKey().equals(days.lastKey())));
  }

  private PodRecord record(PodRecord.Identity identity, PodTotals totals, boolean last) {
    boolean live = last && exit == null;
    Instant stalledSince = quiet.stalledSince();
    return new PodRecord(
        identity,
        requireNonNullElse(life.created(), scheduled()),
        scheduled(),
        life.started(),
        totals.firstWork == null ? null : inSeconds(totals.firstWork),
        inSeconds(totals.from),
        inSeconds(totals.until),
        totals.gpus.entrySet().stream()
            .map(each -> toStore(each.getValue(), live ? recent.get(each.getKey()) : null))
            .toList(),
        totals.timeline.rounded(),
        totals.spellsWith(quiet.current()),
        live && stalledSince != null ? inSeconds(stalledSince) : null,
        totals.incidents,
        last ? exit : null);
  }

  private static HeldGpu toStore(HeldGpu gpu, @Nullable RecentUse recentUse) {
    return new HeldGpu(
        gpu.index(),
        gpu.instance(),
        gpu.model(),
        gpu.use().rounded(),
        recentUse == null ? null : recentUse.figures());
  }
}
