package dev.gpumon.illegal.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Timings;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.RecordedEvents;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.testing.Reports;
import java.util.List;
import org.junit.jupiter.api.Test;

class NodeEventsWorkerTest {
  private static final NodeStatus INTRUDED =
      Reports.of(
          List.of(Reports.holder(0, "vision", "notebook", 0, 1)),
          List.of(Reports.finding(0, "research", "vision/notebook-0")),
          List.of());

  private final RecordedEvents events = new RecordedEvents();
  private final ManualClock clock = new ManualClock();
  private final SnapshotBuilder cluster = new SnapshotBuilder();
  private final NodeEventsWorker worker =
      new NodeEventsWorker(events, clock, Timings.fromSystemProperties());

  @Test
  void aFindingGivesOneEventToItsPodAndOneToTheHolder() {
    worker.run(cluster.reporting("n", SnapshotBuilder.cleanReport()).build());
    assertThat(events.all()).isEmpty();

    worker.run(cluster.reporting("n", INTRUDED).build());
    worker.run(cluster.build());

    assertThat(events.all())
        .extracting(event -> event.reason() + " " + event.subject().getName())
        .containsExactly("IllegalGpuProcess thief", "GpuIntruder notebook-0");
  }

  @Test
  void aReportGivesNoEventUntilItsAgentIsReady() {
    worker.run(cluster.reporting("n", SnapshotBuilder.brokenReport(0)).agentNotReady("n").build());
    assertThat(events.all()).isEmpty();

    worker.run(cluster.reporting("n", SnapshotBuilder.brokenReport(0)).build());
    assertThat(events.reasons()).containsExactly("GpuFault");
  }

  @Test
  void anInvalidNodeSelectorDoesNotSilenceAFault() {
    Snapshot snapshot =
        cluster
            .spec("{agent: {nodeSelector: 7}}")
            .reporting("n", SnapshotBuilder.brokenReport(0))
            .build();
    assertThat(snapshot.fleet()).isInstanceOf(Result.Invalid.class);

    worker.run(snapshot);

    assertThat(events.reasons()).containsExactly("GpuFault");
  }

  @Test
  void aFailedEventIsRetriedAfterAPauseThoughTheReportStaysTheSame() {
    Snapshot snapshot = cluster.reporting("n", SnapshotBuilder.brokenReport(0)).build();
    events.failOnce();
    worker.run(snapshot);
    worker.run(snapshot);
    assertThat(events.all()).isEmpty();

    clock.advanceSeconds(5);
    worker.run(snapshot);
    assertThat(events.reasons()).containsExactly("GpuFault");
  }
}
