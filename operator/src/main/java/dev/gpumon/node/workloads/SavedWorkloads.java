package dev.gpumon.node.workloads;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.node.grants.Claims;
import dev.gpumon.node.grants.GrantInputs;
import dev.gpumon.node.grants.ResourceClaimJson;
import dev.gpumon.node.grants.ResourceSliceJson;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.kubelet.PodResourcesFile;
import dev.gpumon.node.pods.NodePod;
import dev.gpumon.node.pods.PodJson;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads pods, claims and devices from the files that a user gives to {@code gpumon scan}.
 *
 * @param complete whether the list has every pod, so that a pod that is not in it does not exist
 */
public record SavedWorkloads(GrantInputs current, boolean complete) implements Workloads {
  public static final SavedWorkloads NONE = new SavedWorkloads(GrantInputs.NONE, false);

  private static final Documents.Limit LIMIT = Documents.Limit.streaming(1L << 30);

  /**
   * The pods file may also hold the ResourceClaims and ResourceSlices. Either file may be absent.
   */
  public static SavedWorkloads read(@Nullable Path podsFile, @Nullable Path podResourcesFile) {
    Assignments kubelet =
        podResourcesFile == null ? Assignments.UNKNOWN : PodResourcesFile.read(podResourcesFile);
    if (podsFile == null) {
      return new SavedWorkloads(new GrantInputs(List.of(), kubelet, Claims.UNKNOWN), false);
    }
    List<NodePod> pods = new ArrayList<>();
    List<ResourceClaimJson> claims = new ArrayList<>();
    List<ResourceSliceJson> slices = new ArrayList<>();
    Documents.eachObject(
        podsFile,
        LIMIT,
        object -> {
          switch (kindOf(object)) {
            case "Pod" -> pods.add(pod(podsFile, bind(podsFile, object, PodJson.class)));
            case "ResourceClaim" -> claims.add(bind(podsFile, object, ResourceClaimJson.class));
            case "ResourceSlice" -> slices.add(bind(podsFile, object, ResourceSliceJson.class));
            default -> throw wrongKind(podsFile, kindOf(object));
          }
        });
    return new SavedWorkloads(new GrantInputs(pods, kubelet, Claims.of(claims, slices)), true);
  }

  /** The items of a list may have no kind. */
  private static String kindOf(JsonNode object) {
    String kind = object.path("kind").asText();
    return kind.isEmpty() && object.at("/spec/containers").isArray() ? "Pod" : kind;
  }

  /**
   * Another kind means the wrong file, or one that is cut short. Taken as the list of pods, it
   * would make every process an orphan.
   */
  private static BadInputException wrongKind(Path file, String kind) {
    return new BadInputException(
        file
            + ": expected the output of kubectl get pods -o json, found "
            + (kind.isEmpty() ? "an object with no kind" : "a " + kind));
  }

  private static <T> T bind(Path file, JsonNode object, Class<T> type) {
    try {
      return ApiJson.bind(object, type);
    } catch (IllegalArgumentException e) {
      throw new BadInputException(
          file
              + ": "
              + kindOf(object)
              + " "
              + object.at("/metadata/name").asText("without a name")
              + ": "
              + e.getMessage(),
          e);
    }
  }

  private static NodePod pod(Path file, PodJson pod) {
    String name = pod.metadata().name();
    String where = file + ": pod " + (name.isEmpty() ? "without a name" : name);
    List<PodJson.Container> containers = pod.spec().containers();
    requireField(where, "metadata.name", name);
    requireField(where, "metadata.uid", pod.metadata().uid());
    requireField(
        where, "spec.containers.0.name", containers.isEmpty() ? "" : containers.get(0).name());
    if (pod.spec().allContainers().anyMatch(container -> container.name().isEmpty())) {
      throw new BadInputException(where + " has a container with no name");
    }
    try {
      return NodePod.of(pod);
    } catch (IllegalArgumentException e) {
      throw new BadInputException(where + " has a limit that is not a quantity", e);
    }
  }

  private static void requireField(String where, String field, String value) {
    if (value.isEmpty()) {
      throw new BadInputException(
          where + " has no " + field + "; save the pods with kubectl get pods -A -o json");
    }
  }

  @Override
  public List<SourceState> sources() {
    return List.of();
  }

  @Override
  public Set<String> confirmGone(Set<String> cgroupUids) {
    return complete ? cgroupUids : Set.of();
  }
}
