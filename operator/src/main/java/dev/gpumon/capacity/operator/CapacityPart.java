package dev.gpumon.capacity.operator;

import static java.util.Objects.requireNonNullElseGet;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.base.Timings;
import dev.gpumon.capacity.Audience;
import dev.gpumon.capacity.ClusterRoom;
import dev.gpumon.capacity.Explanation;
import dev.gpumon.capacity.PodTotals;
import dev.gpumon.capacity.WaitExplainer;
import dev.gpumon.fleet.ListedPod;
import dev.gpumon.fleet.PodList;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Explains the pods that wait for GPUs, for the tenants' reports and the metrics. It follows the
 * list of pods that the check PodsRunning streams, and streams it itself only while that check is
 * off.
 */
public final class CapacityPart implements Part {
  /** How long a result still counts once the next list is due. */
  private static final Duration MAX_DELAY = Duration.ofMinutes(10);

  private record Listed(Result<PodTotals> pods, Duration pause) {}

  private final PodList podList;
  private final InstantSource clock;
  private final Duration minPause;
  private final AtomicReference<@Nullable Listed> unread = new AtomicReference<>();

  private volatile Set<String> extraResources = Set.of();
  private volatile Map<String, List<GpuWait>> waits = Map.of();
  private Result<PartReport> lastReport = new Result.Starting<>();
  private @Nullable Instant nextList;

  public CapacityPart(PodList podList, InstantSource clock, Timings timings) {
    this.podList = podList;
    this.clock = clock;
    this.minPause = timings.clusterCheckInterval();
    podList.followWith(Follower::new);
  }

  private final class Follower implements PodList.Reader {
    private final PodTotals totals = new PodTotals(extraResources);

    @Override
    public void accept(ListedPod pod) {
      totals.accept(pod);
    }

    @Override
    public void ended(Duration pause) {
      unread.set(new Listed(new Result.Known<>(totals), pause));
    }

    @Override
    public void failed(String cause) {
      unread.set(new Listed(new Result.Failed<>("cannot list the pods: " + cause), Duration.ZERO));
    }
  }

  @Override
  public String name() {
    return "capacity";
  }

  @Override
  public Schedule schedule() {
    return Schedule.BACKGROUND;
  }

  /**
   * By namespace, as its tenant may read them. Empty while they are not known. Any thread may call
   * it.
   */
  public Map<String, List<GpuWait>> waits() {
    return waits;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    extraResources = snapshot.resource().nodes().extraResources();
    Instant due = requireNonNullElseGet(nextList, clock::instant);
    nextList = due;
    if (snapshot.resource().disabledChecks().contains(HealthSpec.Check.PodsRunning)
        && !clock.instant().isBefore(due)) {
      // The follower gets the outcome.
      var unused = Result.of(() -> podList.forEach(pod -> {}));
    }
    Listed listed = unread.getAndSet(null);
    if (listed != null) {
      nextList = clock.instant().plus(Collections.max(List.of(minPause, listed.pause())));
      lastReport = listed.pods().then(pods -> explain(snapshot, pods));
    } else if (clock.instant().isAfter(due.plus(MAX_DELAY))) {
      lastReport = new Result.Failed<>("the list of pods is overdue");
    }
    if (lastReport.known().isEmpty()) {
      waits = Map.of();
    }
    return lastReport.get();
  }

  private PartReport explain(Snapshot snapshot, PodTotals pods) {
    var room = new ClusterRoom(snapshot.nodes().get(), pods, snapshot.currentReports());
    var explainer = new WaitExplainer(room, Audience.TENANT, clock.instant());
    List<Explanation> all = pods.waiting().stream().map(explainer::explain).toList();
    // Most pods are pending for a moment, and that must cost no write. A tenant sees by itself how
    // a pod starts.
    Instant settled = clock.instant().minus(minPause);
    Map<String, List<GpuWait>> byNamespace = new HashMap<>();
    for (Explanation each : all) {
      if (each.needsGpus() && each.pods().identity().since().isBefore(settled)) {
        List<GpuWait> own =
            byNamespace.computeIfAbsent(
                each.pods().identity().namespace(), namespace -> new ArrayList<>());
        if (own.size() < NamespaceStatus.MAX_WAITS) {
          own.add(each.text());
        }
      }
    }
    waits = byNamespace;
    return PartReport.EMPTY.withSamples(
        CapacityMetrics.of(room, all, extraResources, clock.instant()));
  }
}
