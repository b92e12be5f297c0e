package dev.gpumon.node.grants;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.gpumon.api.GpuResources;
import dev.gpumon.base.input.Documents;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.pods.NodePod.Container;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Grant.Share;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Works out the grants of Alibaba's GPU sharing, whose scheduler writes the card's number in an
 * annotation.
 */
record AlibabaGrants(Inventory inventory) {

  /** Empty where the container asks for none of Alibaba's resources. */
  Optional<Grant> of(NodePod pod, Container container) {
    Map<String, Double> limits = container.limits();
    if (limits.keySet().stream().noneMatch(GpuResources.Scheme.ALIBABA::has)) {
      return Optional.empty();
    }
    Double compute =
        Optional.ofNullable(limits.get(GpuResources.ALIBABA_COMPUTE))
            .map(percent -> percent / 100)
            .orElse(null);
    Map<String, Double> cards = gibibytesByCard(pod, container);
    List<Share> shares = new ArrayList<>();
    cards.forEach(
        (number, gibibytes) -> {
          if (number.matches("[0-9]{1,4}")) {
            inventory
                .byMinor(Integer.parseInt(number))
                .ifPresent(
                    device ->
                        shares.add(inventory.memory(device, bytes(gibibytes, device), compute)));
          }
        });
    // It is not documented whether the number is an index or a minor number.
    return Optional.of(
        new Grant.Held(
            shares,
            !shares.isEmpty() && shares.size() == cards.size() && inventory.numbersAgree()));
  }

  /**
   * The plugin can be set to count in MiB. An amount that is too large to be GiB is taken as MiB.
   */
  private long bytes(double amount, Device device) {
    return (long)
        (amount * (amount * (1L << 30) > 2.0 * inventory.memoryOf(device) ? 1L << 20 : 1L << 30));
  }

  private static Map<String, Double> gibibytesByCard(NodePod pod, Container container) {
    Map<String, Double> cards = new TreeMap<>();
    try {
      // The keys are the container's position, then the card's number. Any user can write this
      // text.
      Documents.JSON
          .readTree(pod.annotations().getOrDefault("scheduler.framework.gpushare.allocation", "{}"))
          .path(String.valueOf(pod.containers(NodePod.Role.ORDINARY).indexOf(container)))
          .properties()
          .forEach(card -> cards.put(card.getKey(), Math.max(0, card.getValue().asDouble())));
    } catch (JsonProcessingException e) {
      return Map.of();
    }
    String card = pod.annotations().get("ALIYUN_COM_GPU_MEM_IDX");
    return cards.isEmpty() && card != null
        ? Map.of(card, container.limits().getOrDefault(GpuResources.ALIBABA_MEMORY, 0.0))
        : cards;
  }
}
