package dev.gpumon.api.nodereport;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.verdict.Device;
import io.fabric8.generator.annotation.Required;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A pod or a Slurm job, and the GPU or MIG instance that it holds. It has no figure that keeps
 * changing, such as utilization, since each change would cost a write of the report.
 */
public record GpuHolder(
    @JsonPropertyDescription("The card's UUID.") @Required String gpuUuid,
    @JsonPropertyDescription("The card's number on its node, as nvidia-smi shows it.") @Required
        int gpuIndex,
    @JsonPropertyDescription("The id of the MIG instance. Absent for a whole card.")
        @Nullable Integer gpuInstance,
    @JsonPropertyDescription("The card's model.") @Required String model,
    @JsonPropertyDescription("Absent for a Slurm job, as are pod and podUid.")
        @Nullable String namespace,
    @JsonPropertyDescription("The pod's name.") @Nullable String pod,
    @JsonPropertyDescription("The pod's UID.") @Nullable String podUid,
    @JsonPropertyDescription("Its kind and name, such as Job/train.") @Required String workload,
    @JsonPropertyDescription("How much of the whole card it holds, from 0 to 1.") @Required
        double share,
    @JsonPropertyDescription("The memory that it asked for, else its share of the card's.")
        @Required
        long memoryBytes,
    @JsonPropertyDescription("When it got the GPU, as far as the agent knows.") @Required
        String since,
    @JsonPropertyDescription("Set once its own processes have done no work for five minutes.")
        @Nullable String idleSince,
    @JsonPropertyDescription(
            "False where its work cannot be measured. It is then never called idle.")
        @Required
        boolean measured,
    @JsonPropertyDescription("Illegal processes on what it holds.") @Required int intruders) {

  /** Identifies this holder among those of its node. */
  public String key() {
    return key(requireNonNullElse(podUid, workload), gpuUuid, gpuInstance);
  }

  public static String key(String owner, String gpuUuid, @Nullable Integer gpuInstance) {
    return owner + "/" + gpuUuid + (gpuInstance == null ? "" : "/" + gpuInstance);
  }

  /** Whether the process runs on the device that this holder holds. */
  public boolean hosts(IllegalProcess process) {
    return new Device(gpuUuid, gpuInstance, null)
        .overlaps(new Device(process.gpuUuid(), process.gpuInstance(), null));
  }

  /**
   * Counts the illegal processes on all the devices of these holders. A device that several holders
   * share is counted once.
   */
  public static int intruders(List<GpuHolder> holders) {
    Map<String, Integer> byDevice = new HashMap<>();
    for (GpuHolder holder : holders) {
      byDevice.merge(
          key("", holder.gpuUuid(), holder.gpuInstance()), holder.intruders(), Math::max);
    }
    return byDevice.values().stream().mapToInt(count -> Math.max(0, count)).sum();
  }
}
