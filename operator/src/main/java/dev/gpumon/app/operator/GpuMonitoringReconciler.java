package dev.gpumon.app.operator;

import dev.gpumon.api.Names;
import dev.gpumon.app.operator.status.StatusPublisher;
import dev.gpumon.app.operator.status.StatusWriter;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.OperatorMetrics;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartResults;
import dev.gpumon.reconcile.PartRunner;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import io.javaoperatorsdk.operator.api.reconciler.Cleaner;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.DeleteControl;
import io.javaoperatorsdk.operator.api.reconciler.ErrorStatusUpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.rate.RateLimited;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.retry.GradualRetry;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The SDK calls this whenever the GpuMonitoring or something that we watch has changed. It takes a
 * snapshot, runs the parts side by side, and publishes one status from their results. It knows
 * nothing of any single part.
 */
@ControllerConfiguration(
    name = Names.OPERATOR,
    finalizerName = Names.GROUP + "/restore-exporter",
    generationAwareEventProcessing = false)
@GradualRetry(maxAttempts = Integer.MAX_VALUE, initialInterval = 1000, maxInterval = 15_000)
@RateLimited(maxReconciliations = 10, within = 1, unit = TimeUnit.SECONDS)
public final class GpuMonitoringReconciler
    implements Reconciler<GpuMonitoringReconciler.Key>, Cleaner<GpuMonitoringReconciler.Key> {
  private static final Logger LOG = LoggerFactory.getLogger(GpuMonitoringReconciler.class);
  private static final Duration BETWEEN_DELETION_PASSES = Duration.ofSeconds(1);

  /**
   * The resource's metadata. The SDK binds nothing more of it, so no value in the spec can stop its
   * watch. {@link StoredGpuMonitoring} has the rest.
   */
  @Group(Names.GROUP)
  @Version(Names.VERSION)
  @Kind("GpuMonitoring")
  @Plural("gpumonitorings")
  public static final class Key extends CustomResource<Void, Void> {
    private static final long serialVersionUID = 1L;
  }

  private final EventSource<?, Key> watchEvents;
  private final SnapshotReader snapshots;
  private final List<PartRunner> runners;
  private final StatusPublisher status;
  private final Deletion deletion;
  private final OperatorMetrics metrics;
  private final Clock clock;
  private final Timings timings;

  GpuMonitoringReconciler(
      EventSource<?, Key> watchEvents,
      SnapshotReader snapshots,
      List<PartRunner> runners,
      StatusPublisher status,
      Deletion deletion,
      OperatorMetrics metrics,
      Clock clock,
      Timings timings) {
    this.watchEvents = watchEvents;
    this.snapshots = snapshots;
    this.runners = runners;
    this.status = status;
    this.deletion = deletion;
    this.metrics = metrics;
    this.clock = clock;
    this.timings = timings;
  }

  @Override
  public List<EventSource<?, Key>> prepareEventSources(EventSourceContext<Key> context) {
    return List.of(watchEvents);
  }

  @Override
  public UpdateControl<Key> reconcile(Key key, Context<Key> context) {
    Instant start = clock.instant();
    Optional<StoredGpuMonitoring> resource =
        StoredGpuMonitoring.read(context.getClient())
            .filter(live -> live.uid().equals(key.getMetadata().getUid()));
    if (resource.isEmpty()) {
      pause();
      return UpdateControl.noUpdate();
    }
    Snapshot snapshot = snapshots.read(resource.get());
    PartResults results = runParts(snapshot);
    boolean written = status.publish(snapshot, results);
    countReconcile(snapshot, results, Duration.between(start, clock.instant()));
    return scheduleNext(results, written);
  }

  private PartResults runParts(Snapshot snapshot) {
    // All parts are started before the first is waited for.
    List<CompletableFuture<PartResults.Entry>> running =
        runners.stream()
            .map(
                runner ->
                    runner
                        .run(snapshot)
                        .thenApply(result -> new PartResults.Entry(runner.part(), result)))
            .toList();
    return new PartResults(running.stream().map(CompletableFuture::join).toList());
  }

  private void countReconcile(Snapshot snapshot, PartResults results, Duration took) {
    LOG.debug(
        "reconciled generation {} in {} ms", snapshot.resource().generation(), took.toMillis());
    metrics.countReconcile(results.failures().isEmpty(), took);
  }

  private UpdateControl<Key> scheduleNext(PartResults results, boolean statusWritten) {
    UpdateControl<Key> control = UpdateControl.noUpdate();
    if (!statusWritten) {
      return control.rescheduleAfter(StatusWriter.MIN_INTERVAL);
    }
    boolean waiting = results.applied().anyMatch(applied -> applied.plan().waiting());
    return waiting || !results.failures().isEmpty()
        ? control.rescheduleAfter(timings.retry())
        : control;
  }

  /** Handles a failure outside the parts. The SDK then retries. */
  @Override
  public ErrorStatusUpdateControl<Key> updateErrorStatus(
      Key key, Context<Key> context, Exception failure) {
    metrics.countReconcile(false, Duration.ZERO);
    metrics.setStatusWritten(false);
    LOG.warn("a reconcile failed: {}", Text.cause(failure));
    // A single failure may be chance, and the next try comes within a second or two.
    if (context.getRetryInfo().filter(retry -> retry.getAttemptCount() >= 2).isPresent()) {
      // This may well fail too. The readiness probe then says that the status is out of date.
      var unused =
          Result.of(
              () ->
                  StoredGpuMonitoring.read(context.getClient())
                      .map(resource -> publishFailure(resource, Text.cause(failure))));
    }
    return ErrorStatusUpdateControl.noStatusUpdate();
  }

  private boolean publishFailure(StoredGpuMonitoring resource, String cause) {
    var snapshot = Snapshot.of(resource, new Result.Failed<>(cause), new Result.Failed<>(cause));
    List<PartResults.Entry> failed =
        runners.stream()
            .map(PartRunner::part)
            .filter(part -> part.schedule() == Part.Schedule.EACH_RECONCILE)
            .map(part -> new PartResults.Entry(part, new Result.Failed<>(cause)))
            .toList();
    return status.publish(snapshot, new PartResults(failed));
  }

  @Override
  public DeleteControl cleanup(Key key, Context<Key> context) {
    pause();
    Instant requested = Instant.parse(key.getMetadata().getDeletionTimestamp());
    boolean done =
        StoredGpuMonitoring.read(context.getClient())
            .map(resource -> deletion.advance(resource, requested))
            .orElse(true);
    return done
        ? DeleteControl.defaultDelete()
        : DeleteControl.noFinalizerRemoval().rescheduleAfter(BETWEEN_DELETION_PASSES);
  }

  private void pause() {
    metrics.clear();
    runners.forEach(PartRunner::pause);
  }
}
