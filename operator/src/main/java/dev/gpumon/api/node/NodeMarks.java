package dev.gpumon.api.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a Node has of ours.
 *
 * @param health its condition GpuHealthy, if it has one
 * @param cordonedFor the ids of the faults for which it is, or was last, cordoned
 */
public record NodeMarks(@Nullable Health health, Cordon cordon, Set<String> cordonedFor) {
  public static final String CONDITION = "GpuHealthy";
  public static final String ANNOTATION = Names.GROUP + "/cordoned-for";

  /** The field manager of a cordon that has been handed to a person. */
  public static final String HOLDER = "gpumon-hold";

  public static final NodeMarks NONE = new NodeMarks(null, Cordon.NONE, Set.of());

  /** All that {@link #of} reads. */
  public static final Fields FIELDS =
      Fields.of(
          "metadata/annotations",
          "metadata/managedFields/manager",
          "metadata/managedFields/fieldsV1/f:spec",
          "spec/unschedulable",
          "status/conditions/type,status,reason,message");

  /** A null {@code holds} is Unknown. */
  public record Health(@Nullable Boolean holds, String reason, String message) {
    public boolean is(boolean value) {
      return Objects.equals(holds, value);
    }
  }

  public enum Cordon {
    NONE,
    OURS,
    THEIRS
  }

  /**
   * The API server records who set the field. So a cordon that someone has lifted and set again is
   * theirs, though we never saw it.
   */
  public static NodeMarks of(JsonNode node) {
    JsonNode condition = Kube.condition(node, CONDITION);
    String status = condition.path("status").asText();
    List<String> owners =
        node.at("/metadata/managedFields")
            .valueStream()
            .filter(entry -> !entry.at("/fieldsV1/f:spec/f:unschedulable").isMissingNode())
            .map(entry -> entry.path("manager").asText())
            .toList();
    return new NodeMarks(
        condition.isMissingNode()
            ? null
            : new Health(
                status.equals("Unknown") ? null : status.equals("True"),
                condition.path("reason").asText().intern(),
                condition.path("message").asText().intern()),
        !node.at("/spec/unschedulable").asBoolean()
            ? Cordon.NONE
            : owners.equals(List.of(Names.OPERATOR)) ? Cordon.OURS : Cordon.THEIRS,
        Stream.of(node.at("/metadata/annotations").path(ANNOTATION).asText().split(",", -1))
            .filter(id -> !id.isEmpty())
            .collect(Collectors.toUnmodifiableSet()));
  }

  public boolean sameCordon(NodeMarks other) {
    return cordon == other.cordon && cordonedFor.equals(other.cordonedFor);
  }
}
