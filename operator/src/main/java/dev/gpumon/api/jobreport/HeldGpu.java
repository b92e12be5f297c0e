package dev.gpumon.api.jobreport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** One GPU or MIG instance of a pod, and what the pod did with it. */
public record HeldGpu(
    @JsonPropertyDescription("The card's number on its node, as nvidia-smi shows it.") int index,
    @JsonPropertyDescription("The id of the MIG instance. Absent for a whole card.")
        @Nullable Integer instance,
    @JsonPropertyDescription("The card's model.") String model,
    @JsonPropertyDescription("What was done with it.") GpuUse use,
    @JsonPropertyDescription(
            "Its use in the last five to ten minutes. Absent once the pod has ended.")
        @Nullable Recent recent) {

  public record Recent(
      @JsonPropertyDescription("Of the card or the MIG instance, from 0 to 1.")
          @Nullable Double utilization,
      @JsonPropertyDescription("The memory in use at the last poll.")
          @Nullable Long usedMemoryBytes) {}

  /** The part of the card that was held. */
  public double share() {
    return use.seconds() > 0 ? use.gpuSeconds() / use.seconds() : 0;
  }

  /** Adds a later time on the same GPU. */
  public HeldGpu plus(HeldGpu later) {
    return new HeldGpu(index, instance, model, use.plus(later.use), later.recent);
  }
}
