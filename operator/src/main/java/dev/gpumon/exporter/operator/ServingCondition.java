package dev.gpumon.exporter.operator;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.base.Text;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The condition ExporterServing. It is true when every node's agent gets series from its exporter.
 * It exists in every mode, whoever wrote the exporter's CSV.
 */
final class ServingCondition {
  static final String TYPE = "ExporterServing";

  private ServingCondition() {}

  static ConditionUpdate of(ExporterState state) {
    AgentScrapes scrapes = state.scrapes();
    if (scrapes.loading()) {
      return ConditionUpdate.starting(TYPE);
    }
    Map<String, NodeRolloutState> nodes = new TreeMap<>();
    for (ExporterPod pod : state.exporter().byNode().values()) {
      nodes.put(pod.node(), NodeRolloutState.of(pod, state, /* served= */ false));
    }
    List<String> errors =
        nodes.values().stream()
            .filter(node -> node.kind().isBroken())
            .map(NodeRolloutState::error)
            .toList();
    if (!errors.isEmpty()) {
      return notServing("It serves nothing for some GPUs: " + Text.some(errors) + ".");
    }
    if (scrapes.error() != null) {
      return ConditionUpdate.unknown(TYPE, "NotKnown", scrapes.error());
    }
    return withNoBrokenPod(nodes, scrapes, state.exporter().desired());
  }

  private static ConditionUpdate withNoBrokenPod(
      Map<String, NodeRolloutState> nodes, AgentScrapes scrapes, int desiredPods) {
    boolean podsStillToCome = nodes.size() < desiredPods;
    List<String> withoutPod =
        scrapes.nodesLackingExporterPod().stream()
            .filter(node -> !nodes.containsKey(node))
            .toList();
    if (!withoutPod.isEmpty()) {
      String message = "The exporter has no pod on " + Text.some(withoutPod) + ".";
      return podsStillToCome ? notVerified(message) : notServing(message);
    }
    List<String> unverified =
        nodes.entrySet().stream()
            .filter(node -> node.getValue().kind() != NodeRolloutState.Kind.SERVING)
            .map(node -> withLastScrape(node.getKey(), scrapes))
            .toList();
    if (!unverified.isEmpty()) {
      return notVerified("Not verified on " + Text.some(unverified) + ".");
    }
    if (nodes.isEmpty() || podsStillToCome) {
      return notVerified(
          "The exporter has a pod on " + nodes.size() + " of " + desiredPods + " nodes.");
    }
    return new ConditionUpdate(
        TYPE, true, "Serving", "Each node's agent gets series for its GPUs from the exporter.");
  }

  private static String withLastScrape(String node, AgentScrapes scrapes) {
    ExporterScrape scrape = scrapes.on(node).scrape();
    return node + " (" + (scrape == null ? "no agent has scraped it" : scrape.message()) + ")";
  }

  private static ConditionUpdate notServing(String message) {
    return new ConditionUpdate(TYPE, false, "NotServing", message);
  }

  private static ConditionUpdate notVerified(String message) {
    return new ConditionUpdate(TYPE, null, "NotVerified", message);
  }
}
