package dev.gpumon.app.agent;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.exporter.agent.ExporterWatch;
import dev.gpumon.health.agent.Health;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.illegal.agent.Findings;
import dev.gpumon.jobs.agent.JobRecorder;
import dev.gpumon.ledger.agent.MeteredNode;
import dev.gpumon.node.DriverMaintenance;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.pods.PodWatch;
import dev.gpumon.node.workloads.OwnNode;
import dev.gpumon.node.workloads.SourceState;
import dev.gpumon.prevention.agent.ExposureReader;
import dev.gpumon.verdict.Device;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The agent's poll loop. Each poll reads the node once, hands that view to each feature, and
 * publishes the results. Metrics and probes are served from the last poll, so a hung input cannot
 * block them.
 */
public final class Agent {
  private static final Logger LOG = LoggerFactory.getLogger(Agent.class);

  /** Longer than the slowest poll, in which every input times out. */
  private static final Duration STUCK_AFTER = Duration.ofMinutes(3);

  private static final Duration MIN_WAIT = Duration.ofMillis(500);

  /** What every agent runs. */
  public record Features(
      Inspector inspector,
      DriverMaintenance maintenance,
      Findings findings,
      Holders holders,
      Health health) {}

  /** What only an agent in a Kubernetes cluster runs. */
  public record ClusterFeatures(
      OwnNode node,
      PodWatch pods,
      ExporterWatch exporter,
      ExposureReader exposure,
      ReportWriter report,
      JobRecorder jobs) {}

  private final Features features;
  private final @Nullable ClusterFeatures cluster;
  private final Configuration config;
  private final AgentMetrics metrics;
  private final Clock clock;
  private final Duration meterInterval;
  private final ChangeLog changeLog = new ChangeLog();
  private final Semaphore wakeUps = new Semaphore(0);
  private List<GpuFault> faults = List.of();
  private volatile Instant nextPoll;
  private volatile boolean polled;
  private volatile @Nullable String driverPause;

  /**
   * Sets up the loop.
   *
   * @param cluster null for a standalone agent
   * @param meterInterval how often the GPUs' use is measured if the polls are further apart
   */
  public Agent(
      Features features,
      @Nullable ClusterFeatures cluster,
      Configuration config,
      AgentMetrics metrics,
      Clock clock,
      Duration meterInterval) {
    this.features = features;
    this.cluster = cluster;
    this.config = config;
    this.metrics = metrics;
    this.clock = clock;
    this.meterInterval = meterInterval;
    this.nextPoll = clock.instant();
  }

  /**
   * Whether the node's report is current. An agent that sees no GPU is ready, because its report
   * says so.
   */
  public boolean ready() {
    return polled && healthy() && (cluster == null || !cluster.report().isStale());
  }

  /** Whether the poll loop is still running. */
  public boolean healthy() {
    return clock.instant().isBefore(nextPoll.plus(STUCK_AFTER));
  }

  /** Polls until only a new process can read the GPUs again. */
  public void run() throws InterruptedException {
    features.health().onFault(this::wake);
    if (cluster != null) {
      cluster.exporter().onChange(this::wake);
      cluster.report().onRepair(this::wake);
      cluster.pods().onPodWithClaim(this::wake);
      cluster.node().onChange(this::wakeIfPauseChanged);
    }
    while (!features.inspector().needsRestart()) {
      meterUntilNextPoll(poll());
    }
  }

  private void meterUntilNextPoll(Duration wait) throws InterruptedException {
    long end = System.nanoTime() + wait.toNanos();
    long step = meterInterval.toNanos();
    while (!wakeUps.tryAcquire(Math.min(step, end - System.nanoTime()), TimeUnit.NANOSECONDS)) {
      if (end - System.nanoTime() <= 0) {
        return;
      }
      AgentConfig settings = config.get().on(nodeLabels());
      meter(look(settings, clock.instant()), settings);
    }
    wakeUps.drainPermits();
  }

  private NodeView look(AgentConfig settings, Instant now) {
    NodeView view = features.inspector().look(settings, now, driverPause);
    return features.findings().advance(view, settings.gracePeriod());
  }

  /** Measures each holder's use, and counts the time since the last call. */
  private @Nullable List<ShareUsage> meter(NodeView view, AgentConfig settings) {
    Map<Device, Double> migActivity = cluster == null ? Map.of() : cluster.exporter().activity();
    List<ShareUsage> usages =
        features.holders().advance(view, features.findings().current(), migActivity);
    boolean cordoned = cluster != null && cluster.node().cordoned();
    var node = new MeteredNode(nodeLabels(), cordoned, faults);
    metrics.meter.count(clock.instant(), view, usages, node, settings);
    return usages;
  }

  /** Starts the next poll at once. */
  private void wake() {
    wakeUps.release();
  }

  /**
   * NVIDIA's managers do not wait for a long poll interval, so the driver must be closed at once.
   */
  private void wakeIfPauseChanged() {
    if (!Objects.equals(DriverMaintenance.pause(nodeLabels()), driverPause)) {
      wake();
    }
  }

  private Map<String, String> nodeLabels() {
    return cluster == null ? Map.of() : cluster.node().labels();
  }

  /** Polls once, and returns how long to wait for the next poll. */
  private Duration poll() {
    Map<String, String> labels = nodeLabels();
    AgentConfig settings = config.get().on(labels);
    Instant start = clock.instant();
    driverPause = DriverMaintenance.pause(labels);
    if (cluster != null) {
      resumeFromReport(cluster, start);
    }

    NodeView view = look(settings, start).withSource(new SourceState("config", config.problem()));
    ExporterScrape scrape =
        cluster == null ? null : cluster.exporter().follow(view, settings, labels);
    boolean inMaintenance = driverPause != null || features.maintenance().building(labels, view);
    Health.State health = features.health().advance(view, inMaintenance, settings);
    if (health.blindSpot() != null) {
      view = view.withSource(new SourceState("kernel", health.blindSpot()));
    }
    faults = health.faults();
    metrics.pages.show(view, meter(view, settings));
    metrics.showExporter(scrape);
    metrics.show(view, health, labels.getOrDefault(settings.nodePoolLabel(), ""));
    changeLog.logChanges(view, features.findings().current());
    LOG.debug(
        "polled {} GPUs and {} processes in {} ms",
        view.gpus().size(),
        view.processes().size(),
        Duration.between(start, clock.instant()).toMillis());
    if (cluster != null) {
      cluster.jobs().noteIncidents(faults, health.xids(), view.gpus());
      VisibleDevicesExposure exposure = cluster.exposure().at(start);
      metrics.showExposure(exposure);
      cluster
          .report()
          .publish(
              view, features.findings(), health, scrape, features.holders().listed(), exposure);
    }
    polled = true;
    return scheduleNextPoll(start, settings);
  }

  /**
   * Takes what the stored report holds for the features: their state before a restart, and a
   * person's repair.
   */
  private void resumeFromReport(ClusterFeatures inCluster, Instant now) {
    inCluster
        .report()
        .takePrevious()
        .ifPresent(
            report -> {
              features.findings().restore(report);
              features.holders().restore(report);
              features.health().restore(report);
              inCluster.exporter().restore(report);
            });
    inCluster.report().repair().ifPresent(request -> features.health().repair(request, now));
  }

  /** The next poll comes after one interval, or sooner if a grace period ends before that. */
  private Duration scheduleNextPoll(Instant start, AgentConfig settings) {
    Instant regular = start.plus(settings.interval());
    nextPoll =
        features
            .findings()
            .nextDecision(settings.gracePeriod())
            .filter(regular::isAfter)
            .orElse(regular);
    Duration wait = Duration.between(clock.instant(), nextPoll).plusMillis(1);
    return Collections.min(List.of(settings.interval(), Collections.max(List.of(wait, MIN_WAIT))));
  }
}
