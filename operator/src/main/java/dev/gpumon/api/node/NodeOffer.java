package dev.gpumon.api.node;

import dev.gpumon.base.kube.Quantities;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What a Node offers to the scheduler. Amounts are in its units: see {@link Quantities#scheduled}.
 *
 * @param unhealthy by how much each device's capacity is above what is allocatable
 * @param taints those that keep new pods off
 */
public record NodeOffer(
    Map<String, Long> allocatable, Map<String, Long> unhealthy, List<Taint> taints) {
  public static final NodeOffer NONE = new NodeOffer(Map.of(), Map.of(), List.of());

  /** It has no time, so that a bad one cannot make the Node unreadable. */
  public record Taint(String key, String value, String effect) {
    /** Whether Kubernetes itself sets it, on a node that is cordoned, down or under pressure. */
    public boolean marksTrouble() {
      return key.startsWith("node.kubernetes.io/");
    }
  }

  static NodeOffer of(NodeJson node) {
    Map<String, Long> allocatable = new HashMap<>();
    Map<String, Long> unhealthy = new HashMap<>();
    node.status()
        .allocatable()
        .forEach(
            (resource, text) ->
                allocatable.put(resource.intern(), Quantities.scheduled(resource, text)));
    node.status()
        .capacity()
        .forEach(
            (resource, text) -> {
              long missing =
                  Quantities.scheduled(resource, text) - allocatable.getOrDefault(resource, 0L);
              if (resource.contains("/") && missing > 0) {
                unhealthy.put(resource.intern(), missing);
              }
            });
    allocatable.values().removeIf(amount -> amount == 0);
    return new NodeOffer(
        Map.copyOf(allocatable),
        Map.copyOf(unhealthy),
        node.spec().taints().stream()
            .filter(taint -> !taint.effect().equals("PreferNoSchedule"))
            .toList());
  }

  public long allocatable(String resource) {
    return allocatable.getOrDefault(resource, 0L);
  }

  /** What would be allocatable if every device were healthy. */
  public long installed(String resource) {
    return allocatable(resource) + unhealthy.getOrDefault(resource, 0L);
  }
}
