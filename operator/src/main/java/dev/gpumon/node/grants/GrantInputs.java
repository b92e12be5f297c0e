package dev.gpumon.node.grants;

import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.pods.NodePod;
import java.util.List;

/**
 * Everything that Kubernetes says about who may use which GPU of the node. {@link Grants} works
 * from this alone.
 */
public record GrantInputs(List<NodePod> pods, Assignments kubelet, Claims claims) {
  public static final GrantInputs NONE =
      new GrantInputs(List.of(), Assignments.UNKNOWN, Claims.UNKNOWN);
}
