package dev.gpumon.app.operator;

import dev.gpumon.exporter.operator.AgentScrapes;
import dev.gpumon.exporter.operator.ExporterPart;
import dev.gpumon.exporter.operator.ExporterPlanner;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.AppliedPlan;
import dev.gpumon.reconcile.Cleanup;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.EventReason;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.List;

/** To be deleted when ExporterPart implements {@link Part}. */
final class ExporterPartAdapter implements Part {
  private static final int MAX_BUSY_PASSES = 30;

  private final ExporterPart exporter;
  private String deletedUid = "";
  private int busyPasses;

  ExporterPartAdapter(ExporterPart exporter) {
    this.exporter = exporter;
  }

  @Override
  public String name() {
    return "exporter";
  }

  @Override
  public Schedule schedule() {
    return Schedule.EACH_RECONCILE;
  }

  @Override
  public List<String> optionalConditions() {
    return ExporterPlanner.CONDITIONS;
  }

  @Override
  public boolean blocksDeletion() {
    return true;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    var applied = exporter.run(snapshot.resource(), scrapes(snapshot));
    return PartReport.of(new AppliedPlan(applied.plan(), applied.outcome()));
  }

  /** A rollback needs the agents' scrapes even while the spec is invalid. */
  private static AgentScrapes scrapes(Snapshot snapshot) {
    Result<Fleet> fleet = snapshot.fleetDespiteSpec();
    if (fleet instanceof Result.Failed<Fleet> failed) {
      return AgentScrapes.failed(failed.cause());
    }
    return fleet instanceof Result.Starting
        ? AgentScrapes.LOADING
        : AgentScrapes.of(snapshot.nodes().get(), fleet.get());
  }

  @Override
  public Cleanup cleanUp(StoredGpuMonitoring resource) {
    if (!deletedUid.equals(resource.uid())) {
      deletedUid = resource.uid();
      busyPasses = 0;
    }
    ExporterPart.Released released = exporter.release(resource);
    if (!released.outcome().failures().isEmpty()) {
      return Cleanup.blocked(released.outcome().failures().get(0).message());
    }
    ClusterPolicy policy = released.stack().policy();
    boolean ownsField = policy != null && policy.ownedByUs();
    // Someone who keeps making ConfigMaps that look like ours must not hold the deletion for ever.
    if (!released.outcome().changes().isEmpty() && (++busyPasses <= MAX_BUSY_PASSES || ownsField)) {
      return Cleanup.BUSY;
    }
    // No wait helps while someone else has the ClusterPolicy name one of ours.
    boolean pinned = policy != null && !ownsField && ExporterState.isOurs(policy.configName());
    List<Cleanup.Warning> left =
        released.stack().live().stream().map(map -> leftBehind(map, pinned)).toList();
    return new Cleanup(pinned || left.isEmpty() ? Cleanup.State.DONE : Cleanup.State.WAITING, left);
  }

  private static Cleanup.Warning leftBehind(ConfigMap map, boolean pinned) {
    return new Cleanup.Warning(
        EventReason.ConfigMapLeftBehind,
        InstallState.describe(map)
            + " is still in use. Delete it once "
            + (pinned ? "the ClusterPolicy no longer names it and " : "")
            + "the exporter has restarted.");
  }
}
