package dev.gpumon.app.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.Cleanup;
import dev.gpumon.reconcile.EventRecorder;
import dev.gpumon.reconcile.Events;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartRunner;
import dev.gpumon.reconcile.Result;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Has every part clean up before the GpuMonitoring's finalizer is removed.
 *
 * @param flushEvents waits for the queued Events, since an uninstall is about to end the operator
 * @param maxWait how long a part may ask for more time. The exporter waits for its pods to stop
 *     mounting our ConfigMap, and such a rollout can take hours.
 */
record Deletion(
    List<PartRunner> runners,
    EventRecorder events,
    Runnable flushEvents,
    InstantSource clock,
    Duration maxWait) {

  /** Does one pass, and returns whether the finalizer may go. Throws if the deletion is blocked. */
  boolean advance(StoredGpuMonitoring resource, Instant requested) {
    List<Cleanup> cleanups = cleanUpParts(resource);
    for (Cleanup cleanup : cleanups) {
      if (cleanup.state() == Cleanup.State.BLOCKED) {
        raiseWarnings(resource, cleanup);
        throw new IllegalStateException(cleanup.warnings().get(0).message());
      }
    }
    Set<Cleanup.State> states = cleanups.stream().map(Cleanup::state).collect(toSet());
    boolean mayWait = clock.instant().isBefore(requested.plus(maxWait));
    if (states.contains(Cleanup.State.BUSY)
        || (mayWait && states.contains(Cleanup.State.WAITING))) {
      return false;
    }
    cleanups.forEach(cleanup -> raiseWarnings(resource, cleanup));
    flushEvents.run();
    return true;
  }

  private List<Cleanup> cleanUpParts(StoredGpuMonitoring resource) {
    // All parts are started before the first is waited for.
    List<CompletableFuture<Cleanup>> running =
        runners.stream()
            .map(
                runner ->
                    runner.cleanUp(resource).thenApply(result -> toCleanup(runner.part(), result)))
            .toList();
    return running.stream().map(CompletableFuture::join).toList();
  }

  private static Cleanup toCleanup(Part part, Result<Cleanup> result) {
    if (result instanceof Result.Known<Cleanup> known) {
      return known.value();
    }
    if (!part.blocksDeletion()) {
      return Cleanup.DONE;
    }
    return result.problem().map(Cleanup::blocked).orElse(Cleanup.BUSY);
  }

  private void raiseWarnings(StoredGpuMonitoring resource, Cleanup cleanup) {
    for (Cleanup.Warning warning : cleanup.warnings()) {
      events.raise(Events.about(resource), warning.reason(), warning.message());
    }
  }
}
