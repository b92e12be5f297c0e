package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.card.Incident;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an agent must remember of its node's hardware, such as the best width of each link. It is
 * stored in the report so that it survives a restart of the agent.
 */
public record HardwareHistory(
    @JsonPropertyDescription("Each GPU's links at their best.") @Required @Size(max = MAX_DEVICES)
        List<Card> cards,
    @JsonPropertyDescription("The InfiniBand and RoCE ports that have been up.")
        @Required
        @Size(max = MAX_DEVICES)
        List<Port> ports,
    @JsonPropertyDescription("The latest uses of gpumon clear, newest first.")
        @Required
        @Size(max = MAX_REPAIRS)
        List<Repair> repairs,
    @JsonPropertyDescription("Incidents that last, or whose end no GpuCard has yet.")
        @Size(max = MAX_INCIDENTS)
        @Nullable List<Incident> incidents,
    @JsonPropertyDescription("The drivers that the node has run, newest first.")
        @Size(max = MAX_DRIVERS)
        @Nullable List<Driver> drivers) {
  public static final int MAX_DEVICES = 64;
  public static final int MAX_REPAIRS = 5;
  public static final int MAX_INCIDENTS = 32;
  public static final int MAX_DRIVERS = 8;
  public static final HardwareHistory NONE =
      new HardwareHistory(List.of(), List.of(), List.of(), List.of(), List.of());

  public record Driver(
      @JsonPropertyDescription("Its version.") @Required String version,
      @JsonPropertyDescription("The model of the node's cards.") @Required String model,
      @JsonPropertyDescription("When the agent first saw it.") @Required String since) {}

  public record Card(
      @JsonPropertyDescription("The card's UUID.") @Required String uuid,
      @JsonPropertyDescription("Where the device is on the PCI bus.") @Required String pciAddress,
      @JsonPropertyDescription("The card's number on its node, as nvidia-smi shows it.") @Required
          int index,
      @JsonPropertyDescription("The last boot in which it was seen.") @Required String bootId,
      @JsonPropertyDescription("The most PCIe lanes that it has had.") @Required int pcieWidth,
      @JsonPropertyDescription("The most NVLinks that it has had up.") @Required int nvLinks,
      @JsonPropertyDescription(
              "Whether its PCIe link was found too narrow, which an idle spell does not undo.")
          @Required
          boolean narrowed) {}

  public record Port(
      @JsonPropertyDescription("Where the device is on the PCI bus.") @Required String pciAddress,
      @JsonPropertyDescription("The port's number on its adapter.") @Required String port,
      @JsonPropertyDescription("The adapter's name, such as mlx5_0.") @Required String name,
      @JsonPropertyDescription("Its best rate.") @Required int gigabits) {}

  public record Repair(
      @JsonPropertyDescription("Tells one repair from another.") @Required String id,
      @JsonPropertyDescription("When the agent took it in.") @Required String time,
      @JsonPropertyDescription("What the person wrote.") @Required String note,
      @JsonPropertyDescription("The ids of the faults that it ended.")
          @Required
          @Size(max = NodeStatus.MAX_FAULTS)
          List<String> cleared,
      @JsonPropertyDescription("The person's user name.") @Nullable String by) {}
}
