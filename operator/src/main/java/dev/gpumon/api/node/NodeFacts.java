package dev.gpumon.api.node;

import static java.util.stream.Collectors.toUnmodifiableSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.GpuResources;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.kube.Kube;
import io.fabric8.kubernetes.api.model.Node;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What we keep of a Node. A cordoned one can be ready.
 *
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
    int gpus) {

  /** The model, with dashes for its spaces. */
  public static final String PRODUCT = "nvidia.com/gpu.product";

  public static NodeFacts of(Node node) {
    return of(Kube.SERIALIZATION.convertValue(node, JsonNode.class));
  }

  /**
   * A GPU node has a hundred labels, most of them the same as its neighbours', so their texts are
   * shared.
   */
  public static NodeFacts of(JsonNode node) {
    Set<String> resources =
        node.at("/status/capacity")
            .propertyStream()
            .filter(
                resource ->
                    resource.getKey().contains("/") && !resource.getValue().asText().equals("0"))
            .map(resource -> resource.getKey().intern())
            .collect(toUnmodifiableSet());
    return new NodeFacts(
        node.at("/metadata/name").asText(),
        node.at("/metadata/labels")
            .propertyStream()
            .collect(
                Collectors.toUnmodifiableMap(
                    label -> label.getKey().intern(), label -> label.getValue().asText().intern())),
        Kube.condition(node, "Ready").path("status").asText().equals("True"),
        resources.stream().anyMatch(resource -> GpuResources.grants(resource, Set.of())),
        resources,
        Kube.time(node.at("/metadata/creationTimestamp")).orElse(Instant.EPOCH),
        NodeMarks.of(node),
        node.at("/metadata/uid").asText(),
        cards(node));
  }

  /**
   * Capacity counts replicas too, so NVIDIA's label comes first. Under MIG both count instances, of
   * which a card has up to seven.
   */
  private static int cards(JsonNode node) {
    JsonNode labels = node.at("/metadata/labels");
    JsonNode capacity = node.at("/status/capacity");
    int count =
        labels
            .path("nvidia.com/gpu.count")
            .asInt(
                capacity.path(GpuResources.NVIDIA).asInt()
                    + capacity.path(GpuResources.AMD).asInt());
    return Math.max(
        0,
        Math.min(
            NodeStatus.MAX_GPUS,
            labels.path(PRODUCT).asText().contains("-MIG-") ? (count + 6) / 7 : count));
  }

  /**
   * The label by which NVIDIA's managers ask every client of the driver to leave, if one is set.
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
