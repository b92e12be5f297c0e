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
 * What the agents say of their nodes' exporters.
 *
 * @param loading whether the reports are still being listed, so that nothing can be concluded from
 *     their lack
 * @param problem why the reports cannot be read now, if so
 */
public record AgentScrapes(boolean loading, @Nullable String problem, Map<String, Witness> byNode) {
  public static final AgentScrapes NONE = new AgentScrapes(false, null, Map.of());
  public static final AgentScrapes LOADING = new AgentScrapes(true, null, Map.of());
  private static final Witness NOBODY = new Witness(Instant.EPOCH, false, null);

  /**
   * One node.
   *
   * @param expected whether it has an agent, or is about to
   */
  public record Witness(Instant joined, boolean expected, @Nullable ExporterScrape scrape) {
    /** Whether its agent says that the node should have an exporter pod, and has none. */
    public boolean missesItsExporter() {
      return scrape != null && scrape.pod() == null;
    }
  }

  public static AgentScrapes of(List<NodeFacts> nodes, Fleet fleet) {
    Map<String, Witness> byNode = new HashMap<>();
    nodes.forEach(node -> byNode.put(node.name(), new Witness(node.created(), false, null)));
    for (Fleet.Member node : fleet.nodes()) {
      NodeStatus report = node.report();
      byNode.computeIfPresent(
          node.name(),
          (name, bare) ->
              new Witness(
                  bare.joined(),
                  node.selected() || report != null,
                  report == null ? null : report.exporter()));
    }
    return new AgentScrapes(false, null, byNode);
  }

  public static AgentScrapes failed(String problem) {
    return new AgentScrapes(false, problem, Map.of());
  }

  /** Whether an agent's silence means anything. */
  public boolean known() {
    return !loading && problem == null;
  }

  public Witness on(String node) {
    return byNode.getOrDefault(node, NOBODY);
  }
}
