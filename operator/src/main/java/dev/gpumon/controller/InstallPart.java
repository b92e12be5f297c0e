package dev.gpumon.controller;

import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.Observer;
import dev.gpumon.controller.plan.Planner;
import dev.gpumon.controller.status.Results;
import dev.gpumon.fleet.Monitoring;
import java.util.List;

/**
 * Agents, dashboards, rules, monitors, the forwarder and the collector: observe, plan, apply. For
 * one thread.
 */
record InstallPart(Observer observer, Planner planner, Writer writer) {
  Results.Installed run(Monitoring resource) {
    Settings settings = resource.settings();
    Cluster cluster = observer.observe(settings.secrets());

    return new Results.Installed(
        settings,
        writer.apply(
            resource, planner.plan(settings, cluster, resource.asOwner()), cluster.ours()));
  }

  Results.Applied tearDown(Monitoring resource) {
    Cluster cluster = observer.observe(List.of());
    return writer.apply(resource, planner.teardown(cluster), cluster.ours());
  }
}
