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
 * What is to change on the fleet's Nodes. It is made for all at once, since the cap is the fleet's,
 * and a fault must not wait behind thousands of nodes that are well. Pure.
 *
 * @param changes the most urgent first
 * @param cordoned how many nodes have a cordon of ours
 * @param outdated the nodes whose reports have no place for faults
 */
public record NodePlan(
    NodeActions mode,
    int cap,
    int cordoned,
    List<NodeChange> changes,
    boolean suspended,
    List<String> outdated) {
  public static final String CONDITION = "NodeActionsApplied";

  public static NodePlan of(
      NodeActions mode,
      int cap,
      List<NodeFacts> nodes,
      Function<NodeFacts, NodeGpuHealth> words,
      boolean suspended) {
    return new NodePlan(
        mode,
        cap,
        (int) nodes.stream().filter(node -> node.marks().cordon() == Cordon.OURS).count(),
        nodes.stream()
            .map(node -> new NodeChange(node, words.apply(node), mode))
            .filter(change -> !change.wish().equals(change.node().marks()))
            .sorted(
                Comparator.comparing(
                        (NodeChange change) ->
                            change.word().faults().isEmpty()
                                && change.wish().sameCordon(change.node().marks()))
                    .thenComparing(
                        change ->
                            change.word().faults().stream()
                                .map(GpuFault::firstSeen)
                                .min(Comparator.naturalOrder())
                                .orElse(""))
                    .thenComparing(change -> change.node().name()))
            .toList(),
        suspended,
        List.of());
  }

  public NodePlan withOutdated(List<String> nodes) {
    return new NodePlan(mode, cap, cordoned, changes, suspended, nodes);
  }

  /** The nodes to cordon while so many are cordoned already, oldest fault first. */
  public Set<String> toCordon(int already) {
    return waiting().limit(Math.max(0, cap - already)).collect(toSet());
  }

  public List<String> heldBack() {
    return waiting().skip(Math.max(0, cap - cordoned)).toList();
  }

  public List<ConditionUpdate> findings() {
    List<String> leftovers =
        changes.stream()
            .filter(
                change ->
                    mode != NodeActions.Cordon && !change.next(mode, true).equals(change.wish()))
            .map(change -> change.node().name())
            .toList();
    if (!leftovers.isEmpty()) {
      return List.of(
          new ConditionUpdate(
              CONDITION,
              false,
              "LeftBehind",
              "Under nodeActions: "
                  + mode
                  + " the operator has no right to remove its earlier cordon or condition from "
                  + Text.some(leftovers)
                  + ". Run: gpumon release-nodes"
                  + (mode == NodeActions.Condition ? " --keep-condition" : "")));
    }
    if (mode == NodeActions.Disabled) {
      return List.of();
    }
    if (suspended) {
      return List.of(
          new ConditionUpdate(
              CONDITION, null, "Suspended", "spec.suspend is set: no Node is changed."));
    }
    List<String> held = heldBack();
    if (held.isEmpty() && !outdated.isEmpty()) {
      return List.of(
          new ConditionUpdate(
              CONDITION,
              null,
              "ReportsTooOld",
              "The reports of "
                  + Text.some(outdated)
                  + " say nothing of faults. If their agents are up to date, apply the new CRDs."));
    }
    return List.of(
        !held.isEmpty()
            ? new ConditionUpdate(
                CONDITION,
                false,
                "CordonCapReached",
                "spec.health.maxCordoned allows "
                    + cap
                    + ", so these nodes have a broken GPU and still take new work: "
                    + Text.some(held)
                    + ".")
            : new ConditionUpdate(
                CONDITION,
                true,
                mode.name(),
                "GPU nodes get the condition "
                    + NodeMarks.CONDITION
                    + "."
                    + (mode == NodeActions.Cordon
                        ? " Cordoned by us: " + cordoned + " of at most " + cap + "."
                        : "")));
  }

  private Stream<String> waiting() {
    return changes.stream().filter(NodeChange::cordons).map(change -> change.node().name());
  }
}
