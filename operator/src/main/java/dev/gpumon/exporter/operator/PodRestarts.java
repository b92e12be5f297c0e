package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.Step;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Restarts outdated exporter pods where Kubernetes will not: after a change inside the fixed
 * ConfigMap, and under the update strategy OnDelete. It deletes a few pods at a time, so that a bad
 * revision fails before it reaches many nodes.
 */
record PodRestarts(RolloutContext context) {
  private static final int MAX_AT_ONCE = 5;

  /** Whether some pod waits for its restart. The passing of time alone may then allow it. */
  boolean pending() {
    return context.exporter().pods().stream().anyMatch(this::needsRestartByUs);
  }

  /** The pods to delete in this pass. Those that are not Ready come first. */
  List<Step> steps() {
    if (!newPodWouldBeUpToDate()) {
      return List.of();
    }
    ExporterPods exporter = context.exporter();
    List<ExporterPod> outdated =
        exporter.pods().stream()
            .filter(this::needsRestartByUs)
            .sorted(Comparator.comparing(ExporterPod::ready).thenComparing(ExporterPod::node))
            .toList();
    long batch = Math.min(MAX_AT_ONCE, Math.max(1, exporter.desired() / 10));
    long missing = Math.max(0, exporter.desired() - exporter.pods().size());
    long underWay = missing + exporter.pods().stream().filter(this::isRestarting).count();
    // A pod that is not Ready serves nothing, so it need not wait for the others.
    long notReady = Math.min(MAX_AT_ONCE, outdated.stream().filter(pod -> !pod.ready()).count());
    return outdated.stream()
        .limit(Math.max(notReady, batch - underWay))
        .map(PodRestarts::delete)
        .toList();
  }

  private boolean newPodWouldBeUpToDate() {
    // Creation times are in whole seconds, so a pod made in the second of a change counts as old.
    boolean changeIsOldEnough =
        context.state().now().isAfter(context.history().fixedMapChangedAt().plusSeconds(1));
    return context.exporter().nextConfigMap().equals(context.configMap())
        && context.exporter().caughtUp()
        && changeIsOldEnough;
  }

  private boolean needsRestartByUs(ExporterPod pod) {
    if (pod.deleted() != null || context.isUpToDate(pod)) {
      return false;
    }
    boolean changedInPlace = pod.configMap().equals(context.configMap());
    boolean toOrFromOurs =
        MetricsConfigMaps.isOurs(context.configMap()) || MetricsConfigMaps.isOurs(pod.configMap());
    return changedInPlace || (context.exporter().onDelete() && toOrFromOurs);
  }

  /**
   * Whether the pod takes up a place in the batch. One that is stuck in its deletion does not, nor
   * does one on an ignored node: either would hold up the rollout for ever.
   */
  private boolean isRestarting(ExporterPod pod) {
    PodHealth health = context.state().podHealth();
    if (pod.deleted() != null) {
      return !health.isUnhealthy(pod);
    }
    Optional<Phase> phase = context.deployed().map(Revision::phase);
    boolean ignored = phase.isPresent() && phase.get().ignoredNodes().contains(pod.node());
    if (ignored || !context.isUpToDate(pod)) {
      return false;
    }
    NodeRolloutState node = context.nodes().get(pod.node());
    if (node == null) {
      return true;
    }
    // A revision on trial goes on to the next node only once it has worked on this one.
    boolean onTrial = phase.isPresent() && !phase.get().isGood();
    boolean done = onTrial ? node.served() || node.kind().works() : health.isStable(pod);
    return !done;
  }

  private static Step delete(ExporterPod pod) {
    return new Step.Delete(
        new PodBuilder()
            .withNewMetadata()
            .withNamespace(pod.namespace())
            .withName(pod.name())
            .endMetadata()
            .build());
  }
}
