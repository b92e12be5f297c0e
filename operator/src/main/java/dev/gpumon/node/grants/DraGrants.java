package dev.gpumon.node.grants;

import dev.gpumon.node.grants.Claims.Allocated;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.kubelet.Assignments.DraDevice;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Works out the grants that come from ResourceClaims. It uses the API server's claims, and the
 * kubelet's list where a claim could not be read.
 */
record DraGrants(Inventory inventory, Claims claims, Assignments kubelet) {
  static final String NVIDIA = "gpu.nvidia.com";
  private static final Pattern NUMBERED = Pattern.compile("gpu-([0-9]{1,4})(-mig-.+)?");

  Grant of(NodePod pod, NodePod.Container container) {
    Grant grant = new Grant.None();
    for (NodePod.ClaimUse use : container.claims()) {
      String claim = pod.namespace() + "/" + use.claim();
      List<Allocated> allocated = claims.allocations().get(claim);
      if (allocated == null) {
        return fromKubelet(pod, container);
      }
      // A result for one of a request's alternatives is named request/alternative.
      List<Allocated> devices =
          allocated.stream()
              .filter(
                  each ->
                      use.request() == null
                          || (each.request() + "/").startsWith(use.request() + "/"))
              .toList();
      grant = grant.plus(grant(claim, devices));
    }
    boolean classLimit =
        container.limits().keySet().stream()
            .anyMatch(resource -> resource.startsWith("deviceclass.resource.kubernetes.io/"));
    return classLimit && container.claims().stream().noneMatch(NodePod.ClaimUse::forLimit)
        ? fromKubelet(pod, container)
        : grant;
  }

  /** Marks each share with the part of a claim that it comes from. */
  private static Grant withClaim(String claim, Grant grant) {
    if (grant instanceof Grant.Held held) {
      return new Grant.Held(
          held.shares().stream().map(share -> share.withClaim(claim)).toList(),
          held.complete(),
          held.someInstanceOf());
    }
    return grant;
  }

  /**
   * The kubelet lists a whole claim, and not only the container's request. That can only allow
   * more, so nobody is accused wrongly.
   */
  private Grant fromKubelet(NodePod pod, NodePod.Container container) {
    List<DraDevice> claimed = kubelet.to(pod.namespace(), pod.name(), container.name()).claimed();
    return claimed.isEmpty()
        ? new Grant.Unavailable("has a resource claim that could not be read")
        : grant(
            pod.namespace() + "/" + pod.name(),
            claimed.stream().map(device -> new Allocated("", device, false, null)).toList());
  }

  private Grant grant(String claim, List<Allocated> devices) {
    Grant grant = new Grant.None();
    for (Allocated allocated : devices) {
      // NVIDIA's compute-domain driver, like any network driver, grants no GPU.
      if (allocated.device().driver().contains("gpu")) {
        // Instances that are made on demand differ in nothing but their names.
        grant =
            grant.plus(
                withClaim(
                    claim + "/" + allocated.request() + "/" + allocated.device().name(),
                    held(allocated)));
      }
    }
    return grant;
  }

  private Grant held(Allocated allocated) {
    Claims.Published published = claims.describe(allocated.device());
    Optional<Device> known = inventory.find(published.uuid());
    if (known.isPresent()) {
      return new Grant.Held(List.of(share(known.get(), allocated, published)), true);
    }
    Optional<Device> parent = inventory.find(published.parentUuid());
    if (parent.isPresent()) {
      return someInstance(parent.get(), published, true);
    }
    Matcher name = NUMBERED.matcher(allocated.device().name());
    if (!allocated.device().driver().equals(NVIDIA) || !name.matches()) {
      return Grant.Held.UNVERIFIED;
    }
    // The number is the minor number, but was the index in older drivers.
    return inventory
        .byMinor(Integer.parseInt(name.group(1)))
        .map(
            card ->
                name.group(2) != null
                    ? someInstance(card, published, inventory.numbersAgree())
                    : new Grant.Held(
                        List.of(share(card, allocated, published)), inventory.numbersAgree()))
        .orElse(Grant.Held.UNVERIFIED);
  }

  /** An instance that is made on demand has no UUID in its slice. */
  private Grant.Held someInstance(Device card, Claims.Published published, boolean certain) {
    return new Grant.Held(
        List.of(
            inventory.instanceLike(
                card, published.capacity().getOrDefault("memory", 0.0).longValue())),
        certain,
        Set.of(card.uuid()));
  }

  private Grant.Share share(Device device, Allocated allocated, Claims.Published published) {
    Map<String, Double> consumed = allocated.consumed();
    if (allocated.adminAccess()) {
      return Inventory.accessOnly(device);
    }
    if (consumed == null) {
      return inventory.part(device, 1);
    }
    // The driver shares a device by memory, by a number of shares, or without limit.
    long memory = consumed.getOrDefault("memory", 0.0).longValue();
    if (memory > 0) {
      return inventory.memory(device, memory, null);
    }
    double part =
        consumed.getOrDefault("shares", 0.0) / published.capacity().getOrDefault("shares", 0.0);
    return inventory.shared(
        device, part > 0 && part <= 1 ? part : 1.0 / claims.sharers(allocated.device()));
  }
}
