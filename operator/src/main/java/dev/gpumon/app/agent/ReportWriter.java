package dev.gpumon.app.agent;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.BlindSpot;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.api.nodereport.NodeStatus.GpuSummary;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.health.agent.Health;
import dev.gpumon.illegal.agent.Findings;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.workloads.OwnNode;
import dev.gpumon.verdict.Mode;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps this node's GpuNodeReport equal to what the agent sees, writing as little as it can. */
public final class ReportWriter implements Agent.Reporter, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReportWriter.class);

  /** A few writes may follow each other closely; after that, one in each pause. */
  private static final int BURST = 6;

  private static final int JITTER_MILLIS = 250;
  private static final long FIRST_RETRY_MILLIS = 1000;
  private static final Duration STALE = Duration.ofMinutes(1);

  /** What a report says of the GPUs. It changes only with them and their allocations. */
  private record Cards(
      List<Gpu> gpus,
      @Nullable List<Allocation> allocations,
      @Nullable String mode,
      List<GpuSummary> summaries) {
    static Cards of(List<Gpu> gpus, NodeView view) {
      List<Mode> modes = new ArrayList<>();
      List<GpuSummary> summaries = new ArrayList<>();
      for (Gpu gpu : gpus) {
        Mode mode = view.mode(gpu);
        if (mode != null) {
          modes.add(mode);
        }
        summaries.add(
            new GpuSummary(
                gpu.index(),
                gpu.uuid(),
                gpu.model(),
                gpu.driverVersion(),
                gpu.memoryBytes(),
                mode == null ? null : mode.id()));
      }
      return new Cards(
          gpus,
          view.allocations(),
          view.allocations() == null ? null : Mode.of(modes.stream()).id(),
          summaries.stream().limit(NodeStatus.MAX_GPUS).toList());
    }
  }

  private final OwnNode node;
  private final String podName;
  private final Duration interval;
  private final Clock clock;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(Threads.named("report"));
  private final AtomicBoolean scheduled = new AtomicBoolean();
  private final NodeReportClient stored;
  private boolean restored;
  private long retryMillis = FIRST_RETRY_MILLIS;
  private Health.@Nullable State summarized;
  private @Nullable Cards cards;
  private List<CheckResult> checks = List.of();
  private volatile @Nullable NodeStatus wanted;
  private volatile Runnable listener = () -> {};
  private volatile Instant budgetFullAt = Instant.EPOCH;
  private volatile @Nullable Instant behindSince;

  public ReportWriter(
      KubernetesClient client, OwnNode node, String nodeName, String podName, Clock clock) {
    this(client, node, nodeName, podName, Duration.ofSeconds(10), clock);
  }

  public ReportWriter(
      KubernetesClient client,
      OwnNode node,
      String nodeName,
      String podName,
      Duration interval,
      Clock clock) {
    this.interval = interval;
    this.node = node;
    this.podName = podName;
    this.clock = clock;
    this.stored = new NodeReportClient(client, nodeName, clock, () -> listener.run());
  }

  /** Runs this when a person records a repair. */
  public void onRepair(Runnable action) {
    var known = new AtomicReference<>(stored.repair());
    listener =
        () -> {
          if (!stored.repair().equals(known.getAndSet(stored.repair()))) {
            action.run();
          }
        };
  }

  /** Not before the last report is taken, which says whether it was done already. */
  @Override
  public Optional<RepairRequest> repair() {
    return restored ? stored.repair() : Optional.empty();
  }

  public boolean hasSynced() {
    return stored.hasSynced();
  }

  @Override
  public Optional<NodeStatus> takePrevious() {
    if (restored || !stored.hasSynced()) {
      return Optional.empty();
    }
    restored = true;
    return stored.status();
  }

  @Override
  public void publish(
      NodeView view,
      Findings findings,
      Health.State health,
      @Nullable ExporterScrape exporter,
      List<GpuHolder> holders,
      VisibleDevicesExposure openness) {
    if (!health.equals(summarized)) {
      summarized = health;
      checks = health.summary();
    }
    NodeStatus status = statusOf(view, findings, health, exporter, holders, openness);
    wanted = status;
    if (stored.holds(status)) {
      behindSince = null;
      return;
    }
    if (behindSince == null) {
      behindSince = clock.instant();
    }
    if (restored && scheduled.compareAndSet(false, true)) {
      long wait =
          Math.max(
              0,
              Duration.between(
                      clock.instant(), budgetFullAt.minus(interval.multipliedBy(BURST - 1)))
                  .toMillis());
      var unused =
          thread.schedule(
              this::flush,
              wait + ThreadLocalRandom.current().nextInt(JITTER_MILLIS),
              TimeUnit.MILLISECONDS);
    }
  }

  @Override
  public boolean isStale() {
    Instant since = behindSince;
    return since != null && clock.instant().isAfter(since.plus(STALE));
  }

  private NodeStatus statusOf(
      NodeView view,
      Findings findings,
      Health.State health,
      @Nullable ExporterScrape exporter,
      List<GpuHolder> holders,
      VisibleDevicesExposure openness) {
    List<Gpu> gpus = view.gpus().stream().map(GpuState::gpu).toList();
    if (cards == null
        || !gpus.equals(cards.gpus())
        || !Objects.equals(view.allocations(), cards.allocations())) {
      cards = Cards.of(gpus, view);
    }
    Map<String, Integer> exempt = new HashMap<>();
    for (JudgedProcess each : view.processes()) {
      if (each.judgement().rule() != null) {
        exempt.merge(each.judgement().rule(), 1, Integer::sum);
      }
    }
    Coverage coverage = view.coverage();
    return new NodeStatus(
        podName,
        coverage,
        view.sources().stream()
            .filter(source -> !source.up())
            .map(
                source ->
                    new BlindSpot(
                        source.name(), Text.printable(String.valueOf(source.problem()), 500)))
            .toList(),
        gpus.size(),
        cards.mode(),
        cards.summaries(),
        view.blind() ? null : findings.current().size(),
        findings.forReport(),
        findings.ended(),
        checks,
        health.xids(),
        exporter,
        health.faults(),
        health.past(),
        holders,
        exempt,
        NodeStatus.judge(coverage, checks, health.faults()).id(),
        openness,
        Build.VERSION);
  }

  private void flush() {
    try {
      Optional<String> owner = node.uid();
      NodeStatus status = requireNonNull(wanted);
      if (stored.holds(status)) {
        behindSince = null;
      } else if (owner.isPresent()) {
        stored.write(status, owner.get());
        Instant now = clock.instant();
        budgetFullAt = (budgetFullAt.isAfter(now) ? budgetFullAt : now).plus(interval);
        behindSince = null;
      }
      retryMillis = FIRST_RETRY_MILLIS;
      scheduled.set(false);
    } catch (RuntimeException e) {
      LOG.warn("cannot write this node's report: {}", Text.cause(e));
      var unused =
          thread.schedule(
              this::flush,
              retryMillis + ThreadLocalRandom.current().nextInt(JITTER_MILLIS),
              TimeUnit.MILLISECONDS);
      retryMillis = Math.min(interval.toMillis(), 2 * retryMillis);
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
    stored.close();
  }
}
