package dev.gpumon.node.grants;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.GpuResources.Scheme;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.pods.NodePod.Container;
import dev.gpumon.node.pods.NodePod.Role;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Grant.Share;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out the grants of HAMi and Volcano. Their scheduler picks the card and writes it in an
 * annotation, and the kubelet's ids only count slots. An annotation without a limit grants nothing,
 * because any user can write one.
 */
record VgpuGrants(Inventory inventory, Assignments kubelet) {
  private static final String HAMI = "hami.io/vgpu-devices-allocated";
  private static final String VOLCANO = "volcano.sh/vgpu-ids-new";
  private static final String VOLCANO_INDEXES = "volcano.sh/gpu-index";

  /**
   * One device in an annotation: UUID, type, memory and percent of compute. With MIG, a template in
   * brackets follows the UUID.
   */
  private static final Pattern ENTRY =
      Pattern.compile("([^,\\[]+)(?:\\[.*)?,[^,]*,([0-9]{1,9}),([0-9]{1,3})(?:,.*)?");

  /**
   * Empty where neither scheduler placed the container. Their ids never name a real device. So if
   * the kubelet's ids do ({@code kubeletNamesDevices}), the annotation was copied or forged.
   */
  Optional<Grant> of(NodePod pod, Container container, boolean kubeletNamesDevices) {
    Map<String, Double> limits = container.limits();
    if (limits.containsKey(GpuResources.VOLCANO_OLD_MEMORY)
        || limits.containsKey(GpuResources.VOLCANO_OLD_NUMBER)) {
      return Optional.of(
          byIndexes(
              pod.annotations().getOrDefault(VOLCANO_INDEXES, ""),
              limits.get(GpuResources.VOLCANO_OLD_MEMORY)));
    }
    if (asks(container, Scheme.VOLCANO::has)) {
      return Optional.of(
          slot(pod, container, VOLCANO, Scheme.VOLCANO::has)
              .map(slot -> held(slot, true, this::volcanoUnit))
              .orElse(Grant.Held.UNVERIFIED));
    }
    boolean ownResource = asks(container, Scheme.HAMI::has);
    if (!ownResource
        && (!pod.annotations().containsKey(HAMI)
            || kubeletNamesDevices
            || !limits.containsKey(GpuResources.NVIDIA))) {
      return Optional.empty();
    }
    // Until the kubelet lists the container, only the annotation says that HAMi placed it.
    boolean certain =
        ownResource || !kubelet.to(pod.namespace(), pod.name(), container.name()).ids().isEmpty();
    return Optional.of(
        slot(
                pod,
                container,
                HAMI,
                name -> Scheme.HAMI.has(name) || name.equals(GpuResources.NVIDIA))
            .map(slot -> held(slot, certain, card -> 1L))
            .orElse(Grant.Held.UNVERIFIED));
  }

  private static boolean asks(Container container, Predicate<String> resources) {
    return container.limits().keySet().stream().anyMatch(resources);
  }

  /**
   * Releases differ in which containers get a slot. In all of them, the slots that name a device
   * are in the order of the containers that ask, and init containers come first if they count at
   * all.
   */
  private static Optional<List<String>> slot(
      NodePod pod, Container container, String annotation, Predicate<String> resources) {
    List<List<String>> slots =
        Arrays.stream(pod.annotations().getOrDefault(annotation, "").split(";", -1))
            .map(
                slot ->
                    Arrays.stream(slot.split(":", -1))
                        .filter(entry -> !entry.isEmpty() && !entry.startsWith(","))
                        .toList())
            .filter(entries -> !entries.isEmpty())
            .toList();
    List<Container> all =
        pod.containers().stream()
            .filter(each -> each.role() != Role.EPHEMERAL && asks(each, resources))
            .toList();
    return Stream.of(all.stream().filter(each -> each.role() == Role.ORDINARY).toList(), all)
        .filter(requesters -> requesters.size() == slots.size())
        .findFirst()
        .filter(requesters -> requesters.contains(container))
        .map(requesters -> slots.get(requesters.indexOf(container)));
  }

  private Grant held(
      List<String> entries, boolean certain, ToLongFunction<Device> mebibytesInUnit) {
    List<Share> shares = new ArrayList<>();
    for (String text : entries) {
      Matcher entry = ENTRY.matcher(text);
      if (entry.matches()) {
        int cores = Integer.parseInt(entry.group(3));
        inventory
            .find(entry.group(1))
            .ifPresent(
                device ->
                    shares.add(
                        inventory.memory(
                            device,
                            (Long.parseLong(entry.group(2)) * mebibytesInUnit.applyAsLong(device))
                                << 20,
                            cores > 0 ? cores / 100.0 : null)));
      }
    }
    return new Grant.Held(shares, certain && shares.size() == entries.size());
  }

  /**
   * Volcano counts memory in units of several MiB on large cards, and offers the kubelet one id for
   * each.
   */
  private long volcanoUnit(Device device) {
    int units = kubelet.memoryUnits().getOrDefault(device.uuid(), 0);
    return units == 0
        ? 1
        : Math.max(
            1,
            Math.round((double) (inventory.memoryOf(Device.whole(device.uuid())) >> 20) / units));
  }

  /** Volcano's older scheme, which lists the pod's cards by NVML's index. */
  private Grant byIndexes(String annotation, @Nullable Double memory) {
    List<String> indexes = List.of(annotation.split(",", -1));
    List<Share> shares =
        indexes.stream()
            .map(String::strip)
            .filter(index -> index.matches("[0-9]{1,4}"))
            .flatMap(index -> inventory.byIndex(Integer.parseInt(index)).stream())
            .map(
                device ->
                    memory == null
                        ? inventory.part(device, 1)
                        : inventory.memory(
                            device, (long) (memory * volcanoUnit(device)) << 20, null))
            .toList();
    return new Grant.Held(shares, shares.size() == indexes.size());
  }
}
