package dev.gpumon.app.operator.status;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.app.operator.install.InstallPart;
import dev.gpumon.base.Build;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.AppliedPlan;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.PartResults;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConditionBuilder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes the GpuMonitoring's status from the parts' results. Every part gives its conditions in the
 * same way. Only the other fields of the status need to know a part by its name. Pure.
 */
public final class Statuses {
  static final String EXPORTER_PART = "exporter";

  private static final int MAX_MESSAGE_LENGTH = 4000;

  private Statuses() {}

  static GpuMonitoringStatus of(
      Snapshot snapshot, PartResults results, ChartSettings chart, Instant now) {
    StoredGpuMonitoring resource = snapshot.resource();
    GpuMonitoringStatus before = resource.status();
    List<ConditionUpdate> updates = new ArrayList<>(Readiness.of(results, resource.suspended()));
    results.entries().forEach(entry -> updates.addAll(conditionsOf(entry, before)));
    FleetFigures figures = FleetFigures.of(snapshot.fleet(), before);
    return new GpuMonitoringStatus(
        resource.generation(),
        updates.stream()
            .map(update -> toCondition(update, before, resource.generation(), now))
            .toList(),
        exporter(results.of(EXPORTER_PART), before),
        figures.nodes(),
        figures.gpus(),
        figures.illegalProcesses(),
        figures.findings(),
        chart.observes() ? null : AlertStatuses.of(results.of(InstallPart.NAME), resource),
        chart.namespace(),
        Build.VERSION,
        chart.mode().name());
  }

  /** Returns the status's condition of this type. */
  public static Optional<Condition> find(@Nullable GpuMonitoringStatus status, String type) {
    if (status == null || status.conditions() == null) {
      return Optional.empty();
    }
    return status.conditions().stream()
        .filter(condition -> type.equals(condition.getType()))
        .findFirst();
  }

  private static List<ConditionUpdate> conditionsOf(
      PartResults.Entry entry, @Nullable GpuMonitoringStatus before) {
    if (entry.result() instanceof Result.Known<PartReport> known) {
      return known.value().conditions();
    }
    Part part = entry.part();
    Stream<String> present =
        part.optionalConditions().stream().filter(type -> find(before, type).isPresent());
    return Stream.concat(part.conditions().stream(), present)
        .map(entry.result()::unknownCondition)
        .toList();
  }

  /** While the exporter part has no result, the status still says where the exporter is. */
  private static GpuMonitoringStatus.@Nullable Exporter exporter(
      Result<PartReport> result, @Nullable GpuMonitoringStatus before) {
    Optional<AppliedPlan> applied = result.known().map(PartReport::applied);
    if (applied.isPresent()) {
      return applied.get().plan().exporter();
    }
    Optional<GpuMonitoringStatus.Exporter> old =
        Optional.ofNullable(before).map(GpuMonitoringStatus::exporter);
    return new GpuMonitoringStatus.Exporter(
        old.map(GpuMonitoringStatus.Exporter::clusterPolicy).orElse(null),
        old.map(GpuMonitoringStatus.Exporter::namespace).orElse(null),
        /* version= */ null,
        /* configMap= */ null,
        /* updatedPods= */ null,
        /* totalPods= */ null,
        /* notes= */ null,
        "Unknown");
  }

  /** While the operator starts, the condition that its predecessor wrote stays. */
  private static Condition toCondition(
      ConditionUpdate update, @Nullable GpuMonitoringStatus before, long generation, Instant now) {
    Optional<Condition> old = find(before, update.type());
    if (update.isStarting() && old.isPresent()) {
      return old.get();
    }
    String status = ConditionUpdate.statusText(update.status());
    return new ConditionBuilder()
        .withType(update.type())
        .withStatus(status)
        .withReason(update.reason())
        .withMessage(Text.printable(update.text(), MAX_MESSAGE_LENGTH))
        .withObservedGeneration(generation)
        .withLastTransitionTime(
            old.filter(condition -> status.equals(condition.getStatus()))
                .map(Condition::getLastTransitionTime)
                .orElse(Timestamps.format(now)))
        .build();
  }
}
