package dev.gpumon.health.operator;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.settings.NodeActions;

/**
 * One node whose marks may have to change. It holds the reasons and not the write, so that it can
 * be worked out again on the Node as it is at that moment.
 */
public record NodeChange(NodeFacts node, NodeGpuHealth word, NodeActions wanted) {
  public NodeMarks wish() {
    return word.wish(node, wanted);
  }

  public NodeChange on(NodeFacts fresh) {
    return new NodeChange(fresh, word, wanted);
  }

  public boolean cordons() {
    return node.marks().cordon() == Cordon.NONE && wish().cordon() == Cordon.OURS;
  }

  /** As much of the wish as these rights and the cap allow. */
  public NodeMarks next(NodeActions rights, boolean mayCordon) {
    NodeMarks wish = wish();
    NodeMarks cordon =
        rights == NodeActions.Cordon && ((mayCordon && !word.tooSoon()) || !cordons())
            ? wish
            : node.marks();
    return new NodeMarks(
        (rights == NodeActions.Disabled ? node.marks() : wish).health(),
        cordon.cordon(),
        cordon.cordonedFor());
  }
}
