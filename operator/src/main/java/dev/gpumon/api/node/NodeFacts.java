package dev.gpumon.api.node;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toUnmodifiableMap;
import static java.util.stream.Collectors.toUnmodifiableSet;
import static org.apache.commons.lang3.math.NumberUtils.toInt;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.nodereport.NodeStatus;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What the operator and the commands keep in memory of a Node.
 *
 * @param ready whether its condition Ready is True, which it can be while it is cordoned
 * @param offersGpus whether a device plugin gives it GPUs to schedule, whatever its labels say
 * @param resources the extended resources that it has some of
 * @param gpus how many cards its labels or capacity claim; 0 where they do not say
 */
public record NodeFacts(
    String name,
    Map<String, String> labels,
    boolean ready,
    boolean offersGpus,
    Set<String> resources,
    Instant created,
    NodeMarks marks,
    String uid,
    int gpus,
    NodeOffer offer) {

  /** The label that names the GPU's model, with dashes for its spaces. */
  public static final String PRODUCT = "nvidia.com/gpu.product";

  private static final int MAX_MIG_INSTANCES = 7;

  public static NodeFacts of(NodeJson node) {
    Set<String> resources = extendedResources(node.status().capacity());
    return new NodeFacts(
        node.metadata().name(),
        interned(node.metadata().labels()),
        node.condition("Ready").filter(ready -> ready.status().equals("True")).isPresent(),
        resources.stream().anyMatch(resource -> GpuResources.grants(resource, Set.of())),
        resources,
        requireNonNullElse(node.metadata().creationTimestamp(), Instant.EPOCH),
        NodeMarks.of(node),
        node.metadata().uid(),
        cardCount(node.metadata().labels(), node.status().capacity()),
        NodeOffer.of(node));
  }

  public boolean cordoned() {
    return marks.cordon() != NodeMarks.Cordon.NONE;
  }

  private static Set<String> extendedResources(Map<String, String> capacity) {
    return capacity.entrySet().stream()
        .filter(resource -> resource.getKey().contains("/") && !resource.getValue().equals("0"))
        .map(resource -> resource.getKey().intern())
        .collect(toUnmodifiableSet());
  }

  /** A GPU node has a hundred labels, and most are the same on every node. They share memory. */
  private static Map<String, String> interned(Map<String, String> labels) {
    return labels.entrySet().stream()
        .collect(
            toUnmodifiableMap(
                label -> label.getKey().intern(), label -> label.getValue().intern()));
  }

  /**
   * The capacity also counts replicas, so NVIDIA's label comes first. Under MIG, both count
   * instances and not cards.
   */
  private static int cardCount(Map<String, String> labels, Map<String, String> capacity) {
    int offered = toInt(capacity.get(GpuResources.NVIDIA)) + toInt(capacity.get(GpuResources.AMD));
    int count = toInt(labels.get("nvidia.com/gpu.count"), offered);
    if (labels.getOrDefault(PRODUCT, "").contains("-MIG-")) {
      count = (count + MAX_MIG_INSTANCES - 1) / MAX_MIG_INSTANCES;
    }
    return Math.max(0, Math.min(NodeStatus.MAX_GPUS, count));
  }

  /**
   * Returns the label by which NVIDIA's managers ask every client of the driver to leave, if one is
   * set.
   */
  public static Optional<String> pause(Map<String, String> labels) {
    // The MIG manager leaves some of its labels behind when it fails.
    boolean changingMig =
        Set.of("pending", "rebooting")
            .contains(labels.getOrDefault("nvidia.com/mig.config.state", ""));
    return labels.entrySet().stream()
        .filter(
            label ->
                label.getKey().startsWith("nvidia.com/gpu.deploy.")
                    && label.getValue().contains("paused"))
        .filter(label -> changingMig || !label.getValue().contains("paused-for-mig-change"))
        .map(Object::toString)
        .sorted()
        .findFirst();
  }
}
