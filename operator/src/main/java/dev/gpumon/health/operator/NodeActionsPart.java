package dev.gpumon.health.operator;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Plans the Nodes' conditions GpuHealthy and GpuDegraded and their cordons, and sets the condition
 * NodeActionsApplied. It plans from the snapshot and leaves the writes to the {@link
 * NodeWriteWorker}, so it never waits.
 */
public final class NodeActionsPart implements Part {
  /** An agent's restart or a slow poll is no reason to write to its Node twice. */
  private static final Duration UNKNOWN_AFTER = Duration.ofMinutes(1);

  private final NodeActions nodeActions;
  private final CordonTimers timers;
  private final NodeWriteWorker writes;
  private final InstantSource clock;

  /** Since when the health has been unknown, for the nodes whose condition does not say so yet. */
  private Map<String, Instant> unknownSince = Map.of();

  public NodeActionsPart(
      NodeActions nodeActions, CordonTimers timers, NodeWriteWorker writes, InstantSource clock) {
    this.nodeActions = nodeActions;
    this.timers = timers;
    this.writes = writes;
    this.clock = clock;
  }

  @Override
  public String name() {
    return "actions";
  }

  @Override
  public Schedule schedule() {
    return Schedule.EACH_RECONCILE;
  }

  @Override
  public List<String> optionalConditions() {
    return List.of(NodePlan.CONDITION);
  }

  /** Throws for as long as the last writes have failed. */
  @Override
  public PartReport run(Snapshot snapshot) {
    Fleet fleet = snapshot.fleet().get();
    NodePlan plan = plan(snapshot, fleet);
    boolean suspended = snapshot.resource().suspended();
    if (plan.changes().isEmpty() || suspended) {
      writes.cancel();
    } else {
      writes.submit(snapshot.resource(), plan);
    }
    String failure = writes.failure();
    if (failure != null) {
      throw new IllegalStateException(failure);
    }
    return PartReport.of(plan.conditions(suspended, nodesWithOldReports(fleet)))
        .withSamples(samples(plan));
  }

  private NodePlan plan(Snapshot snapshot, Fleet fleet) {
    Duration uncordonAfter = snapshot.resource().uncordonAfter();
    int cap = snapshot.resource().cordonCap().among(fleet.nodes().size());
    List<NodeFacts> nodes = snapshot.nodes().get();
    Map<String, NodeStatus> reports = snapshot.reports().get();
    Set<String> current = snapshot.currentReports().keySet();
    Set<String> cordonOn = snapshot.resource().cordonOn();
    Instant now = clock.instant();
    Map<String, Instant> unknownBefore = unknownSince;
    unknownSince = new HashMap<>();
    timers.forgetAllBut(nodes);
    return NodePlan.of(
        nodeActions,
        cap,
        nodes,
        node -> {
          var health =
              NodeGpuHealth.of(
                  node.marks().health(), reports.get(node.name()), current.contains(node.name()));
          if (current.contains(node.name())) {
            health =
                health.withLinks(BadLinks.of(requireNonNull(reports.get(node.name())), cordonOn));
          }
          Instant since = unknownBefore.getOrDefault(node.name(), now);
          return timers.applyTo(node, delayUnknown(node, health, since, now), uncordonAfter, now);
        });
  }

  /** Leaves a True or absent condition as it is during the first minute of unknown health. */
  private NodeGpuHealth delayUnknown(
      NodeFacts node, NodeGpuHealth health, Instant since, Instant now) {
    NodeMarks.Health stored = node.marks().health();
    if (!health.isUnknown() || (stored != null && !stored.is(true))) {
      return health;
    }
    unknownSince.put(node.name(), since);
    return now.isBefore(since.plus(UNKNOWN_AFTER)) ? health.withoutCondition() : health;
  }

  /** An old agent, or an old CRD, gives a report that has no field for faults. */
  private static List<String> nodesWithOldReports(Fleet fleet) {
    return fleet.nodes().stream()
        .filter(node -> node.report() != null && node.report().faults() == null)
        .map(Fleet.Member::name)
        .toList();
  }

  private List<PartReport.Sample> samples(NodePlan plan) {
    if (nodeActions != NodeActions.Cordon) {
      return List.of();
    }
    return List.of(
        new PartReport.Sample(Metric.CORDONS, List.of("cordoned"), plan.cordoned()),
        new PartReport.Sample(Metric.CORDONS, List.of("held_back"), plan.heldBack().size()));
  }
}
