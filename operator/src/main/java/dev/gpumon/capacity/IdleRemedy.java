package dev.gpumon.capacity;

import dev.gpumon.base.Text;
import dev.gpumon.base.terminal.Cells;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Idle pods on one node, without which a waiting pod would fit there. We only name them. Pure. */
public record IdleRemedy(String node, List<ClusterRoom.IdleHolder> holders, long gpus) {
  private static final String OTHERS = "pods of other namespaces";

  /** Finds the node on which the fewest pods would have to go. */
  static Optional<IdleRemedy> find(NodeTrial trial) {
    IdleRemedy best = null;
    for (int node : trial.room.offering(trial.gpuResource)) {
      List<ClusterRoom.IdleHolder> idle = trial.room.idleHolders(node);
      if (!idle.isEmpty() && trial.mayGoTo(node) && trial.fitsWithout(node, idle)) {
        IdleRemedy here = fewestOn(trial, node, idle);
        best = best == null || here.holders.size() < best.holders.size() ? here : best;
        if (best.holders.size() == 1) {
          break;
        }
      }
    }
    return Optional.ofNullable(best);
  }

  /** Spares as many as it can, first those that have been idle for the shortest time. */
  private static IdleRemedy fewestOn(NodeTrial trial, int node, List<ClusterRoom.IdleHolder> idle) {
    List<ClusterRoom.IdleHolder> going = new ArrayList<>(idle);
    for (ClusterRoom.IdleHolder holder :
        idle.stream()
            .sorted(Comparator.comparing(ClusterRoom.IdleHolder::since).reversed())
            .toList()) {
      going.remove(holder);
      if (!trial.fitsWithout(node, going)) {
        going.add(holder);
      }
    }
    return new IdleRemedy(
        trial.room.nodes.get(node).name(),
        going,
        going.stream().mapToLong(holder -> holder.pod().request().amount(trial.gpuResource)).sum());
  }

  String describe(WaitingPods waiting, Audience audience, Instant now) {
    String own = waiting.identity().namespace();
    List<String> who =
        holders.stream()
            .map(ClusterRoom.IdleHolder::pod)
            .map(
                pod ->
                    audience == Audience.ADMINISTRATOR || pod.namespace().equals(own)
                        ? pod.namespace() + "/" + pod.workload()
                        : OTHERS)
            .distinct()
            .sorted()
            .toList();
    // A tenant's text is stored, and must not change with every minute.
    String time =
        audience == Audience.TENANT
            ? ""
            : " for "
                + Cells.age(
                    Collections.max(holders.stream().map(ClusterRoom.IdleHolder::since).toList()),
                    now);
    return "%s would fit on %s if %s released %s, which %s been idle%s.%s"
        .formatted(
            waiting.count() == 1 ? "It" : "One of its pods",
            audience == Audience.TENANT ? "one node" : node,
            Text.and(who),
            Cells.count(gpus, "GPU"),
            gpus == 1 ? "has" : "have",
            time,
            who.contains(OTHERS)
                ? " If you have other namespaces, look there with gpumon top --idle 5m. Else ask"
                    + " your administrator."
                : "");
  }
}
