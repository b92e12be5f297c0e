package dev.gpumon.fleet;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeJson;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.settings.GpuNodes;
import dev.gpumon.base.kube.ResourceQuery;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The nodes, agent pods and reports of a cluster at one moment. The operator gets one from {@link
 * FleetWatch}, and a command lists them itself. Both then make a {@link Fleet} of it in the same
 * way.
 *
 * @param refusal why the agents' DaemonSet last failed to create a pod
 */
public record FleetSnapshot(
    List<NodeFacts> nodes,
    List<AgentPod> agents,
    List<StoredNodeReport> reports,
    @Nullable String refusal) {
  public static final ResourceQuery<NodeFacts> NODES =
      ResourceQuery.of("the nodes", "/api/v1/nodes", NodeJson.class, NodeFacts::of);

  /** Returns each node's last valid report, whether it is current or stale. */
  public Map<String, NodeStatus> statuses() {
    return byNode(StoredNodeReport::status);
  }

  public Fleet fleet(GpuNodes wanted) {
    Set<String> readyAgents =
        agents.stream()
            .filter(AgentPod::ready)
            .map(pod -> pod.node() + "/" + pod.name())
            .collect(Collectors.toSet());
    Fleet fleet = Fleet.of(nodes, wanted, readyAgents, statuses());
    return new Fleet(withReasons(fleet.nodes()), fleet.leftOut());
  }

  /** Says of each node that should have a current report, and has none, why that is. */
  private List<Fleet.Member> withReasons(List<Fleet.Member> members) {
    Map<String, AgentPod> pods = new HashMap<>();
    agents.forEach(pod -> pods.merge(pod.node(), pod, FleetSnapshot::preferred));
    Map<String, String> errors = byNode(StoredNodeReport::error);
    return members.stream()
        .map(
            node ->
                node.report() == null && node.selected()
                    ? node.because(whyNoReport(pods.get(node.name()), errors.get(node.name())))
                    : node)
        .toList();
  }

  /** A node has two agent pods while one replaces the other. */
  private static AgentPod preferred(AgentPod one, AgentPod other) {
    return one.leaving() || other.ready() ? other : one;
  }

  private String whyNoReport(@Nullable AgentPod pod, @Nullable String reportError) {
    if (pod == null) {
      return "no Ready agent: "
          + (refusal == null ? "it has no pod" : "its pod was refused: " + refusal);
    }
    if (!pod.ready()) {
      return "no Ready agent: " + pod.notReadyCause();
    }
    return reportError == null
        ? "its agent has not reported yet"
        : "its report is not valid: " + reportError;
  }

  private <T> Map<String, T> byNode(Function<StoredNodeReport, @Nullable T> part) {
    Map<String, T> parts = new HashMap<>();
    for (StoredNodeReport report : reports) {
      Optional.ofNullable(part.apply(report)).ifPresent(value -> parts.put(report.node(), value));
    }
    return parts;
  }
}
