package dev.gpumon.node.kubelet;

import dev.gpumon.proto.PodResourcesApi.ListReply;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * The devices that the kubelet gave to containers, from its PodResources API. The kubelet leaves
 * out ephemeral containers and init containers that are not sidecars, and identifies pods only by
 * name.
 *
 * @param known whether the kubelet answered at all
 * @param offered every device id that it can hand out, as far as we know
 * @param memoryUnits for each card, the number of units into which Volcano's plugin divides its
 *     memory
 * @param sampleIds for each resource, one of its ids
 */
public record Assignments(
    boolean known,
    Map<Key, Assigned> byContainer,
    Set<String> offered,
    Map<String, Integer> memoryUnits,
    Map<String, String> sampleIds) {
  public static final Assignments UNKNOWN =
      new Assignments(false, Map.of(), Set.of(), Map.of(), Map.of());

  public record Key(String namespace, String pod, String container) {}

  /** Device plugin ids by resource name, and DRA devices. */
  public record Assigned(Map<String, Set<String>> ids, List<DraDevice> claimed) {
    static Assigned empty() {
      return new Assigned(new HashMap<>(), new ArrayList<>());
    }
  }

  public record DraDevice(String driver, String pool, String name) {}

  public Assigned to(String namespace, String pod, String container) {
    Assigned assigned = byContainer.get(new Key(namespace, pod, container));
    return assigned != null ? assigned : Assigned.empty();
  }

  /** While a pod is replaced by one of the same name, the name holds the devices of both. */
  static Assignments of(ListReply list, KubeletReplies.Offered allocatable) {
    Map<Key, Assigned> byContainer = new HashMap<>();
    Set<String> offered = new HashSet<>(allocatable.ids());
    for (var pod : list.getPodsList()) {
      for (var container : pod.getContainersList()) {
        if (container.getDevicesCount() + container.getClaimsCount() == 0) {
          continue;
        }
        Assigned assigned =
            byContainer.computeIfAbsent(
                new Key(pod.getNamespace(), pod.getName(), container.getName()),
                key -> Assigned.empty());
        for (var devices : container.getDevicesList()) {
          assigned
              .ids()
              .computeIfAbsent(devices.getResource(), resource -> new TreeSet<>())
              .addAll(devices.getIdsList());
          offered.addAll(devices.getIdsList());
        }
        container.getClaimsList().stream()
            .flatMap(claim -> claim.getDevicesList().stream())
            .forEach(
                device ->
                    assigned
                        .claimed()
                        .add(
                            new DraDevice(
                                device.getDriver(), device.getPool(), device.getDevice())));
      }
    }
    return new Assignments(
        true, byContainer, offered, allocatable.memoryUnits(), allocatable.sampleIds());
  }
}
