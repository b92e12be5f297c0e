package dev.gpumon.app.agent;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.CheckResult;
import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.health.agent.Health;
import dev.gpumon.illegal.agent.Findings;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.workloads.OwnNode;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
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

/**
 * Keeps this node's GpuNodeReport equal to what the agent sees. It writes on its own thread, only
 * when something has changed, and at a limited rate.
 */
public final class ReportWriter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReportWriter.class);

  /** This many writes may follow each other closely. After them, there is one in each interval. */
  private static final int BURST = 6;

  private static final int JITTER_MILLIS = 250;
  private static final long FIRST_RETRY_MILLIS = 1000;
  private static final Duration STALE_AFTER = Duration.ofMinutes(1);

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

  private volatile @Nullable NodeStatus wanted;
  private volatile Runnable listener = () -> {};

  /** The time from which a whole burst is allowed again. */
  private volatile Instant budgetFullAt = Instant.EPOCH;

  private volatile @Nullable Instant behindSince;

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

  /** Runs the action when a person records a repair. */
  public void onRepair(Runnable action) {
    var known = new AtomicReference<>(stored.repair());
    listener =
        () -> {
          if (!stored.repair().equals(known.getAndSet(stored.repair()))) {
            action.run();
          }
        };
  }

  /**
   * The last repair that a person has recorded. Empty before {@link #takePrevious}, because the
   * previous report says whether that repair was applied already.
   */
  public Optional<RepairRequest> repair() {
    return restored ? stored.repair() : Optional.empty();
  }

  public boolean hasSynced() {
    return stored.hasSynced();
  }

  /**
   * Returns the report that the node had before this agent started. It is returned once, as soon as
   * it is known. Nothing is written before that.
   */
  public Optional<NodeStatus> takePrevious() {
    if (restored || !stored.hasSynced()) {
      return Optional.empty();
    }
    restored = true;
    return stored.status();
  }

  /** Takes the results of a poll, and schedules a write if the stored report differs. */
  public void publish(
      NodeView view,
      Findings findings,
      Health.State health,
      @Nullable ExporterScrape exporter,
      List<GpuHolder> holders,
      VisibleDevicesExposure exposure) {

    NodeStatus status = statusOf(view, findings, health, exporter, holders, exposure);
    wanted = status;
    if (stored.isUpToDate(status)) {
      behindSince = null;
      return;
    }
    if (behindSince == null) {
      behindSince = clock.instant();
    }
    if (restored && scheduled.compareAndSet(false, true)) {
      Instant allowedAt = budgetFullAt.minus(interval.multipliedBy(BURST - 1));
      scheduleFlush(Math.max(0, Duration.between(clock.instant(), allowedAt).toMillis()));
    }
  }

  /** The jitter spreads the writes of agents that all see one change at the same time. */
  private void scheduleFlush(long delayMillis) {
    var unused =
        thread.schedule(
            this::flush,
            delayMillis + ThreadLocalRandom.current().nextInt(JITTER_MILLIS),
            TimeUnit.MILLISECONDS);
  }

  /** Whether the stored report has been out of date for so long that it must not be relied on. */
  public boolean isStale() {
    Instant since = behindSince;
    return since != null && clock.instant().isAfter(since.plus(STALE_AFTER));
  }

  private NodeStatus statusOf(
      NodeView view,
      Findings findings,
      Health.State health,
      @Nullable ExporterScrape exporter,
      List<GpuHolder> holders,
      VisibleDevicesExposure exposure) {
    var summary = new ViewSummary(view);
    Coverage coverage = view.coverage();
    List<CheckResult> checks = health.summary();
    return new NodeStatus(
        podName,
        coverage,
        summary.blindSpots(),
        view.gpus().size(),
        summary.mode(),
        summary.gpus(),
        view.blind() ? null : findings.current().size(),
        findings.forReport(),
        findings.ended(),
        checks,
        health.xids(),
        exporter,
        health.faults(),
        health.past(),
        holders,
        summary.exemptProcesses(),
        NodeStatus.judge(coverage, checks, health.faults()).id(),
        exposure,
        Build.VERSION);
  }

  private void flush() {
    try {
      Optional<String> owner = node.uid();
      NodeStatus status = requireNonNull(wanted);
      if (stored.isUpToDate(status)) {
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
      scheduleFlush(retryMillis);
      retryMillis = Math.min(interval.toMillis(), 2 * retryMillis);
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
    stored.close();
  }
}
