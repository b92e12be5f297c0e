package dev.gpumon.app.operator.status;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.OperatorMetrics;
import dev.gpumon.reconcile.PartResults;
import dev.gpumon.reconcile.Snapshot;
import java.time.InstantSource;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shows the results of a reconcile in the three places where people look: the log, the metrics and
 * the resource's status. Not thread-safe.
 */
public final class StatusPublisher {
  private static final Logger LOG = LoggerFactory.getLogger(StatusPublisher.class);

  private final StatusWriter writer;
  private final OperatorMetrics metrics;
  private final ChartSettings chart;
  private final InstantSource clock;
  private List<String> loggedFailures = List.of();

  public StatusPublisher(
      StatusWriter writer, OperatorMetrics metrics, ChartSettings chart, InstantSource clock) {
    this.writer = writer;
    this.metrics = metrics;
    this.chart = chart;
    this.clock = clock;
  }

  /** Returns false if the write of the status has to wait. */
  public boolean publish(Snapshot snapshot, PartResults results) {
    logNewFailures(results.failures());
    GpuMonitoringStatus status = Statuses.of(snapshot, results, chart, clock.instant());
    metrics.update(results, status);
    boolean written = writer.write(snapshot.resource(), status, results);
    metrics.setStatusWritten(written);
    return written;
  }

  private void logNewFailures(List<String> failures) {
    failures.stream().filter(failure -> !loggedFailures.contains(failure)).forEach(LOG::warn);
    loggedFailures = failures;
  }
}
