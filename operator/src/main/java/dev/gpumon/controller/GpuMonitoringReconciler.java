package dev.gpumon.controller;

import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.api.Names;
import dev.gpumon.api.NodeActions;
import dev.gpumon.api.NodeFacts;
import dev.gpumon.controller.apply.Applier;
import dev.gpumon.controller.apply.Events;
import dev.gpumon.controller.node.NodeEvents;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.Observer;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.observe.StackReader;
import dev.gpumon.controller.observe.Trigger;
import dev.gpumon.controller.plan.Install;
import dev.gpumon.controller.plan.Planner;
import dev.gpumon.controller.status.Result;
import dev.gpumon.controller.status.Results;
import dev.gpumon.controller.status.Statuses;
import dev.gpumon.fleet.Monitoring;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import io.javaoperatorsdk.operator.api.reconciler.Cleaner;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.DeleteControl;
import io.javaoperatorsdk.operator.api.reconciler.ErrorStatusUpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.MaxReconciliationInterval;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.rate.RateLimited;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.retry.GradualRetry;
import io.prometheus.client.CollectorRegistry;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the parts side by side, and writes one status of what they came to. */
@ControllerConfiguration(
    name = Names.OPERATOR,
    finalizerName = Names.GROUP + "/restore-exporter",
    generationAwareEventProcessing = false,
    // A watch that has died asks for no reconcile.
    maxReconciliationInterval =
        @MaxReconciliationInterval(interval = 15, timeUnit = TimeUnit.SECONDS))
@GradualRetry(maxAttempts = Integer.MAX_VALUE, initialInterval = 1000, maxInterval = 15_000)
@RateLimited(maxReconciliations = 10, within = 1, unit = TimeUnit.SECONDS)
public final class GpuMonitoringReconciler
    implements Reconciler<GpuMonitoringReconciler.Key>, Cleaner<GpuMonitoringReconciler.Key> {
  private static final Logger LOG = LoggerFactory.getLogger(GpuMonitoringReconciler.class);
  private static final Duration RETRY = Duration.ofSeconds(5);
  private static final int MOST_BUSY_PASSES = 30;

  /**
   * How long a deletion waits for the exporter to stop mounting our ConfigMap. A rollout can take
   * hours.
   */
  private static final Duration UNMOUNT_WAIT = Duration.ofSeconds(30);

  /**
   * The resource's metadata. The SDK binds nothing more of it, so no value can stop its watch;
   * {@link Monitoring} has the rest.
   */
  @Group(Names.GROUP)
  @Version(Names.VERSION)
  @io.fabric8.kubernetes.model.annotation.Kind("GpuMonitoring")
  @Plural("gpumonitorings")
  public static final class Key extends CustomResource<Void, Void> {
    private static final long serialVersionUID = 1L;
  }

  private final Trigger<Key> trigger = new Trigger<>();
  private final Runnable changed = trigger.batched(Names.RESOURCE, Duration.ofMillis(200));
  private final Isolated installThread = new Isolated("install", changed);
  private final Isolated exporterThread = new Isolated("exporter", changed);
  private final KubernetesClient client;
  private final Install chart;
  private final Clock clock;
  private final OperatorMetrics metrics;
  private final Events events;
  private final StatusWriter statusWriter;
  private final InstallPart install;
  private final ExporterPart exporter;
  private final NodeEvents nodes;
  private final ActionsPart actions;
  private final FleetPart fleet;
  private final List<Follower> followers;
  private List<String> logged = List.of();
  private int busyPasses;

  public GpuMonitoringReconciler(
      KubernetesClient client,
      Install chart,
      NodeActions nodeActions,
      CollectorRegistry registry,
      Clock clock) {
    this.client = client;
    this.chart = chart;
    String namespace = chart.namespace();
    this.clock = clock;
    metrics = new OperatorMetrics(registry, clock).register(registry);
    events = new Events(client, clock, metrics::wrote, chart.observes());
    statusWriter = new StatusWriter(client, events, metrics, clock);
    install =
        new InstallPart(
            client,
            new Observer(client, namespace, changed),
            new Planner(chart),
            new Writer(new Applier(client), events, metrics),
            clock);
    // A large fleet is never still, and this bounds its reconciles.
    Runnable fleetChanged = trigger.batched(Names.RESOURCE, Duration.ofSeconds(1));
    exporter =
        new ExporterPart(
            new StackReader(client, namespace, changed),
            new Writer(new Applier(client), events, metrics),
            chart,
            clock);
    nodes = new NodeEvents(events, clock);
    actions =
        new ActionsPart(
            client,
            chart.observes() ? NodeActions.Disabled : nodeActions,
            events,
            metrics,
            clock,
            fleetChanged);
    fleet = new FleetPart(client, namespace, nodes, actions, clock, fleetChanged);
    var ledger = new LedgerPart(client, clock, metrics::wrote);
    followers =
        List.of(
            new Follower("ledger", List.of(LedgerPart.CONDITION), ledger::run, fleetChanged),
            new Follower(
                "tenants",
                List.of(TenantsPart.CONDITION),
                new TenantsPart(client, clock, ledger::months, metrics::wrote)::run,
                fleetChanged),
            new Follower(
                "crds",
                List.of(CrdsPart.CONDITION),
                new CrdsPart(client, clock)::run,
                fleetChanged),
            new Follower(
                "silence",
                List.of(),
                new SilencePart(client, clock, metrics::wrote)::run,
                fleetChanged));
  }

  /** False while the status that people read is not what this operator has found. */
  public boolean statusHolds() {
    return metrics.statusHolds();
  }

  @Override
  public List<EventSource<?, Key>> prepareEventSources(EventSourceContext<Key> context) {
    return List.of(trigger);
  }

  @Override
  public UpdateControl<Key> reconcile(Key key, Context<Key> context) {
    Instant start = clock.instant();
    Monitoring resource =
        Monitoring.read(client)
            .filter(live -> live.uid().equals(key.getMetadata().getUid()))
            .orElse(null);
    if (resource == null) {
      metrics.clear();
      followers.forEach(Follower::rest);
      return UpdateControl.noUpdate();
    }
    nodes.serve(Events.about(resource));
    var installing = installThread.start(() -> install.run(resource));
    FleetPart.Seen seen = fleet.run(resource);
    var steering = exporterThread.start(() -> exporter.run(resource, seen.witnesses()));
    var results =
        new Results(
            installing.join(),
            steering.join(),
            seen.fleet(),
            seen.cluster(),
            seen.actions(),
            followers.stream().map(each -> each.follow(seen.forFollowers())).toList());

    boolean written = report(resource, results, seen.nodes());
    boolean succeeded = results.failures().isEmpty();
    LOG.debug(
        "reconciled generation {} in {} ms",
        resource.generation(),
        Duration.between(start, clock.instant()).toMillis());
    metrics.reconciled(succeeded, Duration.between(start, clock.instant()));
    return written && succeeded && results.applied().noneMatch(applied -> applied.plan().waiting())
        ? UpdateControl.noUpdate()
        : UpdateControl.<Key>noUpdate().rescheduleAfter(written ? RETRY : StatusWriter.PAUSE);
  }

  /** For a failure outside the parts. The SDK tries again. */
  @Override
  public ErrorStatusUpdateControl<Key> updateErrorStatus(
      Key key, Context<Key> context, Exception failure) {
    metrics.reconciled(false, Duration.ZERO);
    metrics.statusIsCurrent(false);
    LOG.warn("a reconcile failed: {}", Text.cause(failure));
    // One failure is chance, and the next try comes within a second or two.
    if (context.getRetryInfo().filter(retry -> retry.getAttemptCount() >= 2).isPresent()) {
      var unused =
          Result.of(
              () ->
                  Monitoring.read(client)
                      .map(
                          resource ->
                              report(resource, Results.failed(Text.cause(failure)), List.of())));
    }
    return ErrorStatusUpdateControl.noStatusUpdate();
  }

  /** Returns false if the write has to wait. */
  private boolean report(Monitoring resource, Results results, List<NodeFacts> allNodes) {
    List<String> failures = results.failures();
    failures.stream().filter(failure -> !logged.contains(failure)).forEach(LOG::warn);
    logged = failures;
    GpuMonitoringStatus status = Statuses.of(resource, results, chart, clock.instant());
    metrics.show(results, status, allNodes);
    boolean written = statusWriter.write(resource, status, results);
    metrics.statusIsCurrent(written);
    return written;
  }

  @Override
  public DeleteControl cleanup(Key key, Context<Key> context) {
    metrics.clear();
    nodes.serve(null);
    followers.forEach(Follower::rest);
    Monitoring resource = Monitoring.read(client).orElse(null);
    if (resource == null) {
      return DeleteControl.defaultDelete();
    }
    // Kubernetes collects whatever this part leaves, so it never blocks.
    var pruning = installThread.start(() -> install.tearDown(resource));
    Result<ExporterPart.Released> result =
        exporterThread.start(() -> exporter.release(resource)).join();
    boolean pruned =
        pruning.join().known().filter(applied -> !applied.outcome().changes().isEmpty()).isEmpty();
    ExporterPart.Released released = result.known().orElse(null);
    if (released == null || !released.outcome().failures().isEmpty()) {
      String cause =
          released == null
              ? result.excuse("").message()
              : released.outcome().failures().get(0).message();
      events.warn(Events.about(resource), "DeletionBlocked", cause);
      throw new KubernetesClientException(cause);
    }
    List<ConfigMap> left = released.stack().live();
    ClusterPolicy policy = released.stack().policy();
    // No wait helps while someone else has the ClusterPolicy name one of ours.
    boolean pinned = policy != null && !policy.ownedByUs() && Stack.isOurs(policy.configName());
    boolean patient =
        clock
            .instant()
            .isBefore(Instant.parse(key.getMetadata().getDeletionTimestamp()).plus(UNMOUNT_WAIT));
    // Someone who keeps making ConfigMaps that look like ours must not hold the deletion for ever.
    boolean busy =
        !released.outcome().changes().isEmpty()
            && (++busyPasses <= MOST_BUSY_PASSES || (policy != null && policy.ownedByUs()));
    Result<Boolean> nodesReleased = Result.of(actions::released);
    if (nodesReleased instanceof Result.Failed<Boolean> failed) {
      events.warn(Events.about(resource), "DeletionBlocked", failed.cause());
      throw new KubernetesClientException(failed.cause());
    }
    if (busy
        || !nodesReleased.known().orElse(false)
        || (patient && (!pruned || (!pinned && !left.isEmpty())))) {
      return DeleteControl.noFinalizerRemoval().rescheduleAfter(Duration.ofSeconds(1));
    }
    left.forEach(
        map ->
            events.warn(
                Events.about(resource),
                "ConfigMapLeftBehind",
                Cluster.describe(map)
                    + " is still in use. Delete it once "
                    + (pinned ? "the ClusterPolicy no longer names it and " : "")
                    + "the exporter has restarted."));
    events.awaitSent();
    busyPasses = 0;
    return DeleteControl.defaultDelete();
  }
}
