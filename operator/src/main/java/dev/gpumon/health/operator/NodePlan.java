package dev.gpumon.health.operator;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.node.NodeFacts;
import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.base.Text;
import dev.gpumon.reconcile.ConditionUpdate;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What is to change on the fleet's Nodes. It is made for all nodes at once, since the cap on
 * cordons is the fleet's, and a fault must not wait behind thousands of healthy nodes. Pure.
 *
 * @param cap how many nodes may have a cordon of ours
 * @param cordoned how many nodes have one
 * @param changes the most urgent first
 */
record NodePlan(NodeActions nodeActions, int cap, int cordoned, List<NodeChange> changes) {
  static final String CONDITION = "NodeActionsApplied";

  private static final Comparator<NodeChange> MOST_URGENT_FIRST =
      Comparator.comparing((NodeChange change) -> !change.isUrgent())
          .thenComparing(change -> change.addsCordon() && change.health().faults().isEmpty())
          .thenComparing(NodePlan::oldestFault)
          .thenComparing(change -> change.node().name());

  static NodePlan of(
      NodeActions nodeActions,
      int cap,
      List<NodeFacts> nodes,
      Function<NodeFacts, NodeGpuHealth> health) {
    List<NodeChange> changes =
        nodes.stream()
            .map(node -> new NodeChange(node, health.apply(node), nodeActions))
            .filter(change -> !change.desiredMarks().equals(change.node().marks()))
            .sorted(MOST_URGENT_FIRST)
            .toList();
    return new NodePlan(nodeActions, cap, countOurCordons(nodes), changes);
  }

  static int countOurCordons(List<NodeFacts> nodes) {
    return (int) nodes.stream().filter(node -> node.marks().cordon() == Cordon.OURS).count();
  }

  private static String oldestFault(NodeChange change) {
    return change.health().faults().stream()
        .map(GpuFault::firstSeen)
        .min(Comparator.naturalOrder())
        .orElse("");
  }

  /**
   * Returns the nodes to cordon while so many are cordoned already. The oldest faults come first,
   * and bad links last.
   */
  Set<String> toCordon(int already) {
    return awaitingCordon().limit(Math.max(0, cap - already)).collect(toSet());
  }

  /** Returns the broken nodes for which the cap leaves no room. */
  List<String> heldBack() {
    return awaitingCordon().skip(Math.max(0, cap - cordoned)).toList();
  }

  private Stream<String> awaitingCordon() {
    return changes.stream().filter(NodeChange::addsCordon).map(change -> change.node().name());
  }

  /**
   * Returns NodeActionsApplied, or nothing if node actions are off and have left nothing behind.
   *
   * @param oldReports the nodes whose reports have no field for faults
   */
  List<ConditionUpdate> conditions(boolean suspended, List<String> oldReports) {
    List<String> leftBehind = leftBehind();
    if (!leftBehind.isEmpty()) {
      return List.of(leftBehindCondition(leftBehind));
    }
    return nodeActions == NodeActions.Disabled
        ? List.of()
        : List.of(condition(suspended, oldReports));
  }

  /** Returns the nodes with a mark that we set earlier, and now lack the rights to remove. */
  private List<String> leftBehind() {
    if (nodeActions == NodeActions.Cordon) {
      return List.of();
    }
    return changes.stream()
        .filter(change -> !change.allowedMarks(nodeActions, true).equals(change.desiredMarks()))
        .map(change -> change.node().name())
        .toList();
  }

  private ConditionUpdate leftBehindCondition(List<String> nodes) {
    return new ConditionUpdate(
        CONDITION,
        false,
        "LeftBehind",
        "Under nodeActions: "
            + nodeActions
            + " the operator has no right to remove its earlier cordon or condition from "
            + Text.some(nodes)
            + ". Run: gpumon release-nodes"
            + (nodeActions == NodeActions.Condition ? " --keep-condition" : ""));
  }

  private ConditionUpdate condition(boolean suspended, List<String> oldReports) {
    if (suspended) {
      return new ConditionUpdate(
          CONDITION, null, "Suspended", "spec.suspend is set: no Node is changed.");
    }
    List<String> heldBack = heldBack();
    if (!heldBack.isEmpty()) {
      return new ConditionUpdate(
          CONDITION,
          false,
          "CordonCapReached",
          "spec.health.maxCordoned allows "
              + cap
              + ", so these nodes have a broken GPU and still take new work: "
              + Text.some(heldBack)
              + ".");
    }
    if (!oldReports.isEmpty()) {
      return new ConditionUpdate(
          CONDITION,
          null,
          "ReportsTooOld",
          "The reports of "
              + Text.some(oldReports)
              + " say nothing of faults. If their agents are up to date, apply the new CRDs.");
    }
    String cordons =
        nodeActions == NodeActions.Cordon
            ? " Cordoned by us: " + cordoned + " of at most " + cap + "."
            : "";
    return new ConditionUpdate(
        CONDITION,
        true,
        nodeActions.name(),
        "GPU nodes get the condition " + NodeMarks.CONDITION + "." + cordons);
  }
}
