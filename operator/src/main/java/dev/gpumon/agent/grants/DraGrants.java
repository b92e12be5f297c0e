package dev.gpumon.agent.grants;

import dev.gpumon.agent.grants.Claims.Allocated;
import dev.gpumon.agent.kubelet.Assignments;
import dev.gpumon.agent.kubelet.Assignments.DraDevice;
import dev.gpumon.agent.pods.NodePod;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Grants from ResourceClaims: as the API server has them, else as the kubelet does. */
record DraGrants(Inventory inventory, Claims claims, Assignments kubelet) {
  private static final Pattern NUMBERED = Pattern.compile("gpu-([0-9]{1,4})(-mig-.+)?");

  Grant of(NodePod pod, NodePod.Member container) {
    List<Allocated> devices = new ArrayList<>();
    for (NodePod.ClaimUse use : container.claims()) {
      List<Allocated> allocated = claims.allocations().get(pod.namespace() + "/" + use.claim());
      if (allocated == null) {
        return fromKubelet(pod, container);
      }
      // A result for one of a request's alternatives is named request/alternative.
      allocated.stream()
          .filter(
              each ->
                  use.request() == null || (each.request() + "/").startsWith(use.request() + "/"))
          .forEach(devices::add);
    }
    boolean classLimit =
        container.limits().keySet().stream()
            .anyMatch(resource -> resource.startsWith("deviceclass.resource.kubernetes.io/"));
    return classLimit && container.claims().stream().noneMatch(NodePod.ClaimUse::forLimit)
        ? fromKubelet(pod, container)
        : grant(devices);
  }

  /** The kubelet lists a whole claim and not the container's request, which can only allow more. */
  private Grant fromKubelet(NodePod pod, NodePod.Member container) {
    List<DraDevice> claimed = kubelet.to(pod.namespace(), pod.name(), container.name()).claimed();
    return claimed.isEmpty()
        ? new Grant.Unavailable("has a resource claim that could not be read")
        : grant(claimed.stream().map(device -> new Allocated("", device, false)).toList());
  }

  private Grant grant(List<Allocated> devices) {
    Grant grant = new Grant.None();
    for (Allocated allocated : devices) {
      // NVIDIA's compute-domain driver, like any network driver, grants no GPU.
      if (allocated.device().driver().contains("gpu")) {
        grant = grant.plus(held(allocated));
      }
    }
    return grant;
  }

  private Grant held(Allocated allocated) {
    Optional<Device> published =
        Optional.ofNullable(claims.uuids().get(allocated.device())).flatMap(inventory::find);
    if (published.isPresent()) {
      return new Grant.Held(List.of(share(published.get(), allocated.adminAccess())), true);
    }
    Matcher name = NUMBERED.matcher(allocated.device().name());
    if (!allocated.device().driver().equals("gpu.nvidia.com")
        || !name.matches()
        || name.group(2) != null) {
      return Grant.Held.UNVERIFIED;
    }
    // The number is the minor number, but was the index in older drivers.
    return inventory
        .byMinor(Integer.parseInt(name.group(1)))
        .map(
            device ->
                new Grant.Held(
                    List.of(share(device, allocated.adminAccess())), inventory.numbersAgree()))
        .orElse(Grant.Held.UNVERIFIED);
  }

  private Grant.Share share(Device device, boolean adminAccess) {
    return adminAccess ? Inventory.accessOnly(device) : inventory.part(device, 1);
  }
}
