package dev.gpumon.illegal.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.reconcile.EventBudget;
import dev.gpumon.reconcile.EventReason;
import dev.gpumon.reconcile.EventRecorder;
import dev.gpumon.reconcile.Events;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.api.model.ObjectReference;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Raises the Events for the findings and faults in the nodes' reports. It queues the nodes whose
 * report has changed, and looks only at reports whose agent is Ready.
 */
public final class NodeEventsWorker implements Part {
  private static final Logger LOG = LoggerFactory.getLogger(NodeEventsWorker.class);

  private final EventRecorder events;
  private final InstantSource clock;
  private final Duration retry;
  private final EventPublisher findings;

  /** Faults have a budget of their own, so that no storm of findings keeps a fault quiet. */
  private final EventPublisher faults;

  /** The nodes to look at, each with the earliest time for that. */
  private final Map<String, Instant> queue = new HashMap<>();

  /** The last snapshot in which the reports were known. */
  private @Nullable Snapshot last;

  private Map<String, NodeStatus> currentReports = Map.of();

  public NodeEventsWorker(EventRecorder events, InstantSource clock, Timings timings) {
    this.events = events;
    this.clock = clock;
    this.retry = timings.retry();
    findings =
        publisher(
            EventReason.TooManyFindings,
            "Some findings get their Events only after %s. kubectl gpumon ps lists them all.");
    faults =
        publisher(
            EventReason.TooManyFaults,
            "Some faults get their Events only after %s. The GpuNodeReports list them all.");
  }

  private EventPublisher publisher(EventReason whenUsedUp, String message) {
    Consumer<Instant> warn =
        end -> events.raise(resource(), whenUsedUp, message.replace("%s", Timestamps.format(end)));
    return new EventPublisher(events, new EventBudget(clock, warn));
  }

  @Override
  public String name() {
    return "node-events";
  }

  @Override
  public Schedule schedule() {
    return Schedule.WORKER;
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // Most passes get the same snapshot as the last one.
  public PartReport run(Snapshot snapshot) {
    if (snapshot.fleetDespiteSpec().known().isEmpty()) {
      return PartReport.EMPTY;
    }
    if (snapshot != last) {
      queueChanges(snapshot);
    }
    for (String node : List.copyOf(queue.keySet())) {
      if (!clock.instant().isBefore(requireNonNull(queue.get(node)))) {
        queue.remove(node);
        publishOrRetry(node).ifPresent(wait -> queue.put(node, clock.instant().plus(wait)));
      }
    }
    return PartReport.EMPTY;
  }

  private void queueChanges(Snapshot snapshot) {
    Map<String, NodeStatus> reports = snapshot.reports().get();
    if (last == null) {
      reports.forEach(this::markAsBacklog);
    } else {
      last.reports().get().keySet().stream()
          .filter(node -> !reports.containsKey(node))
          .forEach(this::forget);
    }
    Map<String, NodeStatus> before = currentReports;
    currentReports = snapshot.currentReports();
    currentReports.forEach(
        (node, report) -> {
          if (hasEvents(report) && !report.equals(before.get(node))) {
            queue.put(node, Instant.MIN);
          }
        });
    last = snapshot;
  }

  private void markAsBacklog(String node, NodeStatus report) {
    findings.markAsBacklog(node, report.illegalProcesses().stream().map(IllegalProcess::firstSeen));
    faults.markAsBacklog(node, faultsOf(report).map(GpuFault::firstSeen));
  }

  private void forget(String node) {
    findings.forget(node);
    faults.forget(node);
  }

  /** Returns how long to wait, if some Events are left over. */
  private Optional<Duration> publishOrRetry(String node) {
    NodeStatus report = currentReports.get(node);
    if (report == null) {
      // The node is queued again when its report is current again.
      return Optional.empty();
    }
    try {
      Optional<Duration> faultsWait = faults.publish(node, faultEvents(node, report));
      Optional<Duration> findingsWait = findings.publish(node, findingEvents(node, report));
      return Stream.concat(faultsWait.stream(), findingsWait.stream())
          .min(Comparator.naturalOrder());
    } catch (RuntimeException e) {
      LOG.warn("cannot raise the Events of node {}: {}", node, Text.cause(e));
      return Optional.of(retry);
    }
  }

  private static List<PendingEvent> faultEvents(String node, NodeStatus report) {
    return faultsOf(report).flatMap(fault -> PendingEvent.forFault(node, fault)).toList();
  }

  private List<PendingEvent> findingEvents(String node, NodeStatus report) {
    ObjectReference resource = resource();
    return Stream.concat(
            report.illegalProcesses().stream()
                .map(finding -> PendingEvent.forFinding(node, finding, resource)),
            PendingEvent.forHolders(node, report))
        .toList();
  }

  private ObjectReference resource() {
    return Events.about(requireNonNull(last).resource());
  }

  private static boolean hasEvents(NodeStatus report) {
    return !report.illegalProcesses().isEmpty() || faultsOf(report).findAny().isPresent();
  }

  private static Stream<GpuFault> faultsOf(NodeStatus report) {
    return Stream.ofNullable(report.faults()).flatMap(List::stream);
  }
}
