package dev.gpumon.forwarding.forwarder;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gpumon.base.input.Documents;
import io.fabric8.kubernetes.api.model.Node;
import java.util.Map;
import java.util.TreeMap;

/** The labels that name a node to a cloud's monitoring. */
public record NodeLabels(Map<String, String> labels) {
  /** A provider's id ends in the machine's own, as in aws:///zone/i-0abc. */
  public static NodeLabels of(Node node) {
    Map<String, String> labels = new TreeMap<>(Map.of("host", node.getMetadata().getName()));
    String machine =
        requireNonNullElse(node.getSpec().getProviderID(), "")
            .replaceFirst(".*/", "")
            .replaceAll("[^A-Za-z0-9_.:-]", "_");
    if (!machine.isEmpty()) {
      labels.put("vm_id", machine);
    }
    return new NodeLabels(labels);
  }

  /** As relabeling rules for vmagent. */
  public String asRules() {
    ArrayNode rules = Documents.JSON.createArrayNode();
    labels.forEach(
        (name, value) -> rules.addObject().put("target_label", name).put("replacement", value));
    return rules.toString();
  }
}
