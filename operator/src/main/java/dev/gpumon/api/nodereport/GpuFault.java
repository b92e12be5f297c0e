package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A fault in a node's report: something that needs a reset, a reboot or a new card. It stays in the
 * report until there is evidence of a repair.
 */
public record GpuFault(
    @JsonPropertyDescription("The same for as long as the fault stands.") @Required String id,
    @JsonPropertyDescription(
            "Xid, SXid, DriverRequest, RebootRequest, GpuLost, GpuMissing, RowRemapping,"
                + " RetiredPages, SramThreshold or RepeatOffender.")
        @Required
        String cause,
    @JsonPropertyDescription("Of the XID or SXid.") @Nullable Integer code,
    @JsonPropertyDescription("Reset, Reboot, Inspect or Replace.") @Required String action,
    @JsonPropertyDescription(
            "Absent for an NVSwitch, for a RebootRequest, and for a card that could not be"
                + " identified.")
        @Nullable String gpuUuid,
    @JsonPropertyDescription("The card's number on its node, as nvidia-smi shows it.")
        @Nullable Integer gpuIndex,
    @JsonPropertyDescription("Where the device is on the PCI bus.") @Required String pciAddress,
    @JsonPropertyDescription("What happened, and what to do.") @Required String message,
    @JsonPropertyDescription("When it was found.") @Required String firstSeen,
    @JsonPropertyDescription("The boot of the node in which it was found.") @Required String bootId,
    @JsonPropertyDescription("The pods that were on the GPU.") @Required @Size(max = MAX_PODS)
        List<AffectedPod> hitPods) {
  public static final int MAX_PODS = 16;

  /** Whether this is the driver's request for a reboot, made on all of the node's GPUs. */
  public boolean hitsEveryGpu() {
    return cause.equals("RebootRequest");
  }

  /** Whether it leaves none of the node's GPUs fit for work, as an NVSwitch's fault does too. */
  public boolean hitsWholeNode() {
    return hitsEveryGpu()
        || cause.equals("SXid")
        || (cause.equals("RepeatOffender") && gpuUuid == null);
  }

  public record AffectedPod(
      @JsonPropertyDescription("The pod's namespace.") @Required String namespace,
      @JsonPropertyDescription("The pod's name.") @Required String name,
      @JsonPropertyDescription("The pod's UID.") @Required String uid) {}
}
