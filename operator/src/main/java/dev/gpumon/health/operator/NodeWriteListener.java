package dev.gpumon.health.operator;

import dev.gpumon.api.node.NodeMarks;
import dev.gpumon.api.node.NodeMarks.Cordon;
import dev.gpumon.api.settings.NodeActions;
import dev.gpumon.reconcile.EventReason;
import dev.gpumon.reconcile.EventRecorder;
import dev.gpumon.reconcile.Events;
import java.time.InstantSource;
import org.jspecify.annotations.Nullable;

/**
 * After each of the operator's writes to a Node, counts it, times a cordon and raises the Event.
 */
public record NodeWriteListener(
    CordonTimers timers, EventRecorder events, Runnable onWrite, InstantSource clock)
    implements NodeWriter.Listener {
  @Override
  public void wrote(String node, NodeMarks before, NodeMarks after) {
    onWrite.run();
    if (before.cordon() == Cordon.NONE && after.cordon() == Cordon.OURS) {
      timers.recordCordon(node, clock.instant());
    }
    if (before.cordon() != after.cordon()) {
      raiseCordonEvent(node, before, after);
    } else if (isFaultCleared(before.health(), after.health())) {
      raise(
          node,
          EventReason.GpuFaultCleared,
          "No GPU of node " + node + " is known to need a repair any more.");
    }
  }

  private static boolean isFaultCleared(
      NodeMarks.@Nullable Health before, NodeMarks.@Nullable Health after) {
    return before != null && before.is(false) && after != null && !after.is(false);
  }

  private void raiseCordonEvent(String node, NodeMarks before, NodeMarks after) {
    switch (after.cordon()) {
      case OURS ->
          raise(
              node,
              EventReason.GpuNodeCordoned,
              cordonMessage(node, !before.cordonedFor().isEmpty()));
      case THEIRS ->
          raise(
              node,
              EventReason.GpuNodeHandedOver,
              "gpumon no longer looks after node "
                  + node
                  + ", which stays cordoned because it is not known to be repaired. After the"
                  + " repair, run: kubectl uncordon "
                  + node);
      case NONE ->
          raise(node, EventReason.GpuNodeUncordoned, "Node " + node + " takes new pods again.");
    }
  }

  private static String cordonMessage(String node, boolean again) {
    String what =
        again
            ? " was uncordoned while a GPU is still broken, and is cordoned again."
            : " takes no new pods until its GPUs are repaired. Its running pods are left alone.";
    return "Node "
        + node
        + what
        + " After a repair, run: gpumon clear "
        + node
        + ". To let it take work as it is, label it "
        + NodeActions.LABEL
        + "=Condition.";
  }

  private void raise(String node, EventReason reason, String message) {
    events.raise(Events.aboutNode(node), reason, message);
  }
}
