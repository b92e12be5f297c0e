package dev.gpumon.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.NodeStatus.Coverage;
import io.fabric8.generator.annotation.Required;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a namespace holds and misuses. Its counts are of the nodes that are seen. */
public record NamespaceStatus(
    @JsonPropertyDescription(
            "Full, Partial or None: how much is seen of the nodes that are listed here.")
        @Required
        Coverage coverage,
    @JsonPropertyDescription("GPUs held. A share counts as its part of a card.")
        @Nullable Double heldGpus,
    @JsonPropertyDescription("Those of them that have been idle for five minutes or more.")
        @Nullable Double idleGpus,
    @JsonPropertyDescription("Illegal processes of this namespace's pods.")
        @Nullable Integer illegalProcessCount,
    @JsonPropertyDescription("Illegal processes, of anyone, on what this namespace holds.")
        @Nullable Integer intruders,
    @JsonPropertyDescription(
            "How many more nodes there are than fit here. Those with findings or idle GPUs come"
                + " first.")
        @Required
        int omittedNodes,
    @JsonPropertyDescription("The nodes where it holds or misuses a GPU.") @Required
        List<OnNode> nodes,
    @JsonPropertyDescription("Its GPU hours of this month, and then of the last.")
        @Nullable List<Month> usage) {

  public record Month(
      @JsonPropertyDescription("In UTC, such as 2026-11.") @Required String month,
      @Required double allocatedHours,
      @Required String currency,
      @JsonPropertyDescription("Why the figures may not be whole or final.") @Required
          List<String> notes,
      @JsonPropertyDescription("By team and model.") @Required List<Hours> rows) {}

  public record Hours(
      @Required String team,
      @Required String model,
      @Required double usedHours,
      @Required double idleHours,
      @Required double unmeasuredHours,
      @Required double illegalHours,
      @Required double kilowattHours,
      @JsonPropertyDescription("Allocated hours that had no price, and that the cost leaves out.")
          @Required
          double unpricedHours,
      @JsonPropertyDescription("A decimal number. Absent where no hour had a price.")
          @Nullable String cost,
      @Nullable String idleCost) {}

  /** Of nodes, holders and findings together. */
  public static final int MAX_ENTRIES = 1000;

  public record OnNode(
      @Required String node,
      @JsonPropertyDescription(
              "Under None, what this namespace held or ran there is no longer known.")
          @Required
          Coverage coverage,
      @Required List<GpuHolder> holders,
      @Required List<IllegalProcess> illegalProcesses) {}
}
