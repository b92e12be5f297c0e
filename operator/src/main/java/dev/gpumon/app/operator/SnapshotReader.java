package dev.gpumon.app.operator;

import dev.gpumon.fleet.FleetWatch;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes the {@link Snapshot} for each reconcile. It reads only the watches' caches, so it never
 * waits. The watches start with the first call, so a replica that is not the leader watches
 * nothing. Not thread-safe.
 */
final class SnapshotReader {
  private final Supplier<FleetWatch> startWatch;
  private @Nullable FleetWatch watch;

  SnapshotReader(Supplier<FleetWatch> startWatch) {
    this.startWatch = startWatch;
  }

  Snapshot read(StoredGpuMonitoring resource) {
    if (watch == null) {
      watch = startWatch.get();
    }
    return watch.loading()
        ? Snapshot.starting(resource)
        : Snapshot.of(resource, Result.of(watch::nodes), Result.of(watch::snapshot));
  }
}
