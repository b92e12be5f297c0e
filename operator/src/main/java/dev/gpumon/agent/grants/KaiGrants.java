package dev.gpumon.agent.grants;

import dev.gpumon.agent.pods.NodePod;
import dev.gpumon.agent.pods.NodePod.Member;
import dev.gpumon.verdict.Grant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * KAI's and Run:ai's fractions. The pod has no limit, only annotations that any user can write, so
 * it counts only beside the reservation pod that holds the GPU for its group.
 */
final class KaiGrants {
  private static final Set<String> RESERVATION_NAMESPACES =
      Set.of("kai-resource-reservation", "runai-reservation");
  private static final String GROUP = "runai-gpu-group";

  private final Inventory inventory;
  private final Map<String, Grant> reserved = new HashMap<>();

  KaiGrants(Inventory inventory, List<NodePod> pods, BiFunction<NodePod, Member, Grant> direct) {
    this.inventory = inventory;
    for (NodePod pod : pods) {
      if (isReservation(pod) && !pod.finished()) {
        Grant grant =
            pod.containers().stream()
                .map(container -> direct.apply(pod, container))
                .reduce(new Grant.None(), Grant::plus);
        groups(pod).forEach(group -> reserved.merge(group, grant, Grant::plus));
      }
    }
  }

  static boolean isReservation(NodePod pod) {
    return RESERVATION_NAMESPACES.contains(pod.namespace());
  }

  Grant of(NodePod pod, Member container) {
    double fraction = number(pod, "gpu-fraction");
    double mebibytes = number(pod, "gpu-memory");
    String first =
        pod.containers(NodePod.Role.ORDINARY).stream().map(Member::name).findFirst().orElse("");
    if ((fraction <= 0 && mebibytes <= 0)
        || !container
            .name()
            .equals(pod.annotations().getOrDefault("gpu-fraction-container-name", first))) {
      return new Grant.None();
    }
    List<Grant> reservations =
        groups(pod).map(group -> reserved.getOrDefault(group, new Grant.None())).toList();
    Grant all = reservations.stream().reduce(new Grant.None(), Grant::plus);
    if (!(all instanceof Grant.Held held)) {
      return all;
    }
    return new Grant.Held(
        held.shares().stream()
            .map(
                share ->
                    inventory.memory(
                        share.device(),
                        (long)
                            (fraction > 0
                                ? fraction * inventory.memoryOf(share.device())
                                : mebibytes * (1 << 20)),
                        null))
            .toList(),
        held.complete() && reservations.stream().allMatch(Grant.Held.class::isInstance));
  }

  /** A pod with fractions of several GPUs has one label for each. */
  private static Stream<String> groups(NodePod pod) {
    return pod.labels().entrySet().stream()
        .filter(label -> label.getKey().equals(GROUP) || label.getKey().startsWith(GROUP + "/"))
        .map(Map.Entry::getValue)
        .sorted();
  }

  private static double number(NodePod pod, String annotation) {
    try {
      double value = Double.parseDouble(pod.annotations().getOrDefault(annotation, "0"));
      return Double.isFinite(value) ? value : 0;
    } catch (NumberFormatException e) {
      return 0;
    }
  }
}
