package dev.gpumon.api.nodeusage;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.usage.UsageRow;
import io.fabric8.generator.annotation.Required;
import java.util.List;

/**
 * The spec of a GpuNodeUsage. Each write holds all that the agent has counted so far, so a write
 * that is repeated adds nothing.
 */
public record NodeAccount(
    @JsonPropertyDescription("Of this format.") @Required int version,
    @JsonPropertyDescription("The node's name.") @Required String node,
    @JsonPropertyDescription("How many cards the node has.") @Required int gpus,
    @JsonPropertyDescription("One part for each day.") @Required List<Part> days) {

  public static final int VERSION = 1;

  public record Part(
      @JsonPropertyDescription("In UTC.") @Required String day,
      @JsonPropertyDescription("When the count of this day began.") @Required String from,
      @JsonPropertyDescription("How far it has got.") @Required String until,
      @JsonPropertyDescription(
              "The team is the pod's label, which counts only in spec.usage.sharedNamespaces.")
          @Required
          List<UsageRow> rows) {}
}
