package dev.gpumon.exporter.operator;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.base.Text;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Whether the exporter serves, whoever wrote its metrics. */
final class ServingCondition {
  static final String CONDITION = "ExporterServing";

  private ServingCondition() {}

  static ConditionUpdate finding(ExporterState stack) {
    if (stack.witnesses().loading()) {
      return ConditionUpdate.starting(CONDITION);
    }
    var nodes = new TreeMap<String, NodeRolloutState>();
    stack
        .exporter()
        .byNode()
        .forEach(
            (node, pod) ->
                nodes.put(
                    node, NodeRolloutState.of(pod, stack.witnesses(), false, stack.podHealth())));
    List<String> faults =
        nodes.values().stream()
            .filter(node -> node.kind().troubled())
            .map(NodeRolloutState::why)
            .toList();
    if (!faults.isEmpty()) {
      return new ConditionUpdate(
          CONDITION,
          false,
          "NotServing",
          "It serves nothing for some GPUs: " + Text.some(faults) + ".");
    }
    String problem = stack.witnesses().problem();
    if (problem != null) {
      return ConditionUpdate.unknown(CONDITION, "NotKnown", problem);
    }
    List<String> bare =
        stack.witnesses().byNode().entrySet().stream()
            .filter(
                node -> !nodes.containsKey(node.getKey()) && node.getValue().missesItsExporter())
            .map(Map.Entry::getKey)
            .sorted()
            .toList();
    if (!bare.isEmpty()) {
      // While the DaemonSet still wants more pods, one may be on its way.
      boolean lasting = nodes.size() >= stack.exporter().desired();
      return new ConditionUpdate(
          CONDITION,
          lasting ? false : null,
          lasting ? "NotServing" : "NotVerified",
          "The exporter has no pod on " + Text.some(bare) + ".");
    }
    List<String> unverified = new ArrayList<>();
    nodes.forEach(
        (node, standing) -> {
          ExporterScrape scrape = stack.witnesses().on(node).scrape();
          if (standing.kind() != NodeRolloutState.Kind.SERVING) {
            unverified.add(
                node
                    + " ("
                    + (scrape == null ? "no agent has scraped it" : scrape.message())
                    + ")");
          }
        });
    if (!unverified.isEmpty()) {
      return new ConditionUpdate(
          CONDITION, null, "NotVerified", "Not verified on " + Text.some(unverified) + ".");
    }
    return nodes.isEmpty() || nodes.size() < stack.exporter().desired()
        ? new ConditionUpdate(
            CONDITION,
            null,
            "NotVerified",
            "The exporter has a pod on "
                + nodes.size()
                + " of "
                + stack.exporter().desired()
                + " nodes.")
        : new ConditionUpdate(
            CONDITION,
            true,
            "Serving",
            "Each node's agent gets series for its GPUs from the exporter.");
  }
}
