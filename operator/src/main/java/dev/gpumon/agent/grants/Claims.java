package dev.gpumon.agent.grants;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.agent.kubelet.Assignments.DraDevice;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * DRA's allocations.
 *
 * @param allocations by namespace/name; a claim that is missing could not be read
 * @param uuids what the drivers' ResourceSlices say each device is
 */
public record Claims(Map<String, List<Allocated>> allocations, Map<DraDevice, String> uuids) {
  public static final Claims UNKNOWN = new Claims(Map.of(), Map.of());

  /** One device of a claim. Admin access takes nothing from the device's other users. */
  public record Allocated(String request, DraDevice device, boolean adminAccess) {}

  /** From ResourceClaims and ResourceSlices of any served version; other kinds are passed over. */
  public static Claims of(List<JsonNode> objects) {
    Map<String, List<Allocated>> allocations = new HashMap<>();
    Map<DraDevice, String> uuids = new HashMap<>();
    for (JsonNode object : objects) {
      if (object.at("/status/allocation").isObject()) {
        allocations.put(
            object.at("/metadata/namespace").asText("default")
                + "/"
                + object.at("/metadata/name").asText(),
            object
                .at("/status/allocation/devices/results")
                .valueStream()
                .map(
                    result ->
                        new Allocated(
                            result.path("request").asText(),
                            new DraDevice(
                                result.path("driver").asText(),
                                result.path("pool").asText(),
                                result.path("device").asText()),
                            result.path("adminAccess").asBoolean()))
                .toList());
      }
      for (JsonNode device : object.at("/spec/devices")) {
        JsonNode attributes =
            (device.has("basic") ? device.path("basic") : device).path("attributes");
        if (attributes.at("/uuid/string").isTextual()) {
          uuids.put(
              new DraDevice(
                  object.at("/spec/driver").asText(),
                  object.at("/spec/pool/name").asText(),
                  device.path("name").asText()),
              attributes.at("/uuid/string").asText());
        }
      }
    }
    return new Claims(allocations, uuids);
  }
}
