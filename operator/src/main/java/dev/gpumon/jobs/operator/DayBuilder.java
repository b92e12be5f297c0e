package dev.gpumon.jobs.operator;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.gpumon.api.jobreport.GpuUse;
import dev.gpumon.api.jobreport.HeldGpu;
import dev.gpumon.api.jobreport.JobDay;
import dev.gpumon.api.jobreport.JobDay.Rank;
import dev.gpumon.api.jobreport.JobIncident;
import dev.gpumon.api.jobreport.Pauses;
import dev.gpumon.api.jobreport.PodExit;
import dev.gpumon.api.jobreport.Timeline;
import dev.gpumon.api.nodeusage.PodRecord;
import dev.gpumon.api.settings.UsageSettings;
import dev.gpumon.jobs.JobDays;
import dev.gpumon.jobs.RankList;
import dev.gpumon.jobs.Threshold;
import dev.gpumon.ledger.LedgerTime;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds up one day of one job from its pods' records, which come one at a time and in any order. It
 * keeps little of each, since a job may have very many pods. Not thread-safe.
 */
final class DayBuilder {
  /** Only ranks that agree in all this are compared. The share is in hundredths. */
  private record Likeness(String role, String model, long share) {}

  private record Placed(Rank rank, Likeness likeness, Instant until) {}

  /** From this second on, so many more GPUs are held, and so many more pods work or spin. */
  private record Change(long second, double gpus, int working, int stalled) {}

  /** How far a pod has been counted, and for how long in all. */
  private record Counted(Instant scheduled, Instant from, Instant until, long seconds) {
    Counted plus(Counted other) {
      return new Counted(
          scheduled,
          Collections.min(List.of(from, other.from)),
          Collections.max(List.of(until, other.until)),
          seconds + other.seconds);
    }
  }

  private final LocalDate day;
  private final UsageSettings settings;
  private final Map<String, Placed> ranks = new HashMap<>();
  private final Set<String> settledRanks = new HashSet<>();
  private final Map<String, Counted> pods = new HashMap<>();
  private final List<Change> changes = new ArrayList<>();
  private final List<PodExit> exits = new ArrayList<>();
  private final SortedMap<String, String> poolsByNode = new TreeMap<>();
  private final SortedSet<String> models = new TreeSet<>();
  private List<JobIncident> incidents = List.of();
  private JobDay.@Nullable Times times;
  private GpuUse use = GpuUse.NONE;
  private Timeline timeline = Timeline.EMPTY;
  private @Nullable BigDecimal cost = BigDecimal.ZERO;
  private double podGpus;
  private boolean server;
  private boolean modelServer;

  DayBuilder(LocalDate day, UsageSettings settings) {
    this.day = day;
    this.settings = settings;
  }

  void add(String node, PodRecord record) {
    var own =
        new JobDay.Times(
            record.created(),
            record.scheduled(),
            record.started(),
            record.firstWork(),
            record.scheduled(),
            record.from(),
            record.until(),
            0);
    times = times == null ? own : JobDays.plus(times, own);
    long seconds = Duration.between(record.from(), record.until()).toSeconds();
    pods.merge(
        record.pod().uid(),
        new Counted(record.scheduled(), record.from(), record.until(), seconds),
        Counted::plus);
    poolsByNode.put(node, record.pod().pool());
    server |= record.pod().server();
    modelServer |= record.pod().modelServer();
    timeline = timeline.plus(record.timeline());
    incidents = JobIncident.latest(Stream.concat(incidents.stream(), record.incidents().stream()));
    exits.addAll(Stream.ofNullable(record.exit()).toList());
    record.gpus().forEach(gpu -> add(node, record, gpu));
    addChanges(record);
  }

  private void add(String node, PodRecord record, HeldGpu gpu) {
    use = use.plus(gpu.use());
    models.add(gpu.model());
    BigDecimal price = settings.prices().forCard(gpu.model(), record.pod().pool()).orElse(null);
    cost =
        cost == null || price == null
            ? null
            : cost.add(price.multiply(BigDecimal.valueOf(gpu.use().gpuSeconds() / 3600)));
    var rank =
        new Rank(
            record.pod().name(), node, gpu, /* usualUtilization= */ null, /* usualClock= */ null);
    var likeness = new Likeness(record.pod().role(), gpu.model(), Math.round(gpu.share() * 100));
    ranks.merge(rank.key(), new Placed(rank, likeness, record.until()), DayBuilder::join);
    if (Threshold.SHORTEST_JOB.liesBetween(record.scheduled(), record.until())) {
      settledRanks.add(rank.key());
    }
  }

  private static Placed join(Placed one, Placed other) {
    Placed earlier = one.until().isAfter(other.until()) ? other : one;
    Placed later = one.until().isAfter(other.until()) ? one : other;
    HeldGpu gpu = earlier.rank().gpu().plus(later.rank().gpu());
    var rounded =
        new HeldGpu(gpu.index(), gpu.instance(), gpu.model(), gpu.use().rounded(), gpu.recent());
    return new Placed(
        new Rank(
            later.rank().pod(),
            later.rank().node(),
            rounded,
            /* usualUtilization= */ null,
            /* usualClock= */ null),
        later.likeness(),
        later.until());
  }

  private void addChanges(PodRecord record) {
    double gpus = record.gpus().stream().mapToDouble(HeldGpu::share).sum();
    podGpus = Math.max(podGpus, gpus);
    addSpan(record.from(), record.until(), gpus, 1, 0);
    record
        .spells()
        .forEach(spell -> addSpan(spell.from(), spell.until(), 0, -1, spell.stalled() ? 1 : 0));
  }

  private void addSpan(Instant from, Instant until, double gpus, int working, int stalled) {
    changes.add(new Change(from.getEpochSecond(), gpus, working, stalled));
    changes.add(new Change(until.getEpochSecond(), -gpus, -working, -stalled));
  }

  /** Call it after at least one {@link #add}. */
  JobDay build() {
    changes.sort(Comparator.comparingLong(Change::second));
    JobDay.Times all = requireNonNull(times);
    var counted =
        new JobDay.Times(
            all.created(),
            all.scheduled(),
            all.started(),
            all.firstWork(),
            all.lastScheduled(),
            all.from(),
            all.until(),
            longestGap(all));
    Collection<List<Rank>> alike =
        ranks.values().stream()
            .collect(groupingBy(Placed::likeness, mapping(Placed::rank, toList())))
            .values();
    return new JobDay(
        day.toString(),
        /* merged= */ false,
        counted,
        new JobDay.Extent(
            hundredths(Math.max(podGpus, mostGpusAtOnce())),
            hundredths(podGpus),
            poolsByNode.size(),
            List.copyOf(models),
            requireNonNull(poolsByNode.get(poolsByNode.firstKey())),
            server,
            modelServer),
        use.rounded(),
        cost == null ? null : JobDay.Cost.of(cost, settings.currency()),
        pauses(),
        timeline.rounded(),
        RankList.of(alike, rank -> settledRanks.contains(rank.key()) && !wasReplaced(rank, all)),
        incidents,
        JobDays.lastExits(exits.stream(), counted));
  }

  /** A pod that was tried again says nothing of how many GPUs the job needs. */
  private boolean wasReplaced(Rank rank, JobDay.Times job) {
    return !requireNonNull(ranks.get(rank.key())).until().isAfter(job.lastScheduled());
  }

  /** The time before the job's first record is not in it: {@link JobDays#unseen} adds that. */
  private long longestGap(JobDay.Times job) {
    Instant start =
        job.scheduled().isBefore(LedgerTime.startOf(day)) ? LedgerTime.startOf(day) : job.from();
    return pods.values().stream()
        .mapToLong(
            pod ->
                Duration.between(Collections.max(List.of(start, pod.scheduled())), pod.until())
                        .toSeconds()
                    - pod.seconds())
        .reduce(0, Math::max);
  }

  private double mostGpusAtOnce() {
    double most = 0;
    double held = 0;
    for (int i = 0; i + 1 < changes.size(); i++) {
      held += changes.get(i).gpus();
      if (changes.get(i + 1).second() > changes.get(i).second()) {
        most = Math.max(most, held);
      }
    }
    return most;
  }

  /** The job pauses while it holds GPUs and none of its pods works. */
  private Pauses pauses() {
    Pauses pauses = Pauses.NONE;
    double held = 0;
    int working = 0;
    int stalled = 0;
    for (int i = 0; i + 1 < changes.size(); i++) {
      held += changes.get(i).gpus();
      working += changes.get(i).working();
      stalled += changes.get(i).stalled();
      long seconds = changes.get(i + 1).second() - changes.get(i).second();
      if (seconds > 0 && held > 1e-6) {
        pauses =
            pauses.then(
                working > 0 ? Pauses.WORK : Pauses.quiet(seconds, stalled > 0),
                Threshold.SHORTEST_PAUSE.duration());
      }
    }
    return pauses;
  }

  private static double hundredths(double gpus) {
    return Math.round(gpus * 100) / 100.0;
  }
}
