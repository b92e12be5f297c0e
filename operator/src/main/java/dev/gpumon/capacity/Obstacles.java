package dev.gpumon.capacity;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.base.terminal.Cells;
import dev.gpumon.observability.query.Selector;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Puts into words why a pod cannot use the GPUs that are free. Pure. */
record Obstacles(NodeTrial trial, Audience audience) {
  private static final int MAX_LINES = 8;

  long freeGpus() {
    return trial.blocked.stream().mapToLong(group -> group.gpus).sum();
  }

  /**
   * The one reason to give. Nodes that the pod does not ask for count only if those that it does
   * ask for have too few GPUs free. Otherwise a node that has enough says the most.
   */
  WaitReason mainReason() {
    long needed = trial.pods.request().amount(trial.gpuResource);
    List<NodeTrial.Blocked> wanted =
        trial.blocked.stream().filter(group -> !isUnwanted(group)).toList();
    List<NodeTrial.Blocked> groups =
        wanted.stream().mapToLong(group -> group.gpus).sum() >= needed
            ? wanted
            : trial.blocked.stream().filter(group -> group.hasEnough).toList();
    return groups.stream()
        .max(
            Comparator.comparing(
                    (NodeTrial.Blocked group) -> group.hasEnough || group.gpus >= needed)
                .thenComparingLong(group -> group.gpus))
        .map(group -> group.reason)
        .orElse(WaitReason.Full);
  }

  private static boolean isUnwanted(NodeTrial.Blocked group) {
    return group.reason == WaitReason.WrongModel || group.reason == WaitReason.Selector;
  }

  /** The largest come first. */
  List<GpuWait.Obstacle> lines() {
    List<NodeTrial.Blocked> sorted =
        trial.blocked.stream()
            .sorted(Comparator.comparingLong((NodeTrial.Blocked group) -> -group.gpus))
            .toList();
    List<GpuWait.Obstacle> lines = new ArrayList<>();
    sorted.stream()
        .limit(MAX_LINES)
        .forEach(group -> lines.add(new GpuWait.Obstacle(group.gpus, where(group))));
    if (sorted.size() > MAX_LINES) {
      lines.add(
          new GpuWait.Obstacle(
              sorted.stream().skip(MAX_LINES).mapToLong(group -> group.gpus).sum(),
              "elsewhere, for other reasons"));
    }
    return lines;
  }

  private String where(NodeTrial.Blocked group) {
    boolean one = group.nodes == 1;
    String name = trial.room.nodes.get(group.firstNode).name();
    String nodes = Cells.count(group.nodes, "node") + " that ";
    if (audience == Audience.ADMINISTRATOR) {
      nodes = one ? name + ", which " : group.nodes + " nodes, such as " + name + ", that ";
    }
    return "on " + nodes + what(group, one ? "has" : "have", one ? "is" : "are");
  }

  private String what(NodeTrial.Blocked group, String has, String is) {
    return switch (group.reason) {
      case Cordoned ->
          is
              + " cordoned"
              + trial
                  .room
                  .fault(group.firstNode)
                  .filter(any -> group.nodes == 1)
                  .map(fault -> ": " + fault)
                  .orElse("");
      // A taint often names the team that a node is kept for.
      case Tainted ->
          has
              + (audience == Audience.TENANT
                      && !group.detail.matches("(node\\.kubernetes\\.io|nvidia\\.com|amd\\.com)/.*")
                  ? " a taint"
                  : " the taint " + group.detail)
              + ", which it does not tolerate";
      case WrongModel -> has + " another model";
      case Selector -> is + " ruled out by its selector on " + group.detail;
      case Stranded ->
          has
              + (group.nodes == 1
                  ? " only "
                      + PodRequest.words(group.detail, trial.free(group.firstNode, group.detail))
                  : " less than "
                      + PodRequest.words(group.detail, trial.pods.request().amount(group.detail)))
              + " free";
      default -> has + " fewer than " + trial.pods.request().amount(trial.gpuResource) + " free";
    };
  }
}
