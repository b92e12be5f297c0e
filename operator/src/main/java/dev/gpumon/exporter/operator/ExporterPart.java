package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.fleet.Fleet;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.Cleanup;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.EventReason;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.PlanWriter;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.time.Clock;
import java.util.List;

/**
 * The part of the operator that configures dcgm-exporter: each pass reads the cluster, plans and
 * writes. The comment of this package describes a rollout. This part parses only spec.exporter, so
 * an error elsewhere in the spec does not stop it. Not thread-safe.
 */
public final class ExporterPart implements Part {
  /** Someone who keeps making ConfigMaps that look like ours must not hold a deletion for ever. */
  private static final int MAX_BUSY_PASSES = 30;

  private final ExporterStateReader reader;
  private final PlanWriter writer;
  private final ChartSettings chart;
  private final Clock clock;

  /** The resource that is being deleted, and how many passes of that have written something. */
  private String deletedUid = "";

  private int busyPasses;

  public ExporterPart(
      ExporterStateReader reader, PlanWriter writer, ChartSettings chart, Clock clock) {
    this.reader = reader;
    this.writer = writer;
    this.chart = chart;
    this.clock = clock;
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

  /** Without us, nobody would put the ClusterPolicy's field back. */
  @Override
  public boolean blocksDeletion() {
    return true;
  }

  @Override
  public PartReport run(Snapshot snapshot) {
    StoredGpuMonitoring resource = snapshot.resource();
    AgentScrapes scrapes = agentScrapes(snapshot);
    if (chart.observes()) {
      Plan plan = ExporterPlanner.watch(reader.observeReadOnly(scrapes, clock.instant()));
      return PartReport.of(writer.write(resource, plan, List.of()));
    }
    Result<ExporterSettings> settings = Result.of(resource::exporter);
    ExporterState state =
        reader.observe(
            settings.known().map(ExporterSettings::csv).orElse(null),
            scrapes,
            resource.retry(),
            clock.instant());
    Plan plan =
        settings instanceof Result.Invalid<?> invalid
            ? ExporterPlanner.planForInvalidSpec(
                invalid.error(), resource.suspended(), state, chart.namespace())
            : ExporterPlanner.plan(settings.get(), resource.suspended(), state, chart.namespace());
    return PartReport.of(writer.write(resource, plan, state.live()));
  }

  /**
   * This part runs even without the fleet, and with an invalid spec, so that a rollback goes on.
   */
  private static AgentScrapes agentScrapes(Snapshot snapshot) {
    Result<Fleet> fleet = snapshot.fleetDespiteSpec();
    if (fleet instanceof Result.Starting) {
      return AgentScrapes.LOADING;
    }
    return fleet instanceof Result.Failed<Fleet> failed
        ? AgentScrapes.failed(failed.cause())
        : AgentScrapes.of(snapshot.nodes().get(), fleet.get());
  }

  /** Puts the ClusterPolicy's field back, and deletes our ConfigMaps as they fall out of use. */
  @Override
  public Cleanup cleanUp(StoredGpuMonitoring resource) {
    if (chart.observes()) {
      return Cleanup.DONE;
    }
    ExporterState state =
        reader.observe(/* usersCsv= */ null, AgentScrapes.NONE, resource.retry(), clock.instant());
    ApplyOutcome outcome =
        writer.write(resource, ExporterPlanner.release(state), state.live()).outcome();
    if (!outcome.failures().isEmpty()) {
      throw new IllegalStateException(outcome.failures().get(0).message());
    }
    ClusterPolicy policy = state.policy();
    boolean ownsField = policy != null && policy.ownedByUs();
    // No wait helps while someone else makes the ClusterPolicy name a ConfigMap of ours.
    boolean namedByOthers =
        policy != null && !ownsField && MetricsConfigMaps.isOurs(policy.configName());
    List<Cleanup.Warning> warnings =
        state.live().stream().map(map -> leftBehind(map, namedByOthers)).toList();
    if (!outcome.changes().isEmpty() && (countBusyPass(resource) <= MAX_BUSY_PASSES || ownsField)) {
      return new Cleanup(Cleanup.State.BUSY, warnings);
    }
    boolean awaitsUnmount = !namedByOthers && !state.live().isEmpty();
    return new Cleanup(awaitsUnmount ? Cleanup.State.WAITING : Cleanup.State.DONE, warnings);
  }

  private int countBusyPass(StoredGpuMonitoring resource) {
    if (!resource.uid().equals(deletedUid)) {
      deletedUid = resource.uid();
      busyPasses = 0;
    }
    return ++busyPasses;
  }

  private static Cleanup.Warning leftBehind(ConfigMap map, boolean namedByOthers) {
    return new Cleanup.Warning(
        EventReason.ConfigMapLeftBehind,
        InstallState.describe(map)
            + " is still in use. Delete it once "
            + (namedByOthers ? "the ClusterPolicy no longer names it and " : "")
            + "the exporter has restarted.");
  }
}
