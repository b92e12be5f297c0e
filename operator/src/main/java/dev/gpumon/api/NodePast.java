package dev.gpumon.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;

/** What an agent must know of its node's past, and would lose in a restart. */
public record NodePast(
    @JsonPropertyDescription("Each GPU's links at their best.") @Required @Size(max = MAX_DEVICES)
        List<Card> cards,
    @JsonPropertyDescription("The InfiniBand and RoCE ports that have been up.")
        @Required
        @Size(max = MAX_DEVICES)
        List<Port> ports,
    @JsonPropertyDescription("The latest uses of gpumon clear, newest first.")
        @Required
        @Size(max = MAX_REPAIRS)
        List<Repair> repairs) {
  public static final int MAX_DEVICES = 64;
  public static final int MAX_REPAIRS = 5;
  public static final NodePast NONE = new NodePast(List.of(), List.of(), List.of());

  public record Card(
      @Required String uuid,
      @Required String pciAddress,
      @Required int index,
      @JsonPropertyDescription("The last boot in which it was seen.") @Required String bootId,
      @Required int pcieWidth,
      @Required int nvLinks,
      @JsonPropertyDescription(
              "Whether its PCIe link was found too narrow, which an idle spell does not undo.")
          @Required
          boolean narrowed) {}

  public record Port(
      @Required String pciAddress,
      @Required String port,
      @Required String name,
      @JsonPropertyDescription("Its best rate.") @Required int gigabits) {}

  public record Repair(
      @Required String id,
      @Required String time,
      @Required String note,
      @JsonPropertyDescription("The ids of the faults that it ended.")
          @Required
          @Size(max = NodeStatus.MAX_FAULTS)
          List<String> cleared) {}
}
