package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.base.Text;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.ClusterPolicy;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Where the rollout stands at the start of a pass: which revision is deployed, and how each node's
 * exporter is doing on it. It is derived from an {@link ExporterState} that has a ClusterPolicy,
 * and every later step of the pass reads it.
 */
final class RolloutContext {
  private final ExporterState state;
  private final ClusterPolicy policy;
  private final String namespace;
  private final RevisionHistory history;
  private final FieldTakeover takeover;
  private final Map<String, NodeRolloutState> nodes = new HashMap<>();
  private final Set<String> alreadyBroken = new TreeSet<>();

  /** {@code namespace} is the GPU Operator's, where the exporter and our ConfigMaps are. */
  RolloutContext(ExporterState state, ClusterPolicy policy, String namespace) {
    this.state = state;
    this.policy = policy;
    this.namespace = namespace;
    history = new RevisionHistory(state, namespace);
    takeover = FieldTakeover.read(policy, namespace, history, state);
    state.exporter().byNode().values().forEach(this::addNode);
    addNodesWithoutPod();
  }

  private void addNode(ExporterPod pod) {
    NodeRolloutState node = NodeRolloutState.of(pod, state, deployedHasServedOn(pod.node()));
    nodes.put(pod.node(), isUpToDate(pod) ? node : node.outdated());
    if (node.kind().isBroken() && !mayBeBrokenByUs(pod, node)) {
      alreadyBroken.add(pod.node());
    }
  }

  private boolean deployedHasServedOn(String node) {
    return Optional.ofNullable(state.scrapes().on(node).scrape())
        .map(ExporterScrape::lastServed)
        .filter(pod -> isUpToDate(pod.configMap(), PhaseAnnotations.timeOrEpoch(pod.podCreated())))
        .isPresent();
  }

  /** Whether the pod runs a revision of ours that is not known to be good, here or elsewhere. */
  private boolean mayBeBrokenByUs(ExporterPod pod, NodeRolloutState node) {
    if (isUpToDate(pod) && node.served()) {
      return false;
    }
    return history
        .revisionIn(pod.configMap())
        .map(Revision::phase)
        .filter(phase -> !phase.isGood() && !phase.ignoredNodes().contains(pod.node()))
        .isPresent();
  }

  /**
   * A node with no exporter pod serves nothing either. But if no exporter works anywhere, the GPU
   * Operator is probably still being installed, and the pods are yet to come.
   */
  private void addNodesWithoutPod() {
    if (nodes.values().stream().anyMatch(node -> node.kind().works())) {
      state.scrapes().nodesLackingExporterPod().stream()
          .filter(node -> !nodes.containsKey(node))
          .forEach(alreadyBroken::add);
    }
  }

  ExporterState state() {
    return state;
  }

  ExporterPods exporter() {
    return state.exporter();
  }

  ClusterPolicy policy() {
    return policy;
  }

  String namespace() {
    return namespace;
  }

  RevisionHistory history() {
    return history;
  }

  FieldTakeover takeover() {
    return takeover;
  }

  PolicyField field() {
    return new PolicyField(policy, takeover);
  }

  /** The ConfigMap that the ClusterPolicy names; empty if it names none. */
  String configMap() {
    return requireNonNullElse(policy.configName(), "");
  }

  boolean namesFixedMap() {
    return configMap().equals(MetricsConfigMaps.FIXED_NAME);
  }

  /** The revision that a new exporter pod would get; empty if it would get none of ours. */
  Optional<Revision> deployed() {
    return history.revisionIn(configMap());
  }

  boolean isDeployed(Revision revision) {
    return configMap().equals(revision.name())
        || (namesFixedMap() && history.fixedMapHolds(revision));
  }

  /** The revisions to roll back to, best first. */
  List<Revision> fallbacks() {
    return history.fallbacks(configMap());
  }

  /** The state of each node that has an exporter pod, by the node's name. */
  Map<String, NodeRolloutState> nodes() {
    return nodes;
  }

  /**
   * The nodes whose exporter is broken for a reason other than a revision of ours. A trial that
   * begins now ignores them.
   */
  Set<String> alreadyBrokenNodes() {
    return alreadyBroken.stream().limit(PhaseAnnotations.MAX_IGNORED_NODES).collect(toSet());
  }

  /** Whether every node has its pod, and no pod of an older template is still to come. */
  boolean allPodsExist() {
    return exporter().caughtUp() && nodes.size() >= exporter().desired();
  }

  /** The number of pods that are Ready and up to date. */
  int readyPods() {
    return (int) exporter().pods().stream().filter(pod -> pod.ready() && isUpToDate(pod)).count();
  }

  /** Whether the pod runs the CSV that a new pod would get. */
  boolean isUpToDate(ExporterPod pod) {
    return isUpToDate(pod.configMap(), pod.created());
  }

  /**
   * The CSV is mounted by subPath, and such a mount is never refreshed. So a pod has the fixed
   * ConfigMap's present CSV only if it was created after the last change.
   */
  private boolean isUpToDate(String mountedConfigMap, Instant podCreated) {
    return mountedConfigMap.equals(configMap())
        && (!namesFixedMap() || podCreated.isAfter(history.fixedMapChangedAt()));
  }

  /** Whether the revision has failed, and nothing has changed that would allow another try. */
  boolean hasFailed(Revision revision) {
    return revision.failedUnder(retryKey());
  }

  /**
   * The exporter's image and a hash of the retry annotation. A revision that failed is tried again
   * only when this changes.
   */
  String retryKey() {
    String retrySuffix = " " + Text.hash(state.retry());
    if (!state.image().isEmpty()) {
      return state.image() + retrySuffix;
    }
    // A DaemonSet that is gone for a moment must not look like a new image, so a stored key stays.
    return history.revisions().stream()
        .flatMap(revision -> revision.phase().failed().stream())
        .map(Phase.Failure::retryKey)
        .filter(key -> key.endsWith(retrySuffix))
        .findFirst()
        .orElse(retrySuffix);
  }
}
