package dev.gpumon.forwarding.forwarder;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gpumon.base.input.Documents;
import io.fabric8.kubernetes.api.model.Node;
import java.util.Map;
import java.util.TreeMap;

/**
 * The labels host and vm_id, by which a cloud's monitoring knows a node. The forwarder adds them to
 * every series.
 */
public record NodeLabels(Map<String, String> labels) {

  public static NodeLabels of(Node node) {
    Map<String, String> labels = new TreeMap<>(Map.of("host", node.getMetadata().getName()));
    // The last part of a provider's id is the machine's id, as in aws:///zone/i-0abc.
    String machine =
        requireNonNullElse(node.getSpec().getProviderID(), "")
            .replaceFirst(".*/", "")
            .replaceAll("[^A-Za-z0-9_.:-]", "_");
    if (!machine.isEmpty()) {
      labels.put("vm_id", machine);
    }
    return new NodeLabels(labels);
  }

  /** The labels as a JSON file of relabeling rules for vmagent. */
  public String asRelabelingRules() {
    ArrayNode rules = Documents.JSON.createArrayNode();
    labels.forEach(
        (name, value) -> rules.addObject().put("target_label", name).put("replacement", value));
    return rules.toString();
  }
}
