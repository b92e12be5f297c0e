package dev.gpumon.api.namespacereport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Why some pods of one workload, or a workload that has no pod yet, wait for GPUs. */
public record GpuWait(
    @JsonPropertyDescription("Tells it from the namespace's other waits.") String id,
    @JsonPropertyDescription("What waits.") Subject subject,
    @JsonPropertyDescription("Why, in one word, such as Fragmented or Stranded.") String reason,
    @JsonPropertyDescription("Why, in a sentence.") String summary,
    @JsonPropertyDescription("The free GPUs that it cannot use.") List<Obstacle> obstacles,
    @JsonPropertyDescription("What would let it in, and what its scheduler or queue says.")
        List<String> remarks) {

  public record Subject(
      @JsonPropertyDescription("Its namespace.") String namespace,
      @JsonPropertyDescription("Its workload's kind and name.") String workload,
      @JsonPropertyDescription("The pod that has waited longest. Absent if there is no pod yet.")
          @Nullable String pod,
      @JsonPropertyDescription("How many pods wait alike.") int pods,
      @JsonPropertyDescription("Since when.") String since,
      @JsonPropertyDescription("The GPUs that they ask for in all. Absent where that is not known.")
          @Nullable Double gpus,
      @JsonPropertyDescription("The model that they need, or any.") String model,
      @JsonPropertyDescription("What each pod asks for, in words.") String request) {}

  public record Obstacle(
      @JsonPropertyDescription("How many free GPUs.") long gpus,
      @JsonPropertyDescription("Where they are, and why it cannot use them.") String where) {}

  public GpuWait withRemarks(List<String> more) {
    return new GpuWait(
        id,
        subject,
        reason,
        summary,
        obstacles,
        Stream.concat(remarks.stream(), more.stream()).distinct().toList());
  }
}
