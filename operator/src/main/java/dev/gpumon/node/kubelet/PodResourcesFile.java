package dev.gpumon.node.kubelet;

import com.fasterxml.jackson.databind.JsonNode;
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
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * The kubelet's List reply, saved as JSON. grpcurl writes camelCase and Go snake_case: both are
 * read.
 */
public final class PodResourcesFile {
  private final Path file;

  private PodResourcesFile(Path file) {
    this.file = file;
  }

  public static Assignments read(Path file) {
    var reader = new PodResourcesFile(file);
    var reply = ListReply.newBuilder();
    for (JsonNode document : Documents.read(file)) {
      // A node with no pods gives {}.
      if (!document.isEmpty() && field(document, "pod_resources").isMissingNode()) {
        throw new BadInputException(
            file + ": expected the kubelet's List reply, which has 'podResources'");
      }
      reply.addAllPods(reader.each(document, "pod_resources", reader::pod));
    }
    return Assignments.of(reply.build(), new KubeletReplies.Offered(Set.of(), Map.of()));
  }

  private PodEntry pod(JsonNode pod) {
    return PodEntry.newBuilder()
        .setName(name(pod))
        .setNamespace(pod.path("namespace").asText())
        .addAllContainers(each(pod, "containers", this::container))
        .build();
  }

  private ContainerEntry container(JsonNode container) {
    return ContainerEntry.newBuilder()
        .setName(name(container))
        .addAllDevices(
            each(
                container,
                "devices",
                devices ->
                    Devices.newBuilder()
                        .setResource(field(devices, "resource_name").asText())
                        .addAllIds(each(devices, "device_ids", JsonNode::asText))
                        .build()))
        .addAllClaims(
            each(
                container,
                "dynamic_resources",
                claim ->
                    Claim.newBuilder()
                        .addAllDevices(
                            each(claim, "claim_resources", PodResourcesFile::claimDevice))
                        .build()))
        .build();
  }

  private static ClaimDevice claimDevice(JsonNode device) {
    return ClaimDevice.newBuilder()
        .setDriver(field(device, "driver_name").asText())
        .setPool(field(device, "pool_name").asText())
        .setDevice(field(device, "device_name").asText())
        .build();
  }

  private String name(JsonNode entry) {
    if (!entry.path("name").isTextual()) {
      throw new BadInputException(file + ": a pod or container has no name");
    }
    return entry.path("name").asText();
  }

  private <T> List<T> each(JsonNode parent, String name, Function<JsonNode, T> convert) {
    JsonNode list = field(parent, name);
    if (!list.isArray() && !list.isMissingNode() && !list.isNull()) {
      throw new BadInputException(file + ": '" + name + "' must be a list");
    }
    return list.valueStream().map(convert).toList();
  }

  private static JsonNode field(JsonNode parent, String snakeCase) {
    String camelCase =
        Pattern.compile("_(.)")
            .matcher(snakeCase)
            .replaceAll(match -> match.group(1).toUpperCase(Locale.ROOT));
    return parent.has(camelCase) ? parent.get(camelCase) : parent.path(snakeCase);
  }
}
