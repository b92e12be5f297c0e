package dev.gpumon.node.workloads;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Documents;
import dev.gpumon.node.grants.Claims;
import dev.gpumon.node.grants.GrantInputs;
import dev.gpumon.node.kubelet.Assignments;
import dev.gpumon.node.kubelet.PodResourcesFile;
import dev.gpumon.node.pods.NodePod;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Workloads from the files given to a scan.
 *
 * @param complete whether a pod that is not here does not exist
 */
public record SavedWorkloads(GrantInputs current, boolean complete) implements Workloads {
  public static final SavedWorkloads NONE = new SavedWorkloads(GrantInputs.NONE, false);

  private static final Documents.Limit LIMIT = new Documents.Limit(1L << 30, 500_000, true);
  private static final Set<String> KINDS = Set.of("Pod", "ResourceClaim", "ResourceSlice");

  /**
   * The pods file may also hold the ResourceClaims and ResourceSlices. Either file may be absent.
   */
  public static SavedWorkloads read(@Nullable Path podsFile, @Nullable Path podResourcesFile) {
    Assignments kubelet =
        podResourcesFile == null ? Assignments.UNKNOWN : PodResourcesFile.read(podResourcesFile);
    if (podsFile == null) {
      return new SavedWorkloads(new GrantInputs(List.of(), kubelet, Claims.UNKNOWN), false);
    }
    List<JsonNode> objects = new ArrayList<>();
    List<NodePod> pods = new ArrayList<>();
    Documents.eachObject(
        podsFile,
        LIMIT,
        object -> {
          String kind = object.path("kind").asText();
          // Another kind means the wrong file, or one cut short.
          // Taken as a list, it would orphan every pod.
          if (!KINDS.contains(kind)
              && !(kind.isEmpty() && object.at("/spec/containers").isArray())) {
            throw new BadInputException(
                podsFile
                    + ": expected the output of kubectl get pods -o json, found "
                    + (kind.isEmpty() ? "an object with no kind" : "a " + kind));
          }
          if (kind.startsWith("Resource")) {
            objects.add(Claims.FIELDS.from(object));
          } else {
            pods.add(pod(podsFile, Documents.withoutNulls(object)));
          }
        });
    return new SavedWorkloads(new GrantInputs(pods, kubelet, Claims.of(objects)), true);
  }

  private static NodePod pod(Path file, JsonNode object) {
    String where = file + ": pod " + object.at("/metadata/name").asText("without a name");
    for (String field : List.of("/metadata/name", "/metadata/uid", "/spec/containers/0/name")) {
      if (object.at(field).asText("").isEmpty()) {
        throw new BadInputException(
            where
                + " has no "
                + field.substring(1).replace('/', '.')
                + "; save the pods with kubectl get pods -A -o json");
      }
    }

    if (Stream.of("initContainers", "containers", "ephemeralContainers")
        .flatMap(list -> object.path("spec").path(list).valueStream())
        .anyMatch(container -> !container.has("name"))) {
      throw new BadInputException(where + " has a container with no name");
    }
    try {
      return NodePod.of(object);
    } catch (IllegalArgumentException e) {
      throw new BadInputException(where + " has a limit that is not a quantity", e);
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
