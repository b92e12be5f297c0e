package dev.gpumon.app.operator.status;

import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.reconcile.AppliedPlan;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.FakePart;
import dev.gpumon.reconcile.Part;
import dev.gpumon.reconcile.PartReport;
import dev.gpumon.reconcile.PartResults;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.Snapshot;
import java.time.Instant;
import java.util.List;

/** The results of three parts, which have all succeeded until a test says otherwise. */
final class ResultsBuilder {
  final FakePart exporterPart = new FakePart("exporter", Part.Schedule.EACH_RECONCILE);
  final FakePart otherPart = new FakePart("other", Part.Schedule.BACKGROUND);
  Result<PartReport> exporter = applied(Plan.of(List.of(), List.of(fine("ExporterConfigured"))));
  Result<PartReport> install = applied(Plan.of(List.of(), List.of()));
  Result<PartReport> other = new Result.Known<>(PartReport.of(fine("Other")));

  ResultsBuilder() {
    exporterPart.optionalConditions = List.of("ExporterConfigured", "ExporterOverridden");
    otherPart.conditions = List.of("Other");
  }

  static Result<PartReport> applied(Plan plan, ApplyOutcome.Failure... failures) {
    return new Result.Known<>(
        PartReport.of(new AppliedPlan(plan, new ApplyOutcome(List.of(), List.of(failures)))));
  }

  static Result<PartReport> stalled(String reason) {
    var stall = new ConditionUpdate("ExporterConfigured", false, reason, "A person must act.");
    return applied(
        new Plan(List.of(), List.of(stall), stall, /* exporter= */ null, /* waiting= */ false));
  }

  PartResults build() {
    return new PartResults(
        List.of(
            new PartResults.Entry(exporterPart, exporter),
            new PartResults.Entry(new FakePart("install", Part.Schedule.EACH_RECONCILE), install),
            new PartResults.Entry(otherPart, other)));
  }

  GpuMonitoringStatus status(Snapshot snapshot, Instant now) {
    var chart = ChartSettings.of("gpumon", new ChartSettings.Image("image", null, List.of()));
    return Statuses.of(snapshot, build(), chart, now);
  }

  private static ConditionUpdate fine(String type) {
    return new ConditionUpdate(type, true, "Fine", "All is well.");
  }
}
