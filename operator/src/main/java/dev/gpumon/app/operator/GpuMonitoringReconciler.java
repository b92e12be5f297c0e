package dev.gpumon.app.operator;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.GpuMonitoringStatus;
import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.app.operator.install.InstallObserver;
import dev.gpumon.app.operator.install.InstallPart;
import dev.gpumon.app.operator.install.InstallPlanner;
import dev.gpumon.app.operator.status.Results;
import dev.gpumon.app.operator.status.StatusWriter;
import dev.gpumon.app.operator.status.Statuses;
import dev.gpumon.base.Text;
import dev.gpumon.base.Timings;
import dev.gpumon.exporter.operator.ExporterPart;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.exporter.operator.ExporterStateReader;
import dev.gpumon.fleet.StoredGpuMonitoring;
import dev.gpumon.health.operator.NodeActionsPart;
import dev.gpumon.holders.operator.TenantsPart;
import dev.gpumon.illegal.operator.NodeEvents;
import dev.gpumon.ledger.operator.LedgerPart;
import dev.gpumon.reconcile.Applier;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.Events;
import dev.gpumon.reconcile.Follower;
import dev.gpumon.reconcile.Isolated;
import dev.gpumon.reconcile.OperatorMetrics;
import dev.gpumon.reconcile.PlanWriter;
import dev.gpumon.reconcile.Result;
import dev.gpumon.reconcile.install.InstallState;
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
    generationAwareEventProcessing = false)
@GradualRetry(maxAttempts = Integer.MAX_VALUE, initialInterval = 1000, maxInterval = 15_000)
@RateLimited(maxReconciliations = 10, within = 1, unit = TimeUnit.SECONDS)
public final class GpuMonitoringReconciler
    implements Reconciler<GpuMonitoringReconciler.Key>, Cleaner<GpuMonitoringReconciler.Key> {
  private static final Logger LOG = LoggerFactory.getLogger(GpuMonitoringReconciler.class);
  private static final int MOST_BUSY_PASSES = 30;

  /**
   * The resource's metadata. The SDK binds nothing more of it, so no value can stop its watch;
   * {@link StoredGpuMonitoring} has the rest.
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
  private final ChartSettings chart;
  private final Clock clock;
  private final Timings timings;
  private final OperatorMetrics metrics;
  private final Events events;
  private final StatusWriter statusWriter;
  private final InstallPart install;
  private final ExporterPart exporter;
  private final NodeEvents nodes;
  private final NodeActionsPart actions;
  private final FleetPart fleet;
  private final List<Follower> followers;
  private List<String> logged = List.of();
  private int busyPasses;

  public GpuMonitoringReconciler(
      KubernetesClient client,
      ChartSettings chart,
      NodeActions nodeActions,
      CollectorRegistry registry,
      Clock clock,
      Timings timings) {
    this.timings = timings;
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
            new InstallObserver(client, namespace, changed),
            new InstallPlanner(chart),
            new PlanWriter(new Applier(client), events, metrics),
            clock);
    // A large fleet is never still, and this bounds its reconciles.
    Runnable fleetChanged = trigger.batched(Names.RESOURCE, Duration.ofSeconds(1));
    exporter =
        new ExporterPart(
            new ExporterStateReader(client, namespace, timings, changed),
            new PlanWriter(new Applier(client), events, metrics),
            chart,
            clock);
    nodes = new NodeEvents(events, clock);
    actions =
        new NodeActionsPart(
            client,
            chart.observes() ? NodeActions.Disabled : nodeActions,
            events,
            metrics,
            clock,
            timings,
            fleetChanged);
    fleet = new FleetPart(client, namespace, nodes, actions, clock, timings, fleetChanged);
    var ledger = new LedgerPart(client, clock, timings, metrics::wrote);
    followers =
        List.of(
            new Follower("ledger", List.of(LedgerPart.CONDITION), ledger::run, fleetChanged),
            new Follower(
                "tenants",
                List.of(TenantsPart.CONDITION),
                new TenantsPart(client, clock, timings, ledger::months, metrics::wrote)::run,
                fleetChanged),
            new Follower(
                "crds",
                List.of(CrdsPart.CONDITION),
                new CrdsPart(client, clock)::run,
                fleetChanged),
            new Follower(
                "silence",
                List.of(),
                new StaleReportMarker(client, clock, timings, metrics::wrote)::run,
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
    StoredGpuMonitoring resource =
        StoredGpuMonitoring.read(client)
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
        : UpdateControl.<Key>noUpdate()
            .rescheduleAfter(written ? timings.retry() : StatusWriter.PAUSE);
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
                  StoredGpuMonitoring.read(client)
                      .map(
                          resource ->
                              report(resource, Results.failed(Text.cause(failure)), List.of())));
    }
    return ErrorStatusUpdateControl.noStatusUpdate();
  }

  /** Returns false if the write has to wait. */
  private boolean report(StoredGpuMonitoring resource, Results results, List<NodeFacts> allNodes) {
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
    StoredGpuMonitoring resource = StoredGpuMonitoring.read(client).orElse(null);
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
    boolean pinned =
        policy != null && !policy.ownedByUs() && ExporterState.isOurs(policy.configName());
    boolean patient =
        clock
            .instant()
            .isBefore(
                Instant.parse(key.getMetadata().getDeletionTimestamp())
                    .plus(timings.unmountWait()));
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
                InstallState.describe(map)
                    + " is still in use. Delete it once "
                    + (pinned ? "the ClusterPolicy no longer names it and " : "")
                    + "the exporter has restarted."));
    events.awaitSent();
    busyPasses = 0;
    return DeleteControl.defaultDelete();
  }
}
