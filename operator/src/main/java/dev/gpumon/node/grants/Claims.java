package dev.gpumon.node.grants;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.node.kubelet.Assignments.DraDevice;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * DRA's allocations.
 *
 * @param allocations by namespace/name; a claim that is missing could not be read
 * @param published what the drivers' ResourceSlices say each device is
 */
public record Claims(
    Map<String, List<Allocated>> allocations, Map<DraDevice, Published> published) {
  public static final Claims UNKNOWN = new Claims(Map.of(), Map.of());

  /** All that {@link #of} reads. */
  public static final Fields FIELDS =
      Fields.of(
          "metadata/name,namespace",
          "status/allocation/devices/results",
          "spec/driver,pool",
          "spec/devices/name,attributes,capacity,basic");

  /**
   * One device of a claim. Admin access takes nothing from the device's other users.
   *
   * @param consumed how much of each of its capacities, where several claims may share it; else
   *     null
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
    static final Published NOTHING = new Published("", "", "", "", Map.of());
  }

  /** From ResourceClaims and ResourceSlices of any served version; other kinds are passed over. */
  public static Claims of(List<JsonNode> objects) {
    Map<String, List<Allocated>> allocations = new HashMap<>();
    Map<DraDevice, Published> published = new HashMap<>();
    for (JsonNode object : objects) {
      if (object.at("/status/allocation").isObject()) {
        allocations.put(
            object.at("/metadata/namespace").asText("default")
                + "/"
                + object.at("/metadata/name").asText(),
            object
                .at("/status/allocation/devices/results")
                .valueStream()
                .map(Claims::allocated)
                .toList());
      }
      for (JsonNode listed : object.at("/spec/devices")) {
        JsonNode device = listed.has("basic") ? listed.path("basic") : listed;
        JsonNode attributes = device.path("attributes");
        published.put(
            new DraDevice(
                object.at("/spec/driver").asText(),
                object.at("/spec/pool/name").asText(),
                listed.path("name").asText()),
            new Published(
                attributes.at("/type/string").asText(),
                attributes.at("/uuid/string").asText(),
                attributes.at("/parentUUID/string").asText(),
                attributes.path("resource.kubernetes.io/pciBusID").path("string").asText(),
                amounts(device.path("capacity"))));
      }
    }
    return new Claims(allocations, published);
  }

  Published about(DraDevice device) {
    return published.getOrDefault(device, Published.NOTHING);
  }

  /** How many claims have a share of this device. */
  long sharers(DraDevice device) {
    return allocations.values().stream()
        .flatMap(List::stream)
        .filter(each -> each.consumed() != null && each.device().equals(device))
        .count();
  }

  /**
   * The PCI addresses of the GPUs that are claimed for virtual machines, by claim and device. One
   * that is not published is empty.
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
                            && about(device).type().equals("vfio"))
                .forEach(
                    device ->
                        addresses.put(claim + "/" + device.name(), about(device).pciAddress())));
    return addresses;
  }

  private static Allocated allocated(JsonNode result) {
    return new Allocated(
        result.path("request").asText(),
        new DraDevice(
            result.path("driver").asText(),
            result.path("pool").asText(),
            result.path("device").asText()),
        result.path("adminAccess").asBoolean(),
        result.has("shareID") ? amounts(result.path("consumedCapacity")) : null);
  }

  private static Map<String, Double> amounts(JsonNode quantities) {
    Map<String, Double> amounts = new HashMap<>();
    quantities.forEachEntry(
        (name, amount) ->
            amounts.put(
                name,
                Kube.amountOrZero((amount.isObject() ? amount.path("value") : amount).asText())));
    return amounts;
  }
}
