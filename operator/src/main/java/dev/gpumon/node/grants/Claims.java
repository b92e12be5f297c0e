package dev.gpumon.node.grants;

import dev.gpumon.base.kube.Quantities;
import dev.gpumon.node.kubelet.Assignments.DraDevice;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What Dynamic Resource Allocation (DRA) has given to the claims of this node's pods. {@link
 * DraGrants} turns it into grants.
 *
 * @param allocations by the claim's namespace/name; a claim that is missing could not be read
 * @param published what the drivers' ResourceSlices say about each device
 */
public record Claims(
    Map<String, List<Allocated>> allocations, Map<DraDevice, Published> published) {
  public static final Claims UNKNOWN = new Claims(Map.of(), Map.of());

  /**
   * One device of a claim. Admin access takes nothing from the device's other users.
   *
   * @param consumed how much of each capacity the claim takes, where several claims may share the
   *     device; else null
   */
  public record Allocated(
      String request,
      DraDevice device,
      boolean adminAccess,
      @Nullable Map<String, Double> consumed) {}

  /**
   * A device of a slice. Texts that it lacks are empty.
   *
   * @param parentUuid the card of a MIG instance, which has no UUID of its own until it is made
   */
  public record Published(
      String type,
      String uuid,
      String parentUuid,
      String pciAddress,
      Map<String, Double> capacity) {
    static final Published UNKNOWN = new Published("", "", "", "", Map.of());
  }

  public static Claims of(Collection<ResourceClaimJson> claims, List<ResourceSliceJson> slices) {
    Map<String, List<Allocated>> allocations = new HashMap<>();
    for (ResourceClaimJson claim : claims) {
      ResourceClaimJson.Allocation allocation = claim.status().allocation();
      if (allocation != null) {
        String namespace = claim.metadata().namespace();
        allocations.put(
            (namespace.isEmpty() ? "default" : namespace) + "/" + claim.metadata().name(),
            allocation.devices().results().stream().map(Claims::allocated).toList());
      }
    }
    Map<DraDevice, Published> published = new HashMap<>();
    for (ResourceSliceJson slice : slices) {
      for (ResourceSliceJson.Device device : slice.spec().devices()) {
        published.put(
            new DraDevice(slice.spec().driver(), slice.spec().pool().name(), device.name()),
            new Published(
                device.attribute("type"),
                device.attribute("uuid"),
                device.attribute("parentUUID"),
                device.attribute("resource.kubernetes.io/pciBusID"),
                amounts(device.quantities())));
      }
    }
    return new Claims(allocations, published);
  }

  Published describe(DraDevice device) {
    return published.getOrDefault(device, Published.UNKNOWN);
  }

  /** How many claims have a share of this device. */
  long sharers(DraDevice device) {
    return allocations.values().stream()
        .flatMap(List::stream)
        .filter(each -> each.consumed() != null && each.device().equals(device))
        .count();
  }

  /**
   * The PCI addresses of the GPUs that are claimed for virtual machines, by claim and device. The
   * address is empty if the slice does not give it.
   */
  public Map<String, String> passthrough() {
    Map<String, String> addresses = new HashMap<>();
    allocations.forEach(
        (claim, devices) ->
            devices.stream()
                .map(Allocated::device)
                .filter(
                    device ->
                        device.driver().equals(DraGrants.NVIDIA)
                            && describe(device).type().equals("vfio"))
                .forEach(
                    device ->
                        addresses.put(claim + "/" + device.name(), describe(device).pciAddress())));
    return addresses;
  }

  private static Allocated allocated(ResourceClaimJson.Result result) {
    return new Allocated(
        result.request(),
        new DraDevice(result.driver(), result.pool(), result.device()),
        result.adminAccess(),
        result.shareID() == null ? null : amounts(result.consumedCapacity()));
  }

  private static Map<String, Double> amounts(Map<String, String> quantities) {
    Map<String, Double> amounts = new HashMap<>();
    quantities.forEach((name, quantity) -> amounts.put(name, Quantities.amountOrZero(quantity)));
    return amounts;
  }
}
