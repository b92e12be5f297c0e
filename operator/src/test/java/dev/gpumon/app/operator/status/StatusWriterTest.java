package dev.gpumon.app.operator.status;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.reconcile.ManualClock;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.RecordedEvents;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.SnapshotBuilder;
import dev.gpumon.testing.OnMockServer;
import io.fabric8.kubernetes.api.model.StatusBuilder;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StatusWriterTest extends OnMockServer {
  private static final String STATUS = "/apis/gpumon.dev/v1alpha1/gpumonitorings/cluster/status";

  private final ManualClock clock = new ManualClock();
  private final RecordedEvents events = new RecordedEvents();
  private final ResultsBuilder results = new ResultsBuilder();
  private final SnapshotBuilder cluster = new SnapshotBuilder();
  private StatusWriter writer;

  @BeforeEach
  void restart() {
    writer = new StatusWriter(client, events, () -> {}, clock);
  }

  @Test
  void theWriteHoldsTheVersionThatWasReadAndASpecThatCannotBeBound() throws InterruptedException {
    acceptWrites();
    cluster.spec("{health: {maxLoggedInUsers: 99999999999}}");

    assertThat(write()).isTrue();

    assertThat(server.getRequestCount()).isEqualTo(1);
    assertThat(server.getLastRequest().getUtf8Body())
        .contains("\"resourceVersion\":\"7\"", "99999999999", "Everything is applied.")
        .doesNotContain("null", "managedFields");
  }

  @Test
  void aStatusThatIsStoredAlreadyIsNotWritten() {
    cluster.status(status());

    assertThat(write()).isTrue();
    assertThat(server.getRequestCount()).isZero();
  }

  @Test
  void aChangeWaitsUntilASecondHasPassedSinceTheLastWrite() {
    acceptWrites();
    write();
    cluster.status(status());
    results.other = new Result.Failed<>("no watch");

    assertThat(write()).isFalse();
    assertThat(server.getRequestCount()).isEqualTo(1);
    clock.advanceSeconds(1);
    assertThat(write()).isTrue();
    assertThat(server.getRequestCount()).isEqualTo(2);
  }

  @Test
  void aConflictOnlyDelaysTheWriteAndAWebhooksRefusalIsAFailure() {
    server
        .expect()
        .put()
        .withPath(STATUS)
        .andReturn(409, new StatusBuilder().withCode(409).withReason("Conflict").build())
        .once();
    server
        .expect()
        .put()
        .withPath(STATUS)
        .andReturn(409, new StatusBuilder().withCode(409).withMessage("denied").build())
        .once();

    assertThat(write()).isFalse();
    assertThatThrownBy(this::write).hasMessageContaining("denied");
  }

  @Test
  void aStallGetsOneEventAlsoAcrossAFailureAndARestart() {
    acceptWrites();
    results.exporter = ResultsBuilder.stalled("FieldConflict");
    write();
    results.exporter = new Result.Failed<>("no watch");
    write();
    results.exporter = ResultsBuilder.stalled("FieldConflict");
    write();
    cluster.status(status());
    restart();
    write();

    assertThat(events.reasons()).containsExactly("FieldConflict");
  }

  @Test
  void aStallThatEndsAndComesBackGetsANewEvent() {
    acceptWrites();
    Result<PartReport> fine = results.exporter;
    for (Result<PartReport> result :
        List.of(ResultsBuilder.stalled("Reverted"), fine, ResultsBuilder.stalled("Reverted"))) {
      results.exporter = result;
      write();
    }

    assertThat(events.reasons()).containsExactly("Reverted", "Reverted");
  }

  private void acceptWrites() {
    String stored =
        "{\"apiVersion\": \"gpumon.dev/v1alpha1\", \"kind\": \"GpuMonitoring\", \"metadata\":"
            + " {\"name\": \"cluster\"}}";
    server.expect().put().withPath(STATUS).andReturn(200, stored).always();
  }

  private GpuMonitoringStatus status() {
    return results.status(cluster.build(), clock.instant());
  }

  private boolean write() {
    return writer.write(cluster.resource(), status(), results.build());
  }
}
