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
import java.util.HashMap;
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

  /** The replicas of AWS's plugin. HAMi's and Volcano's ids look alike, but only count slots. */
  private static final Pattern DASHED_REPLICA =
      Pattern.compile("^(GPU-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})-([0-9]+)$");

  private final Inventory inventory;
  private final Assignments kubelet;
  private final Set<String> extraResources;
  private final Map<String, Long> replicasOffered;

  DevicePluginGrants(Inventory inventory, Assignments kubelet, Set<String> extraResources) {
    this.inventory = inventory;
    this.kubelet = kubelet;
    this.extraResources = extraResources;
    this.replicasOffered =
        countByDevice(
            asReplicas(kubelet.offered()).stream().filter(REPLICA.asPredicate()).collect(toSet()));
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
                    : held(pod, resource, ids));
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

  /**
   * How many cards the scheduler keeps for a pod whose init containers ask for more than the
   * containers that run together. The kubelet names only the latter's devices. Zero for other pods.
   */
  double reservedCards(NodePod pod) {
    Map<String, Double> running = new HashMap<>();
    Map<String, Double> atStart = new HashMap<>();
    // Init containers come first, so each is added to the sidecars that start before it.
    for (NodePod.Container container : pod.containers()) {
      container
          .limits()
          .forEach(
              (resource, units) -> {
                if (container.runsFirst()) {
                  atStart.merge(resource, units + running.getOrDefault(resource, 0.0), Math::max);
                } else {
                  running.merge(resource, units, Double::sum);
                }
              });
    }
    running.forEach((resource, units) -> atStart.merge(resource, units, Math::max));
    double reserved = cards(pod, atStart);
    return reserved > runningCards(pod) ? reserved : 0;
  }

  /** How many cards the containers that run together ask for. */
  double runningCards(NodePod pod) {
    return pod.containers().stream()
        .filter(container -> !container.runsFirst())
        .mapToDouble(container -> cards(pod, container.limits()))
        .sum();
  }

  private double cards(NodePod pod, Map<String, Double> units) {
    return units.entrySet().stream()
        .mapToDouble(each -> each.getValue() * cardsInUnit(pod, each.getKey()))
        .sum();
  }

  /** A unit is a whole card, a MIG instance or a replica. Any id of the resource shows which. */
  private double cardsInUnit(NodePod pod, String resource) {
    String id = kubelet.sampleIds().get(resource);
    if (id == null) {
      return resource.equals(GpuResources.NVIDIA) || resource.equals(GpuResources.AMD) ? 1 : 0;
    }
    return held(pod, resource, Set.of(id)).shares().stream().mapToDouble(Share::fraction).sum();
  }

  /**
   * Dashed ids are certain only for AWS's resource. Under a name that the user has listed they size
   * the share, unless a scheduler has annotated the pod, and they accuse no process.
   */
  private Grant held(NodePod pod, String resource, Set<String> ids) {
    if (resource.equals(GpuResources.AWS_VIRTUAL)) {
      return held(asReplicas(ids));
    }
    boolean mayBeReplicas =
        extraResources.contains(resource)
            && pod.annotations().isEmpty()
            && ids.stream().anyMatch(DASHED_REPLICA.asPredicate());
    return mayBeReplicas
        ? new Grant.Held(held(asReplicas(ids)).shares(), /* complete= */ false)
        : held(ids);
  }

  private static Set<String> asReplicas(Set<String> ids) {
    return ids.stream()
        .map(id -> DASHED_REPLICA.matcher(id).replaceFirst("$1::$2"))
        .collect(toSet());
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
