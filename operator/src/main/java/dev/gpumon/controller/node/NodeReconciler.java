package dev.gpumon.controller.node;

import static java.util.Objects.requireNonNull;

import dev.gpumon.api.GpuFault;
import dev.gpumon.api.IllegalProcess;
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
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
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
  private final Announcer findings;

  /** It has an allowance of its own, so that no storm of findings keeps a fault quiet. */
  private final Announcer faults;

  private volatile @Nullable FleetWatch fleet;
  private volatile @Nullable ObjectReference resource;

  public NodeReconciler(Events events, Clock clock) {
    findings =
        announcer(
            events,
            clock,
            "TooManyFindings",
            "Some findings get their Events only after %s. kubectl gpumon ps lists them all.");
    faults =
        announcer(
            events,
            clock,
            "TooManyFaults",
            "Some faults get their Events only after %s. The GpuNodeReports list them all.");
  }

  private Announcer announcer(Events events, Clock clock, String reason, String message) {
    return new Announcer(
        events::warnOnce,
        new Allowance(
            clock,
            end ->
                Optional.ofNullable(resource)
                    .ifPresent(
                        subject ->
                            events.warn(
                                subject, reason, message.replace("%s", Kube.timestamp(end))))));
  }

  private static Stream<GpuFault> faultsOf(NodeStatus report) {
    return Stream.ofNullable(report.faults()).flatMap(List::stream);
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
    census
        .statuses()
        .forEach(
            (node, status) -> {
              findings.inherit(
                  node, status.illegalProcesses().stream().map(IllegalProcess::firstSeen));
              faults.inherit(node, faultsOf(status).map(GpuFault::firstSeen));
            });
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
        findings.forget(node);
        faults.forget(node);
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
    if (report == null
        || (report.illegalProcesses().isEmpty() && faultsOf(report).findAny().isEmpty())) {
      return UpdateControl.noUpdate();
    }
    Optional<Duration> wait =
        subject != null && watch.believes(node, report)
            ? Stream.of(
                    faults.announce(
                        node, faultsOf(report).flatMap(fault -> Notice.of(node, fault)).toList()),
                    findings.announce(
                        node,
                        Stream.concat(
                                report.illegalProcesses().stream()
                                    .map(finding -> Notice.of(node, finding, subject)),
                                Notice.toHolders(node, report))
                            .toList()))
                .flatMap(Optional::stream)
                .min(Comparator.naturalOrder())
            : Optional.of(AGENT_WAIT);
    return wait.map(UpdateControl.<Key>noUpdate()::rescheduleAfter)
        .orElse(UpdateControl.noUpdate());
  }
}
