package dev.gpumon.controller;

import dev.gpumon.api.ExporterSettings;
import dev.gpumon.controller.apply.Outcome;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.observe.StackReader;
import dev.gpumon.controller.observe.Witnesses;
import dev.gpumon.controller.plan.Install;
import dev.gpumon.controller.plan.Plan;
import dev.gpumon.controller.plan.exporter.ExporterPlanner;
import dev.gpumon.controller.status.Result;
import dev.gpumon.controller.status.Results;
import dev.gpumon.fleet.Monitoring;
import java.time.Clock;
import java.util.List;

/**
 * The exporter's metrics: observe, plan, apply. It reads only its own part of the spec. For one
 * thread.
 */
record ExporterPart(StackReader reader, Writer writer, Install chart, Clock clock) {
  /** One pass of a deletion, and what it saw before. */
  record Released(Stack stack, Outcome outcome) {}

  Results.Applied run(Monitoring resource, Witnesses witnesses) {
    if (chart.observes()) {
      return writer.apply(
          resource, ExporterPlanner.watch(reader.glance(witnesses, clock.instant())), List.of());
    }
    Result<ExporterSettings> settings = Result.of(resource::exporter);
    Stack stack =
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

  Released release(Monitoring resource) {
    if (chart.observes()) {
      return new Released(
          reader.glance(Witnesses.NONE, clock.instant()), new Outcome(List.of(), List.of()));
    }
    Stack stack = reader.observe(null, Witnesses.NONE, resource.retry(), clock.instant());
    return new Released(
        stack, writer.apply(resource, ExporterPlanner.release(stack), stack.live()).outcome());
  }
}
