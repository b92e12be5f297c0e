package dev.gpumon.app.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Names;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.app.operator.status.StatusPublisher;
import dev.gpumon.app.operator.status.StatusWriter;
import dev.gpumon.base.Timings;
import dev.gpumon.fleet.FleetWatch;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.Events;
import dev.gpumon.reconcile.OperatorMetrics;
import dev.gpumon.reconcile.PartRunner;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.RuntimeInfo;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfiguration;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfigurationBuilder;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.inbound.SimpleInboundEventSource;
import io.prometheus.client.CollectorRegistry;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.UUID;

/** Wires the operator together: the SDK, leader election, the reconciler and the {@link Parts}. */
public final class GpuMonitoringOperator {
  private static final Duration BATCH_DELAY = Duration.ofMillis(200);

  /** A large fleet is never still, and this bounds its reconciles. */
  private static final Duration FLEET_BATCH_DELAY = Duration.ofSeconds(1);

  private final Operator operator;
  private final OperatorMetrics metrics;

  public GpuMonitoringOperator(
      KubernetesClient client,
      ChartSettings chart,
      NodeActions nodeActions,
      CollectorRegistry registry,
      Clock clock,
      Timings timings) {
    metrics = new OperatorMetrics(registry, clock).register(registry);
    var events = new Events(client, clock, metrics::countWrite, chart.observes());

    var watchEvents = new SimpleInboundEventSource<GpuMonitoringReconciler.Key>("watches");
    Runnable reconcile = () -> watchEvents.propagateEvent(new ResourceID(Names.RESOURCE));
    var onChange = new ChangeBatcher(BATCH_DELAY, reconcile);
    var onFleetChange = new ChangeBatcher(FLEET_BATCH_DELAY, reconcile);

    var parts =
        new Parts(
            client,
            chart,
            chart.observes() ? NodeActions.Disabled : nodeActions,
            clock,
            timings,
            events,
            metrics::countWrite,
            onChange,
            onFleetChange);
    List<PartRunner> runners =
        parts.create().stream()
            .map(part -> new PartRunner(part, PartRunner.Limits.DEFAULT, clock, onFleetChange))
            .toList();
    var statusWriter = new StatusWriter(client, events, metrics::countWrite, clock);
    var reconciler =
        new GpuMonitoringReconciler(
            watchEvents,
            new SnapshotReader(
                () ->
                    new FleetWatch(
                        client, chart.namespace(), timings.watchPeriod(), onFleetChange)),
            runners,
            new StatusPublisher(statusWriter, metrics, chart, clock),
            new Deletion(runners, events, events::awaitSent, clock, timings.unmountWait()),
            metrics,
            clock,
            timings);

    operator =
        new Operator(
            config ->
                config
                    .withKubernetesClient(client)
                    .withConcurrentReconciliationThreads(1)
                    .withLeaderElectionConfiguration(
                        leaderElection(chart.namespace(), timings.lease())));
    // A watch that has died asks for no reconcile, so one comes after this time in any case.
    operator.register(reconciler, config -> config.withReconciliationMaxInterval(timings.resync()));
  }

  /** The deadline and the period keep the proportions of Kubernetes' own 15 s, 10 s and 2 s. */
  private static LeaderElectionConfiguration leaderElection(String namespace, Duration lease) {
    // The pod's name lets a restarted container take its lease back at once.
    String identity = requireNonNullElse(System.getenv("POD_NAME"), UUID.randomUUID().toString());
    return LeaderElectionConfigurationBuilder.aLeaderElectionConfiguration(Names.OPERATOR)
        .withLeaseNamespace(namespace)
        .withLeaseDuration(lease)
        .withRenewDeadline(lease.multipliedBy(2).dividedBy(3))
        .withRetryPeriod(lease.multipliedBy(2).dividedBy(15))
        .withIdentity(identity)
        .build();
  }

  public void start() {
    operator.start();
  }

  /** For the liveness probe. */
  public boolean isHealthy() {
    RuntimeInfo info = operator.getRuntimeInfo();
    return !info.isStarted() || info.allEventSourcesAreHealthy();
  }

  /** False while the status that people read is not what this operator has found. */
  public boolean isReady() {
    return operator.getRuntimeInfo().isStarted() && metrics.isStatusCurrent();
  }
}
