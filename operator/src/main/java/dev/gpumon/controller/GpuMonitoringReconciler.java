package dev.gpumon.controller;

import dev.gpumon.api.CheckResult;
import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuMonitoring;
import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.api.GpuNodes;
import dev.gpumon.api.Names;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.apply.Applier;
import dev.gpumon.controller.apply.Events;
import dev.gpumon.controller.apply.Outcome;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.Observer;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.plan.Finding;
import dev.gpumon.controller.plan.Install;
import dev.gpumon.controller.plan.Plan;
import dev.gpumon.controller.plan.Planner;
import dev.gpumon.controller.plan.exporter.ExporterPlanner;
import dev.gpumon.controller.status.ClusterHealth;
import dev.gpumon.controller.status.Statuses;
import dev.gpumon.support.BadInputException;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.Cleaner;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.DeleteControl;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.MaxReconciliationInterval;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.retry.GradualRetry;
import io.prometheus.client.CollectorRegistry;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Observe, plan, apply, report. */
@ControllerConfiguration(
    name = Names.OPERATOR,
    finalizerName = Names.GROUP + "/restore-exporter",
    generationAwareEventProcessing = false,
    maxReconciliationInterval =
        @MaxReconciliationInterval(interval = 5, timeUnit = TimeUnit.MINUTES))
@GradualRetry(maxAttempts = Integer.MAX_VALUE, initialInterval = 1000, maxInterval = 30_000)
public final class GpuMonitoringReconciler
    implements Reconciler<GpuMonitoring>, Cleaner<GpuMonitoring> {
  private static final Logger LOG = LoggerFactory.getLogger(GpuMonitoringReconciler.class);
  private static final Duration RETRY = Duration.ofSeconds(5);

  /** Each write of status brings a reconcile, which in a busy fleet would bring the next write. */
  private static final Duration STATUS_PAUSE = Duration.ofSeconds(1);

  /**
   * How long a deletion waits for the exporter to stop mounting our ConfigMap. A rollout can take
   * hours.
   */
  private static final Duration UNMOUNT_WAIT = Duration.ofSeconds(30);

  private final KubernetesClient client;
  private final Observer observer;
  private final Planner planner;
  private final Applier applier;
  private final Events events;
  private final OperatorMetrics metrics;
  private final Clock clock;
  private Instant nextStatus = Instant.MIN;

  public GpuMonitoringReconciler(
      KubernetesClient client, Install install, CollectorRegistry registry, Clock clock) {
    this.client = client;
    this.observer = new Observer(client, install.namespace());
    this.planner = new Planner(install);
    this.applier = new Applier(client);
    this.metrics = new OperatorMetrics(registry);
    this.events = new Events(client, clock, metrics::wrote);
    this.clock = clock;
  }

  @Override
  public List<EventSource<?, GpuMonitoring>> prepareEventSources(
      EventSourceContext<GpuMonitoring> context) {
    return List.of(observer);
  }

  @Override
  public UpdateControl<GpuMonitoring> reconcile(
      GpuMonitoring resource, Context<GpuMonitoring> context) {
    Instant start = clock.instant();
    boolean succeeded = false;
    try {
      Settings settings = null;
      Finding invalid = null;
      try {
        settings = Settings.of(resource.getSpec());
      } catch (BadInputException e) {
        // The CRD refuses most mistakes. One that it cannot see changes nothing that runs.
        invalid =
            new Finding(Statuses.STALLED, true, "InvalidSpec", String.valueOf(e.getMessage()));
      }
      Cluster cluster = observer.observe(resource, settings, start);
      Plan plan =
          settings != null
              ? planner.plan(settings, cluster, Kube.ownerReference(resource))
              : new Plan(
                  List.of(),
                  List.of(),
                  invalid,
                  resource.getStatus() == null ? null : resource.getStatus().exporter(),
                  false);
      Outcome outcome = apply(resource, plan, cluster);
      Fleet fleet =
          Fleet.of(
              cluster.nodes(),
              GpuNodes.of(resource.getSpec()),
              cluster.readyAgents(),
              cluster.reports());
      List<CheckResult> checks =
          ClusterHealth.checks(cluster, settings == null ? Set.of() : settings.health().disabled());
      metrics.show(checks, fleet, cluster.nodes());
      boolean reported =
          report(resource, Statuses.of(resource, plan, outcome, fleet, checks, start));
      boolean announced = events.announce(resource, fleet.findings());
      succeeded = outcome.failures().isEmpty();
      return reported && succeeded && announced && !plan.waiting()
          ? UpdateControl.noUpdate()
          : UpdateControl.<GpuMonitoring>noUpdate()
              .rescheduleAfter(reported ? RETRY : STATUS_PAUSE);
    } finally {
      metrics.reconciled(succeeded, Duration.between(start, clock.instant()));
    }
  }

  @Override
  public DeleteControl cleanup(GpuMonitoring resource, Context<GpuMonitoring> context) {
    metrics.clear();
    Cluster cluster = observer.observe(resource, null, clock.instant());
    Outcome outcome = apply(resource, planner.teardown(cluster), cluster);
    if (!outcome.failures().isEmpty()) {
      events.warn(resource, "DeletionBlocked", outcome.failures().get(0).message());
      throw new KubernetesClientException(outcome.failures().get(0).message());
    }
    List<HasMetadata> left = ExporterPlanner.configMaps(cluster);
    ClusterPolicy policy = cluster.stack().policy();
    // No wait helps while someone else has the ClusterPolicy name one of ours.
    boolean pinned = policy != null && !policy.ownedByUs() && Stack.isOurs(policy.configName());
    boolean patient =
        clock
            .instant()
            .isBefore(
                Instant.parse(resource.getMetadata().getDeletionTimestamp()).plus(UNMOUNT_WAIT));
    if (!outcome.changes().isEmpty() || (patient && !pinned && !left.isEmpty())) {
      return DeleteControl.noFinalizerRemoval().rescheduleAfter(Duration.ofSeconds(1));
    }
    left.forEach(
        map ->
            events.warn(
                resource,
                "ConfigMapLeftBehind",
                Cluster.describe(map)
                    + " is still in use. Delete it once "
                    + (pinned ? "the ClusterPolicy no longer names it and " : "")
                    + "the exporter has restarted."));
    return DeleteControl.defaultDelete();
  }

  private Outcome apply(GpuMonitoring resource, Plan plan, Cluster cluster) {
    Outcome outcome = applier.apply(plan, cluster);
    for (Outcome.Change change : outcome.changes()) {
      metrics.wrote();
      events.note(resource, change.reason(), change.message());
    }
    outcome.failures().forEach(failure -> LOG.warn(failure.message()));
    return outcome;
  }

  /** Returns false if the write has to wait. */
  private boolean report(GpuMonitoring resource, GpuMonitoringStatus status) {
    metrics.show(status);
    GpuMonitoringStatus before = resource.getStatus();
    if (status.equals(before)) {
      return true;
    }
    if (before != null
        && Objects.equals(before.observedGeneration(), status.observedGeneration())
        && clock.instant().isBefore(nextStatus)) {
      return false;
    }
    nextStatus = clock.instant().plus(STATUS_PAUSE);
    resource.setStatus(status);
    try {
      metrics.wrote();
      client.resource(resource).updateStatus();
    } catch (KubernetesClientException e) {
      // The resource has changed since we read it, and that change brings another reconcile.
      if (e.getCode() == 409) {
        return true;
      }
      throw e;
    }
    Statuses.find(status, Statuses.STALLED)
        .filter(
            stall ->
                !Statuses.find(before, Statuses.STALLED)
                    .map(Condition::getReason)
                    .equals(Optional.of(stall.getReason())))
        .ifPresent(stall -> events.warn(resource, stall.getReason(), stall.getMessage()));
    return true;
  }
}
