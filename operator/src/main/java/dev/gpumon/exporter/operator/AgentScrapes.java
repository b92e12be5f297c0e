package dev.gpumon.exporter.operator;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.fleet.Fleet;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The result of each agent's scrape of its own node's exporter, taken from the nodes' reports. A
 * rollout passes or fails by these results.
 *
 * @param loading whether the reports are still being listed, so that a missing one means nothing
 * @param error why the reports cannot be read now; null if they can
 */
public record AgentScrapes(boolean loading, @Nullable String error, Map<String, OnNode> byNode) {
  /** For a caller that does not read reports. It is as if no node had an agent. */
  public static final AgentScrapes NONE = new AgentScrapes(false, null, Map.of());

  public static final AgentScrapes LOADING = new AgentScrapes(true, null, Map.of());
  private static final OnNode UNKNOWN_NODE = OnNode.withoutAgent(Instant.EPOCH);

  /**
   * What is known of one node.
   *
   * @param joined when the node joined the cluster
   * @param agentExpected whether the node has an agent, or is about to get one
   */
  record OnNode(Instant joined, boolean agentExpected, @Nullable ExporterScrape scrape) {
    static OnNode withoutAgent(Instant joined) {
      return new OnNode(joined, false, null);
    }

    /** Whether the agent says that the node should have an exporter pod, and has none. */
    boolean lacksExporterPod() {
      return scrape != null && scrape.pod() == null;
    }
  }

  public static AgentScrapes of(List<NodeFacts> nodes, Fleet fleet) {
    Map<String, OnNode> byNode = new HashMap<>();
    nodes.forEach(node -> byNode.put(node.name(), OnNode.withoutAgent(node.created())));
    for (Fleet.Member node : fleet.nodes()) {
      NodeStatus report = node.report();
      boolean agentExpected = node.selected() || report != null;
      ExporterScrape scrape = report == null ? null : report.exporter();
      byNode.computeIfPresent(
          node.name(), (name, known) -> new OnNode(known.joined(), agentExpected, scrape));
    }
    return new AgentScrapes(false, null, byNode);
  }

  public static AgentScrapes failed(String error) {
    return new AgentScrapes(false, error, Map.of());
  }

  /** Whether the reports were read, so that a missing result means that an agent has sent none. */
  boolean known() {
    return !loading && error == null;
  }

  OnNode on(String node) {
    return byNode.getOrDefault(node, UNKNOWN_NODE);
  }

  /** The nodes whose agents say that an exporter pod is missing, sorted by name. */
  List<String> nodesLackingExporterPod() {
    return byNode.entrySet().stream()
        .filter(node -> node.getValue().lacksExporterPod())
        .map(Map.Entry::getKey)
        .sorted()
        .toList();
  }
}
