package dev.gpumon.node.grants;

import dev.gpumon.base.kube.Quantities;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.pods.NodePod.Container;
import dev.gpumon.verdict.Grant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * Works out the fractions of KAI and Run:ai. Such a pod has no limit, only annotations that any
 * user can write. So its fraction counts only if a reservation pod holds the GPU for its group.
 */
final class KaiGrants {
  private static final Set<String> RESERVATION_NAMESPACES =
      Set.of("kai-resource-reservation", "runai-reservation");
  private static final String GROUP = "runai-gpu-group";

  private final Inventory inventory;
  private final Set<String> extraNamespaces;
  private final Map<String, Grant> reserved = new HashMap<>();

  KaiGrants(
      Inventory inventory,
      List<NodePod> pods,
      Set<String> extraNamespaces,
      BiFunction<NodePod, Container, Grant> direct) {
    this.extraNamespaces = extraNamespaces;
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

  boolean isReservation(NodePod pod) {
    return RESERVATION_NAMESPACES.contains(pod.namespace())
        || extraNamespaces.contains(pod.namespace());
  }

  Grant of(NodePod pod, Container container) {
    String first =
        pod.containers(NodePod.Role.ORDINARY).stream().map(Container::name).findFirst().orElse("");
    boolean getsPodsFraction =
        container
            .name()
            .equals(pod.annotations().getOrDefault("gpu-fraction-container-name", first));
    double own = ownMemory(pod, container);
    double fraction = own == 0 && getsPodsFraction ? number(pod, "gpu-fraction") : 0;
    double bytes = own == 0 && getsPodsFraction ? number(pod, "gpu-memory") * (1 << 20) : own;
    if (fraction <= 0 && bytes <= 0) {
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
                            (fraction > 0 ? fraction * inventory.memoryOf(share.device()) : bytes),
                        null))
            .toList(),
        held.complete() && reservations.stream().allMatch(Grant.Held.class::isInstance));
  }

  /** What the container's own annotations ask for, in bytes. A limit alone is the request too. */
  private static double ownMemory(NodePod pod, Container container) {
    return Stream.of("request", "limit")
        .flatMap(
            kind ->
                Stream.ofNullable(
                    pod.annotations()
                        .get("nvidia.com/container." + container.name() + ".gpu-memory." + kind)))
        .mapToDouble(Quantities::amountOrZero)
        .findFirst()
        .orElse(0);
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
