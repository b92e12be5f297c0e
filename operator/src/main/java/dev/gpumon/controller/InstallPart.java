package dev.gpumon.controller;

import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.Observer;
import dev.gpumon.controller.plan.Plan;
import dev.gpumon.controller.plan.Planner;
import dev.gpumon.controller.plan.Step;
import dev.gpumon.controller.plan.TokenSecret;
import dev.gpumon.controller.status.Results;
import dev.gpumon.fleet.Monitoring;
import dev.gpumon.support.MetricsToken;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Clock;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Agents, dashboards, rules, monitors, the forwarder and the collector: observe, plan, apply. For
 * one thread.
 */
record InstallPart(
    KubernetesClient client, Observer observer, Planner planner, Writer writer, Clock clock) {
  Results.Installed run(Monitoring resource) {
    Settings settings = resource.settings();
    Cluster cluster =
        observer.observe(
            Stream.concat(settings.secrets().stream(), Stream.of(TokenSecret.REF)).toList());
    Plan plan = planner.plan(settings, cluster, resource.asOwner());
    if (planner.install().metricsAuth() && !settings.suspend() && lacksToken(cluster)) {
      // First, so that the pods start with it.
      Step makeToken =
          new Step.Ensure(
              TokenSecret.of(
                  UUID.randomUUID().toString(),
                  planner.install(),
                  cluster,
                  resource.asOwner(),
                  clock.instant()));
      plan =
          Plan.of(
              Stream.concat(Stream.of(List.of(makeToken)), plan.sequences().stream()).toList(),
              plan.findings());
    }
    return new Results.Installed(settings, writer.apply(resource, plan, cluster.ours()));
  }

  /** The watch may be behind our own write, and a second one would change the token. */
  private boolean lacksToken(Cluster cluster) {
    String namespace = planner.install().namespace();
    return cluster.named(Secret.class, namespace, MetricsToken.SECRET).isEmpty()
        && client.secrets().inNamespace(namespace).withName(MetricsToken.SECRET).get() == null;
  }

  Results.Applied tearDown(Monitoring resource) {
    Cluster cluster = observer.observe(List.of());
    return writer.apply(resource, planner.teardown(cluster), cluster.ours());
  }
}
