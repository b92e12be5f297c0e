package dev.gpumon.node.grants;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.GpuResources;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Grant.Share;
import dev.gpumon.verdict.Mode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Works out the grants that come from resource limits. The ids that the kubelet handed out say
 * which devices they are.
 */
final class DevicePluginGrants {

  /** Renamed GPU resources have these prefixes, and so do NVIDIA's network cards. */
  private static final Pattern VENDOR_RESOURCE = Pattern.compile("(nvidia|amd)\\.com/.+");

  private static final Pattern REPLICA = Pattern.compile("(::|/vgpu)[0-9]+$");

  private final Inventory inventory;
  private final Assignments kubelet;
  private final Set<String> extraResources;
  private final Map<String, Long> replicasOffered;

  DevicePluginGrants(Inventory inventory, Assignments kubelet, Set<String> extraResources) {
    this.inventory = inventory;
    this.kubelet = kubelet;
    this.extraResources = extraResources;
    this.replicasOffered =
        countByDevice(kubelet.offered().stream().filter(REPLICA.asPredicate()).collect(toSet()));
  }

  /** {@code claimedGpu} says whether the container is known to have a GPU through DRA. */
  Grant of(NodePod pod, NodePod.Container container, boolean claimedGpu) {
    Map<String, Set<String>> assigned =
        kubelet.to(pod.namespace(), pod.name(), container.name()).ids();
    Grant grant = new Grant.None();
    for (String resource : new TreeSet<>(container.limits().keySet())) {
      Set<String> ids = assigned.getOrDefault(resource, Set.of());
      if (GpuResources.Scheme.KUBELET.has(resource) || extraResources.contains(resource)) {
        // Where DRA serves the resource there are no ids, and the claim names the device.
        grant =
            grant.plus(
                ids.isEmpty() && claimedGpu && servedByDra(container)
                    ? new Grant.None()
                    : held(ids));
      } else if (VENDOR_RESOURCE.matcher(resource).matches()) {
        grant =
            grant.plus(
                ids.isEmpty()
                    ? new Grant.Unavailable(
                        "has a limit of "
                            + resource
                            + ", and the kubelet has not said whether that is a GPU")
                    : gpuOrNothing(ids));
      }
    }
    return grant;
  }

  private static boolean servedByDra(NodePod.Container container) {
    return container.claims().stream().anyMatch(NodePod.ClaimUse::forLimit);
  }

  private Grant gpuOrNothing(Set<String> ids) {
    Grant held = held(ids);
    boolean looksLikeGpu =
        ids.stream().anyMatch(id -> id.startsWith("GPU-") || id.startsWith("MIG-"));
    return held.shares().isEmpty() && !looksLikeGpu ? new Grant.None() : held;
  }

  private Grant held(Set<String> ids) {
    List<Share> shares = new ArrayList<>();
    Map<String, Long> replicasHeld = countByDevice(ids);
    replicasHeld.forEach(
        (id, count) ->
            inventory
                .find(id)
                .map(
                    device ->
                        ids.contains(id)
                            ? inventory.part(device, 1)
                            : replicaShare(device, id, count))
                .ifPresent(shares::add));
    return new Grant.Held(shares, !ids.isEmpty() && shares.size() == replicasHeld.size());
  }

  /** A replica is shared, even when we know of no other replica. */
  private Share replicaShare(Device device, String id, long count) {
    Share part = inventory.part(device, (double) count / replicasOffered.getOrDefault(id, count));
    return new Share(device, Mode.SHARE, part.fraction(), part.memoryBytes(), /* compute= */ null);
  }

  private static Map<String, Long> countByDevice(Set<String> ids) {
    return ids.stream()
        .collect(
            Collectors.groupingBy(
                id -> REPLICA.matcher(id).replaceFirst(""), TreeMap::new, Collectors.counting()));
  }
}
