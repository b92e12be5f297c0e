package dev.gpumon.api.node;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The fields of a Node that we read. {@link NodeFacts} is the smaller form that caches keep. */
public record NodeJson(NodeMetadata metadata, Spec spec, Status status) {

  public record NodeMetadata(
      String name,
      String uid,
      String resourceVersion,
      @Nullable Instant creationTimestamp,
      Map<String, String> labels,
      Annotations annotations,
      List<ManagedFields> managedFields) {}

  public record Annotations(@JsonProperty(NodeMarks.ANNOTATION) String cordonedFor) {}

  /** The API server's record of the fields that one writer has set. */
  public record ManagedFields(String manager, OwnedFields fieldsV1) {
    boolean ownsCordon() {
      return fieldsV1.spec().has("f:unschedulable");
    }
  }

  public record OwnedFields(@JsonProperty("f:spec") JsonNode spec) {}

  public record Spec(boolean unschedulable, List<NodeOffer.Taint> taints) {}

  public record Status(
      Map<String, String> capacity, Map<String, String> allocatable, List<Condition> conditions) {}

  /** It has no times, so that a bad one from a broken node cannot make the Node unreadable. */
  public record Condition(String type, String status, String reason, String message) {}

  Optional<Condition> condition(String type) {
    return status.conditions().stream().filter(each -> each.type().equals(type)).findFirst();
  }
}
