package dev.gpumon.node.kubelet;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.proto.PodResourcesApi.Claim;
import dev.gpumon.proto.PodResourcesApi.ClaimDevice;
import dev.gpumon.proto.PodResourcesApi.ContainerEntry;
import dev.gpumon.proto.PodResourcesApi.Devices;
import dev.gpumon.proto.PodResourcesApi.ListReply;
import dev.gpumon.proto.PodResourcesApi.PodEntry;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Reads the kubelet's List reply from a JSON file, for {@code gpumon scan}. grpcurl writes the
 * names in camelCase and Go programs in snake_case, and both are accepted.
 */
public final class PodResourcesFile {
  /** A missing field binds as an empty one, as in protobuf. */
  private static final ObjectMapper MAPPER =
      new ObjectMapper()
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .setDefaultSetterInfo(JsonSetter.Value.construct(Nulls.AS_EMPTY, Nulls.SKIP));

  private static final Set<String> LISTS =
      Set.of(
          "pod_resources",
          "containers",
          "devices",
          "device_ids",
          "dynamic_resources",
          "claim_resources");

  private record Reply(@JsonAlias("pod_resources") List<Pod> podResources) {}

  private record Pod(String name, String namespace, List<Container> containers) {
    boolean hasAllNames() {
      return !name.isEmpty() && containers.stream().noneMatch(each -> each.name().isEmpty());
    }

    PodEntry toProto() {
      return PodEntry.newBuilder()
          .setName(name)
          .setNamespace(namespace)
          .addAllContainers(containers.stream().map(Container::toProto).toList())
          .build();
    }
  }

  private record Container(
      String name,
      List<PluginDevices> devices,
      @JsonAlias("dynamic_resources") List<DynamicResource> dynamicResources) {
    ContainerEntry toProto() {
      return ContainerEntry.newBuilder()
          .setName(name)
          .addAllDevices(devices.stream().map(PluginDevices::toProto).toList())
          .addAllClaims(dynamicResources.stream().map(DynamicResource::toProto).toList())
          .build();
    }
  }

  private record PluginDevices(
      @JsonAlias("resource_name") String resourceName,
      @JsonAlias("device_ids") List<String> deviceIds) {
    Devices toProto() {
      return Devices.newBuilder().setResource(resourceName).addAllIds(deviceIds).build();
    }
  }

  private record DynamicResource(@JsonAlias("claim_resources") List<ClaimResource> claimResources) {
    Claim toProto() {
      return Claim.newBuilder()
          .addAllDevices(claimResources.stream().map(ClaimResource::toProto).toList())
          .build();
    }
  }

  private record ClaimResource(
      @JsonAlias("driver_name") String driverName,
      @JsonAlias("pool_name") String poolName,
      @JsonAlias("device_name") String deviceName) {
    ClaimDevice toProto() {
      return ClaimDevice.newBuilder()
          .setDriver(driverName)
          .setPool(poolName)
          .setDevice(deviceName)
          .build();
    }
  }

  private PodResourcesFile() {}

  public static Assignments read(Path file) {
    var reply = ListReply.newBuilder();
    for (JsonNode document : Documents.read(file)) {
      for (Pod pod : bind(file, document).podResources()) {
        if (!pod.hasAllNames()) {
          throw new BadInputException(file + ": a pod or container has no name");
        }
        reply.addPods(pod.toProto());
      }
    }
    return Assignments.of(reply.build(), new KubeletReplies.Offered(Set.of(), Map.of(), Map.of()));
  }

  private static Reply bind(Path file, JsonNode document) {
    // A node with no pods gives {}.
    if (!document.isEmpty() && !document.has("podResources") && !document.has("pod_resources")) {
      throw new BadInputException(
          file + ": expected the kubelet's List reply, which has 'podResources'");
    }
    try {
      return MAPPER.treeToValue(document, Reply.class);
    } catch (JsonProcessingException e) {
      String field = failedField(e);
      throw new BadInputException(
          file
              + (LISTS.contains(field)
                  ? ": '" + field + "' must be a list"
                  : ": a value has the wrong type for the kubelet's List reply"),
          e);
    }
  }

  /** In snake_case. Empty if the error is not about a field. */
  private static String failedField(JsonProcessingException error) {
    if (error instanceof JsonMappingException mapping && !mapping.getPath().isEmpty()) {
      String name = mapping.getPath().get(mapping.getPath().size() - 1).getFieldName();
      return name == null ? "" : new PropertyNamingStrategies.SnakeCaseStrategy().translate(name);
    }
    return "";
  }
}
