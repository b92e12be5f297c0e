package dev.gpumon.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.Kube;

/**
 * A report of a fully seen node with one GPU and nothing on it, but for the fields that are set.
 */
public final class ReportBuilder {
  private final ObjectNode fields =
      (ObjectNode)
          Scene.yaml(
              "{agentPod: '', coverage: Full, blindSpots: [], gpuCount: 1, gpus: [],"
                  + " illegalProcessCount: 0, illegalProcesses: [], endedProcesses: []}");

  /** A name that the report does not have fails the build. */
  public ReportBuilder set(String field, Object value) {
    fields.set(field, Kube.SERIALIZATION.convertValue(value, JsonNode.class));
    return this;
  }

  public NodeStatus build() {
    return Documents.bind("the report", fields, NodeStatus.class);
  }
}
