package dev.gpumon.controller.node;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.Names;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.controller.apply.Events;
import dev.gpumon.controller.observe.FleetWatch;
import dev.gpumon.controller.observe.Trigger;
import dev.gpumon.fleet.Census;
import dev.gpumon.support.Kube;
import dev.gpumon.support.Threads;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.MaxReconciliationInterval;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.rate.RateLimited;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.retry.GradualRetry;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The node part: from one report to its Events. A change costs one node's work. */
@ControllerConfiguration(
    name = "gpumon-nodes",
    maxReconciliationInterval = @MaxReconciliationInterval(interval = 0))
@GradualRetry(maxAttempts = Integer.MAX_VALUE, initialInterval = 1000, maxInterval = 30_000)
@RateLimited(maxReconciliations = 2, within = 1, unit = TimeUnit.SECONDS)
public final class NodeReconciler implements Reconciler<NodeReconciler.Key> {
  private static final Duration AGENT_WAIT = Duration.ofSeconds(3);

  /**
   * A report's name. The SDK binds nothing more of it, so no content can stop its watch; {@link
   * FleetWatch} has the rest.
   */
  @Group(Names.GROUP)
  @Version(Names.VERSION)
  @io.fabric8.kubernetes.model.annotation.Kind("GpuNodeReport")
  @Plural("gpunodereports")
  public static final class Key extends CustomResource<Void, Void> {
    private static final long serialVersionUID = 1L;
  }

  private final Trigger<Key> trigger = new Trigger<>();
  private final Announcer announcer;
  private volatile @Nullable FleetWatch fleet;
  private volatile @Nullable ObjectReference resource;

  public NodeReconciler(Events events, Clock clock) {
    announcer =
        new Announcer(
            events::warnOnce,
            new Allowance(
                clock,
                end ->
                    Optional.ofNullable(resource)
                        .ifPresent(
                            subject ->
                                events.warn(
                                    subject,
                                    "TooManyFindings",
                                    "Some findings get their Events only after "
                                        + Kube.timestamp(end)
                                        + ". kubectl gpumon ps lists them all."))));
  }

  /** Says what to raise Events on; null while there is no resource, when none is raised. */
  public void serve(@Nullable ObjectReference subject) {
    resource = subject;
  }

  /**
   * Starts once the fleet is listed. It has an SDK operator of its own, whose first list would
   * otherwise hold up the election and the install.
   */
  public void startOnce(KubernetesClient client, FleetWatch listed, Census census) {
    if (fleet != null) {
      return;
    }
    census.reports().stream()
        .filter(report -> report.status() != null)
        .forEach(
            report ->
                announcer.inherit(
                    report.node(), requireNonNull(report.status()).illegalProcesses()));
    fleet = listed;
    var operator =
        new Operator(
            config ->
                config
                    .withKubernetesClient(client)
                    .withConcurrentReconciliationThreads(1)
                    .withStopOnInformerErrorDuringStartup(false));
    operator.register(
        this,
        config ->
            config
                .withInformerListLimit(200L)
                .withItemStore(
                    Kube.pruned(
                        report -> {
                          report.setMetadata(Kube.identity(report).withLabels(null).build());
                          return report;
                        }))
                .withOnUpdateFilter((after, before) -> false));
    Threads.named("nodes").newThread(operator::start).start();
  }

  public void reportChanged(String node) {
    FleetWatch watch = fleet;
    if (watch != null && !node.isEmpty()) {
      if (watch.report(node).isEmpty()) {
        announcer.forget(node);
      }
      trigger.now(node);
    }
  }

  @Override
  public List<EventSource<?, Key>> prepareEventSources(EventSourceContext<Key> context) {
    return List.of(trigger);
  }

  @Override
  public UpdateControl<Key> reconcile(Key key, Context<Key> context) {
    String node = key.getMetadata().getName();
    FleetWatch watch = requireNonNull(fleet);
    NodeStatus report = watch.report(node).orElse(null);
    ObjectReference subject = resource;
    if (report == null || report.illegalProcesses().isEmpty()) {
      return UpdateControl.noUpdate();
    }
    Optional<Duration> wait =
        subject != null && watch.believes(node, report)
            ? announcer.announce(node, report.illegalProcesses(), subject)
            : Optional.of(AGENT_WAIT);
    return wait.map(UpdateControl.<Key>noUpdate()::rescheduleAfter)
        .orElse(UpdateControl.noUpdate());
  }
}
