package dev.gpumon.illegal.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.Threads;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.FleetSnapshot;
import dev.gpumon.fleet.FleetWatch;
import dev.gpumon.reconcile.Events;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Raises the Events for each node's findings and faults. A changed report costs one node's work.
 */
public final class NodeEvents {
  private static final Logger LOG = LoggerFactory.getLogger(NodeEvents.class);
  private static final Duration POLL = Duration.ofMillis(250);
  private static final Duration AGENT_WAIT = Duration.ofSeconds(3);
  private static final Duration RETRY = Duration.ofSeconds(5);

  private final Clock clock;

  /** The nodes whose reports have to be looked at, each with the earliest time for that. */
  private final Map<String, Instant> due = new ConcurrentHashMap<>();

  private final EventPublisher findings;

  /** It has an allowance of its own, so that no storm of findings keeps a fault quiet. */
  private final EventPublisher faults;

  private volatile @Nullable FleetWatch fleet;
  private volatile @Nullable ObjectReference resource;

  public NodeEvents(Events events, Clock clock) {
    this.clock = clock;
    findings =
        announcer(
            events,
            "TooManyFindings",
            "Some findings get their Events only after %s. kubectl gpumon ps lists them all.");
    faults =
        announcer(
            events,
            "TooManyFaults",
            "Some faults get their Events only after %s. The GpuNodeReports list them all.");
  }

  private EventPublisher announcer(Events events, String reason, String message) {
    return new EventPublisher(
        events::warnOnce,
        new EventBudget(
            clock,
            end ->
                Optional.ofNullable(resource)
                    .ifPresent(
                        subject ->
                            events.warn(
                                subject, reason, message.replace("%s", Kube.timestamp(end))))));
  }

  private static Stream<GpuFault> faultsOf(NodeStatus report) {
    return Stream.ofNullable(report.faults()).flatMap(List::stream);
  }

  /** Says what to raise Events on; null while there is no resource, when none is raised. */
  public void serve(@Nullable ObjectReference subject) {
    resource = subject;
  }

  /** Call it once the fleet is listed. Only the first call does anything. */
  public void startOnce(FleetWatch listed, FleetSnapshot census) {
    if (fleet != null) {
      return;
    }
    census
        .statuses()
        .forEach(
            (node, status) -> {
              findings.inherit(
                  node, status.illegalProcesses().stream().map(IllegalProcess::firstSeen));
              faults.inherit(node, faultsOf(status).map(GpuFault::firstSeen));
            });
    fleet = listed;
    census.statuses().keySet().forEach(this::reportChanged);
    var unused = Threads.repeat("node-events", POLL, this::drain);
  }

  public void reportChanged(String node) {
    FleetWatch watch = fleet;
    if (watch != null && !node.isEmpty()) {
      if (watch.report(node).isEmpty()) {
        findings.forget(node);
        faults.forget(node);
      }
      due.put(node, Instant.MIN);
    }
  }

  private void drain() {
    Map.copyOf(due)
        .forEach(
            (node, time) -> {
              if (!clock.instant().isBefore(time)) {
                due.remove(node);
                announceOrRetry(node)
                    .ifPresent(wait -> due.putIfAbsent(node, clock.instant().plus(wait)));
              }
            });
  }

  private Optional<Duration> announceOrRetry(String node) {
    try {
      return announce(node);
    } catch (RuntimeException e) {
      LOG.warn("cannot raise the Events of node {}: {}", node, Text.cause(e));
      return Optional.of(RETRY);
    }
  }

  /** Returns how long to wait, if some Events are left over. */
  private Optional<Duration> announce(String node) {
    FleetWatch watch = requireNonNull(fleet);
    NodeStatus report = watch.report(node).orElse(null);
    ObjectReference subject = resource;
    if (report == null
        || (report.illegalProcesses().isEmpty() && faultsOf(report).findAny().isEmpty())) {
      return Optional.empty();
    }
    return subject != null && watch.believes(node, report)
        ? Stream.of(
                faults.announce(
                    node, faultsOf(report).flatMap(fault -> PendingEvent.of(node, fault)).toList()),
                findings.announce(
                    node,
                    Stream.concat(
                            report.illegalProcesses().stream()
                                .map(finding -> PendingEvent.of(node, finding, subject)),
                            PendingEvent.toHolders(node, report))
                        .toList()))
            .flatMap(Optional::stream)
            .min(Comparator.naturalOrder())
        : Optional.of(AGENT_WAIT);
  }
}
