package dev.gpumon.exporter.operator;

import dev.gpumon.api.settings.ExporterSettings;
import dev.gpumon.app.operator.status.Results;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.ApplyOutcome;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.PlanWriter;
import dev.gpumon.reconcile.Result;
import java.time.Clock;
import java.util.List;

/**
 * The exporter's metrics: observe, plan, apply. It reads only its own part of the spec. For one
 * thread.
 */
public record ExporterPart(
    ExporterStateReader reader, PlanWriter writer, ChartSettings chart, Clock clock) {
  /** One pass of a deletion, and what it saw before. */
  public record Released(ExporterState stack, ApplyOutcome outcome) {}

  public Results.Applied run(StoredGpuMonitoring resource, AgentScrapes witnesses) {
    if (chart.observes()) {
      return writer.apply(
          resource, ExporterPlanner.watch(reader.glance(witnesses, clock.instant())), List.of());
    }
    Result<ExporterSettings> settings = Result.of(resource::exporter);
    ExporterState stack =
        reader.observe(
            settings.known().map(ExporterSettings::csv).orElse(null),
            witnesses,
            resource.retry(),
            clock.instant());
    Plan plan =
        settings instanceof Result.Invalid<?> invalid
            ? ExporterPlanner.hold(
                invalid.mistake(), resource.suspended(), stack, chart.namespace())
            : ExporterPlanner.plan(
                settings.known().orElseThrow(), resource.suspended(), stack, chart.namespace());
    return writer.apply(resource, plan, stack.live());
  }

  public Released release(StoredGpuMonitoring resource) {
    if (chart.observes()) {
      return new Released(
          reader.glance(AgentScrapes.NONE, clock.instant()),
          new ApplyOutcome(List.of(), List.of()));
    }
    ExporterState stack =
        reader.observe(null, AgentScrapes.NONE, resource.retry(), clock.instant());
    return new Released(
        stack, writer.apply(resource, ExporterPlanner.release(stack), stack.live()).outcome());
  }
}
