package dev.gpumon.health.operator;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.settings.NodeActions;

/**
 * One node whose marks may have to change. It holds the reasons for the change and not the write
 * itself, so that {@link NodeWriter} can work it out again on the Node as it is at that moment.
 */
record NodeChange(NodeFacts node, NodeGpuHealth health, NodeActions nodeActions) {
  NodeMarks desiredMarks() {
    return health.desiredMarks(node, nodeActions);
  }

  NodeChange withNode(NodeFacts fresh) {
    return new NodeChange(fresh, health, nodeActions);
  }

  boolean addsCordon() {
    return node.marks().cordon() == Cordon.NONE && desiredMarks().cordon() == Cordon.OURS;
  }

  /** Whether it concerns a fault or a cordon, and not only the condition of a healthy node. */
  boolean isUrgent() {
    return !health.faults().isEmpty() || !desiredMarks().sameCordon(node.marks());
  }

  /**
   * Returns as much of the desired marks as may be written now.
   *
   * @param rights what the writer is allowed to do to a Node
   * @param underCap whether the cap on cordons leaves room for this node
   */
  NodeMarks allowedMarks(NodeActions rights, boolean underCap) {
    NodeMarks desired = desiredMarks();
    boolean cordonMustWait = addsCordon() && (!underCap || health.tooSoon());
    NodeMarks cordon = rights == NodeActions.Cordon && !cordonMustWait ? desired : node.marks();
    NodeMarks condition = rights == NodeActions.Disabled ? node.marks() : desired;
    return new NodeMarks(
        condition.health(), cordon.cordon(), cordon.cordonedFor(), condition.degraded());
  }

  boolean needsWrite(NodeActions rights, boolean underCap) {
    return !allowedMarks(rights, underCap).equals(node.marks());
  }
}
