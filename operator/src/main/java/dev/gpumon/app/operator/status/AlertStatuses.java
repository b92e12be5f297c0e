package dev.gpumon.app.operator.status;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.settings.AlertSettings;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.observability.operator.RulesPlanner;
import dev.gpumon.reconcile.AppliedPlan;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Step;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Works out {@code status.alerts}: whether each of the user's own alerts is delivered. Pure. */
final class AlertStatuses {
  private AlertStatuses() {}

  /** Returns null if the user has no alerts. */
  static @Nullable List<GpuMonitoringStatus.Alert> of(
      Result<PartReport> install, StoredGpuMonitoring resource) {
    AppliedPlan applied = install.known().map(PartReport::applied).orElse(null);
    if (applied == null || applied.plan().steps().noneMatch(AlertStatuses::writesRules)) {
      // While nothing is written, the rules that run are still those that were listed before.
      GpuMonitoringStatus before = resource.status();
      return before == null ? null : before.alerts();
    }
    AlertSettings settings = resource.settings().alerts();
    List<GpuMonitoringStatus.Alert> alerts =
        settings.rules().stream()
            .map(rule -> alert(rule.name(), settings.enabled(), applied))
            .toList();
    return alerts.isEmpty() ? null : alerts;
  }

  private static GpuMonitoringStatus.Alert alert(
      String name, boolean enabled, AppliedPlan applied) {
    if (applied.outcome().failures().stream().anyMatch(failure -> writesRules(failure.step()))) {
      return new GpuMonitoringStatus.Alert(name, false, "WriteFailed");
    }
    if (!enabled) {
      return new GpuMonitoringStatus.Alert(name, false, "Disabled");
    }
    ConditionUpdate selected =
        applied.plan().conditions().stream()
            .filter(condition -> condition.type().equals(RulesPlanner.SELECTED))
            .findFirst()
            .orElseThrow();
    return new GpuMonitoringStatus.Alert(
        name, !Objects.equals(selected.status(), false), selected.reason());
  }

  private static boolean writesRules(Step step) {
    return step instanceof Step.Ensure ensure
        && RulesPlanner.COMPONENT.equals(
            ensure.object().getMetadata().getLabels().get(Names.COMPONENT_LABEL));
  }
}
