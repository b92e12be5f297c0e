package dev.gpumon.app.operator.install;

import dev.gpumon.api.settings.Settings;
import dev.gpumon.app.operator.status.Results;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.reconcile.Plan;
import dev.gpumon.reconcile.PlanWriter;
import dev.gpumon.reconcile.Step;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.TokenSecret;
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
public record InstallPart(
    KubernetesClient client,
    InstallObserver observer,
    InstallPlanner planner,
    PlanWriter writer,
    Clock clock) {
  public Results.Installed run(StoredGpuMonitoring resource) {
    Settings settings = resource.settings();
    InstallState cluster =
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
  private boolean lacksToken(InstallState cluster) {
    String namespace = planner.install().namespace();
    return cluster.named(Secret.class, namespace, MetricsToken.SECRET).isEmpty()
        && client.secrets().inNamespace(namespace).withName(MetricsToken.SECRET).get() == null;
  }

  public Results.Applied tearDown(StoredGpuMonitoring resource) {
    InstallState cluster = observer.observe(List.of());
    return writer.apply(resource, planner.teardown(cluster), cluster.ours());
  }
}
