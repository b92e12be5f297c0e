package dev.gpumon.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;

/**
 * Builds the report of a node for a test. By default the node is fully seen, and has one GPU with
 * nothing on it.
 */
public final class ReportBuilder {
  private final ObjectNode fields =
      (ObjectNode)
          Scene.yaml(
              "{agentPod: '', coverage: Full, blindSpots: [], gpuCount: 1, gpus: [],"
                  + " illegalProcessCount: 0, illegalProcesses: [], endedProcesses: []}");

  /** Sets a field by its name in JSON. An unknown name makes {@link #build} fail. */
  public ReportBuilder set(String field, Object value) {
    fields.set(field, Kube.SERIALIZATION.convertValue(value, JsonNode.class));
    return this;
  }

  public NodeStatus build() {
    return Documents.bind("the report", fields, NodeStatus.class);
  }
}
