package dev.gpumon.fleet;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeJson;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.GpuNodes;
import dev.gpumon.base.kube.ResourceQuery;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The objects that a {@link Fleet} is made of, as the operator and the commands both read them.
 *
 * @param refusal why the agents' DaemonSet last failed to create a pod
 */
public record FleetSnapshot(
    List<NodeFacts> nodes,
    List<AgentPod> agents,
    List<StoredNodeReport> reports,
    @Nullable String refusal) {
  public static final ResourceQuery<NodeFacts> NODES =
      ResourceQuery.of(
          "the nodes", "/api/v1/nodes", NodeJson.class, (NodeJson node) -> NodeFacts.of(node));

  /** By node, the last report that can be read, whether or not its agent is Ready. */
  public Map<String, NodeStatus> statuses() {
    Map<String, NodeStatus> statuses = new HashMap<>();
    for (StoredNodeReport report : reports) {
      Optional.ofNullable(report.status()).ifPresent(status -> statuses.put(report.node(), status));
    }
    return statuses;
  }

  public Fleet fleet(GpuNodes wanted) {
    Set<String> ready = new HashSet<>();
    Map<String, AgentPod> agentByNode = new HashMap<>();
    for (AgentPod pod : agents) {
      if (pod.trouble() == null) {
        ready.add(pod.node() + "/" + pod.name());
      }
      agentByNode.merge(
          pod.node(), pod, (one, other) -> one.leaving() || other.trouble() == null ? other : one);
    }
    Map<String, String> flaws = new HashMap<>();
    for (StoredNodeReport report : reports) {
      Optional.ofNullable(report.flaw()).ifPresent(flaw -> flaws.put(report.node(), flaw));
    }
    Fleet fleet = Fleet.of(nodes, wanted, ready, statuses());
    return new Fleet(
        fleet.nodes().stream()
            .map(
                node ->
                    node.report() != null || !node.selected()
                        ? node
                        : new Fleet.Member(
                            node.name(),
                            true,
                            null,
                            silence(agentByNode.get(node.name()), flaws.get(node.name()))))
            .toList(),
        fleet.leftOut());
  }

  private String silence(@Nullable AgentPod pod, @Nullable String flaw) {
    if (pod == null) {
      return "no Ready agent: "
          + (refusal == null ? "it has no pod" : "its pod was refused: " + refusal);
    }
    if (pod.trouble() != null) {
      return "no Ready agent: " + pod.trouble();
    }
    return flaw == null
        ? "its agent has not reported yet"
        : "its report cannot be believed: " + flaw;
  }
}
