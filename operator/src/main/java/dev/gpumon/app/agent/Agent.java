package dev.gpumon.app.agent;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.RepairRequest;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.exporter.agent.ExporterWatch;
import dev.gpumon.health.agent.Health;
import dev.gpumon.holders.agent.Holders;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.illegal.agent.Findings;
import dev.gpumon.node.DriverMaintenance;
import dev.gpumon.node.Inspector;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.workloads.SourceState;
import dev.gpumon.prevention.agent.ExposureReader;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The poll loop. Its outputs are served from the last poll, so nothing that it waits for can hang
 * them.
 */
public final class Agent {
  private static final Logger LOG = LoggerFactory.getLogger(Agent.class);

  /** Longer than the slowest poll, in which every input times out. */
  private static final Duration STUCK = Duration.ofMinutes(3);

  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(500);

  /** Where an agent's report goes. */
  public interface Reporter {
    /** What the node's last report said; given once, as soon as that is known. */
    Optional<NodeStatus> takePrevious();

    /** The last repair that a person has recorded. */
    Optional<RepairRequest> repair();

    void publish(
        NodeView view,
        Findings findings,
        Health.State health,
        @Nullable ExporterScrape exporter,
        List<GpuHolder> holders,
        VisibleDevicesExposure openness);

    /** Whether the stored report has been out of date for so long that nobody should believe it. */
    boolean isStale();
  }

  private final Inspector inspector;
  private final Health health;
  private final Configuration config;
  private final Supplier<Map<String, String>> nodeLabels;
  private final AgentMetrics metrics;
  private final @Nullable Reporter reporter;
  private final @Nullable ExporterWatch exporter;
  private final Clock clock;
  private final Findings findings;
  private final Holders holders;
  private final DriverMaintenance maintenance;
  private final ExposureReader openness;
  private final ChangeLog log = new ChangeLog();
  private final Semaphore alarm = new Semaphore(0);
  private Map<String, String> lastLabels = Map.of();
  private volatile Instant due;
  private volatile boolean polled;
  private volatile @Nullable String pausedFor;

  public Agent(
      Inspector inspector,
      Health health,
      DriverMaintenance maintenance,
      ExposureReader openness,
      Configuration config,
      Supplier<Map<String, String>> nodeLabels,
      AgentMetrics metrics,
      @Nullable Reporter reporter,
      @Nullable ExporterWatch exporter,
      Clock clock) {
    this.exporter = exporter;
    this.inspector = inspector;
    this.health = health;
    this.maintenance = maintenance;
    this.openness = openness;
    this.findings = new Findings(inspector::exists);
    this.holders = new Holders(reporter == null);
    this.config = config;
    this.nodeLabels = nodeLabels;
    this.metrics = metrics;
    this.reporter = reporter;
    this.clock = clock;
    this.due = clock.instant();
    health.onFault(alarm::release);
  }

  /** Whether its report can be believed. A blind agent is ready: it has something to say. */
  public boolean ready() {
    return polled && healthy() && (reporter == null || !reporter.isStale());
  }

  public boolean healthy() {
    return clock.instant().isBefore(due.plus(STUCK));
  }

  /** Returns when only a new process can see the GPUs again. */
  public void run() throws InterruptedException {
    while (!inspector.needsRestart()) {
      if (alarm.tryAcquire(poll().toMillis(), TimeUnit.MILLISECONDS)) {
        alarm.drainPermits();
      }
    }
  }

  /** NVIDIA's managers will not wait out a long interval, so a pause is acted on at once. */
  public void nodeChanged() {
    if (!Objects.equals(DriverMaintenance.pause(nodeLabels.get()), pausedFor)) {
      alarm.release();
    }
  }

  /** Cuts the wait for the next poll short. */
  public void wake() {
    alarm.release();
  }

  /** Looks once, and returns how long to wait for the next look. */
  public Duration poll() {
    Map<String, String> labels = nodeLabels.get();
    AgentConfig settings = config.get().on(labels);
    Instant start = clock.instant();
    if (reporter != null) {
      reporter
          .takePrevious()
          .ifPresent(
              report -> {
                findings.restore(report);
                holders.restore(report);
                health.restore(report);
                Optional.ofNullable(exporter).ifPresent(watch -> watch.restore(report));
              });
    }
    if (!labels.equals(lastLabels)) {
      lastLabels = labels;
      pausedFor = DriverMaintenance.pause(labels);
    }
    NodeView view =
        findings
            .advance(inspector.look(settings, start, pausedFor), settings.gracePeriod())
            .and(new SourceState("config", config.problem()));
    ExporterScrape scrape = exporter == null ? null : exporter.follow(view, settings, labels);
    Optional.ofNullable(reporter)
        .flatMap(Reporter::repair)
        .ifPresent(request -> health.repair(request, start));
    Health.State checked =
        health.advance(view, pausedFor != null || maintenance.building(labels, view), settings);
    view =
        checked.blindSpot() == null
            ? view
            : view.and(new SourceState("kernel", checked.blindSpot()));
    List<ShareUsage> holdings =
        holders.advance(
            view, findings.current(), exporter == null ? Map.of() : exporter.activity());
    metrics.pages.show(view, holdings);
    metrics.meter.count(clock.instant(), view, holdings, checked.faults(), settings);
    metrics.showExporter(scrape);
    metrics.show(view, checked, labels.getOrDefault(settings.nodePoolLabel(), ""));
    log.note(view, findings);
    if (LOG.isDebugEnabled()) {
      LOG.debug(
          "polled {} GPUs and {} processes in {} ms",
          view.gpus().size(),
          view.processes().size(),
          Duration.between(start, clock.instant()).toMillis());
    }
    if (reporter != null) {
      VisibleDevicesExposure open = openness.at(start);
      metrics.showOpenness(open);
      reporter.publish(view, findings, checked, scrape, holders.listed(), open);
    }
    polled = true;
    Instant tick = start.plus(settings.interval());
    due = findings.nextDecision(settings.gracePeriod()).filter(tick::isAfter).orElse(tick);
    Duration pause = Duration.between(clock.instant(), due).plusMillis(1);
    return Collections.min(
        List.of(settings.interval(), Collections.max(List.of(pause, SHORTEST_PAUSE))));
  }

  /** Logs each finding and blind spot once, when it begins and when it ends. */
  private static final class ChangeLog {
    private List<IllegalProcess> findings = List.of();
    private Set<SourceState> problems = Set.of();

    void note(NodeView view, Findings all) {
      if (!all.current().equals(findings)) {
        Set<String> known = findings.stream().map(IllegalProcess::id).collect(toSet());
        findings = all.current();
        findings.stream()
            .filter(process -> !known.contains(process.id()))
            .forEach(process -> LOG.warn("{}: {}", process.reason(), process.sentence()));
      }
      Set<SourceState> now =
          view.sources().stream().filter(source -> !source.up()).collect(toSet());
      now.stream()
          .filter(source -> !problems.contains(source))
          .forEach(source -> LOG.warn("blind spot in {}: {}", source.name(), source.problem()));
      if (now.isEmpty() && !problems.isEmpty()) {
        LOG.info("no blind spot is left");
      }
      problems = now;
    }
  }
}
