package dev.gpumon.health.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.reconcile.Cleanup;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.RecordedEvents;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.SnapshotBuilder;
import io.fabric8.kubernetes.api.model.StatusBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Runs the part and its worker by turns, as their threads would. */
class NodeActionsPartTest extends OnMockNodes {
  private final ManualClock clock = new ManualClock();
  private final RecordedEvents events = new RecordedEvents();
  private final SnapshotBuilder cluster = new SnapshotBuilder();
  private NodeWriteWorker worker;
  private NodeActionsPart part;

  @Test
  void theOldestFaultIsCordonedAndOneOverTheCapIsNamed() throws InterruptedException {
    start(NodeActions.Cordon);
    cluster
        .spec("{health: {maxCordoned: 1}}")
        .reporting("a", SnapshotBuilder.brokenReport(5))
        .reporting("b", SnapshotBuilder.brokenReport(1));
    serveCordoned();
    serveWritable("a", UNMARKED);
    serveWritable("b", UNMARKED);

    PartReport report = reconcile();

    assertThat(report.conditions().get(0).message()).endsWith("still take new work: a.");
    assertThat(report.samples())
        .contains(new PartReport.Sample(Metric.CORDONS, List.of("held_back"), 1));
    assertThat(takePatches())
        .filteredOn(patch -> patch.body().contains("unschedulable"))
        .hasSize(1);
    assertThat(events.all())
        .extracting(event -> event.reason() + " " + event.subject().getName())
        .containsExactly("GpuNodeCordoned b");
  }

  @Test
  void aNodeThatSomeoneUncordonsIsCordonedAgainAfterAMinute() {
    start(NodeActions.Cordon);
    cluster.reporting("a", SnapshotBuilder.brokenReport(0));
    serveCordoned();
    serveWritable("a", UNMARKED);
    reconcile();

    clock.advanceSeconds(59);
    reconcile();
    assertThat(events.all()).hasSize(1);
    clock.advanceSeconds(1);
    reconcile();
    assertThat(events.reasons()).containsExactly("GpuNodeCordoned", "GpuNodeCordoned");
  }

  @Test
  void aHealthyNodeTurnsUnknownOnlyAfterAMinuteWithNoAgent() throws InterruptedException {
    start(NodeActions.Condition);
    var healthy =
        new NodeMarks(new NodeMarks.Health(true, "", ""), NodeMarks.Cordon.NONE, Set.of());
    cluster.gpuNode("a", healthy).reporting("a", SnapshotBuilder.cleanReport()).agentNotReady("a");
    serveWritable("a", HEALTHY);
    reconcile();
    clock.advanceSeconds(59);
    reconcile();
    assertThat(server.getRequestCount()).isZero();

    clock.advanceSeconds(1);
    reconcile();
    assertThat(takePatches())
        .singleElement()
        .extracting(Patch::body)
        .asString()
        .contains("NoReport");
  }

  @Test
  void aFaultComesBeforeAnyNumberOfHealthyNodes() {
    IntStream.range(0, 300)
        .forEach(i -> cluster.reporting("healthy-" + i, SnapshotBuilder.cleanReport()));
    Snapshot snapshot = cluster.reporting("z", SnapshotBuilder.brokenReport(0)).build();

    NodePlan plan =
        NodePlan.of(
            NodeActions.Condition,
            0,
            snapshot.nodes().get(),
            node -> NodeGpuHealth.of(null, snapshot.reports().get().get(node.name()), true));

    assertThat(plan.changes()).hasSize(301);
    assertThat(plan.changes().get(0).node().name()).isEqualTo("z");
  }

  @Test
  void aFailedWriteFailsThePartUntilNothingIsLeftToWrite() {
    start(NodeActions.Condition);
    cluster.reporting("a", SnapshotBuilder.brokenReport(0));
    serveNode("a", UNMARKED);
    answerPatches("a", 403, new StatusBuilder().withCode(403).withMessage("forbidden").build());
    reconcile();

    assertThatThrownBy(() -> part.run(cluster.build()))
        .hasMessage("cannot change Node a: forbidden");

    cluster.spec("{suspend: true}");
    int requests = server.getRequestCount();
    assertThat(reconcile().conditions().get(0).reason()).isEqualTo("Suspended");
    assertThat(server.getRequestCount()).isEqualTo(requests);
  }

  @Test
  void aPlanIsNotWrittenForALaterResource() {
    start(NodeActions.Condition);
    part.run(cluster.reporting("a", SnapshotBuilder.brokenReport(0)).build());

    worker.run(cluster.uid("uid-2").build());

    assertThat(server.getRequestCount()).isZero();
  }

  @Test
  void disabledNodeActionsAskNothingOfTheServerNotEvenInADeletion() {
    start(NodeActions.Disabled);
    cluster.reporting("a", SnapshotBuilder.brokenReport(0));

    assertThat(reconcile().conditions()).isEmpty();
    assertThat(worker.cleanUp(cluster.resource())).isEqualTo(Cleanup.DONE);
    assertThat(server.getRequestCount()).isZero();
  }

  @Test
  void aDeletionIsBlockedWhileAMarkCannotBeRemoved() {
    start(NodeActions.Condition);
    serveList("", node("a", null, HEALTHY));
    serveNode("a", HEALTHY);
    answerPatches("a", 403, new StatusBuilder().withCode(403).withMessage("forbidden").build());

    assertThat(worker.cleanUp(cluster.resource()))
        .isEqualTo(Cleanup.blocked("cannot change Node a: forbidden"));
  }

  private void start(NodeActions nodeActions) {
    var timers = new CordonTimers(Duration.ofMinutes(1));
    var listener = new NodeWriteListener(timers, events, () -> {}, clock);
    worker = new NodeWriteWorker(new NodeWriter(client, nodeActions, clock, listener), () -> {});
    part = new NodeActionsPart(nodeActions, timers, worker, clock);
  }

  private void serveWritable(String name, String fields) {
    serveNode(name, fields);
    acceptPatches(name);
  }

  private PartReport reconcile() {
    Snapshot snapshot = cluster.build();
    PartReport report = part.run(snapshot);
    worker.run(snapshot);
    return report;
  }
}
