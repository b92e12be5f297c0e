package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The history of one XID or SXid code on one device, from the kernel log, in a node's report. */
public record XidRecord(
    @JsonPropertyDescription("Xid for a GPU, SXid for an NVSwitch.") @Required String kind,
    @JsonPropertyDescription("Its number.") @Required @JsonProperty(required = true) int code,
    @JsonPropertyDescription("Where the device is on the PCI bus.") @Required String pciAddress,
    @JsonPropertyDescription("Absent for an NVSwitch, and for a card that could not be identified.")
        @Nullable String gpuUuid,
    @JsonPropertyDescription("None, RestartJob, Reset, Reboot, Replace or Unknown.") @Required
        String action,
    @JsonPropertyDescription("How often it has happened.") @Required long count,
    @JsonPropertyDescription("When it last happened.") @Required String lastSeen,
    @JsonPropertyDescription("The pods on the GPU when it last happened, as namespace/name.")
        @Required
        @Size(max = MAX_PODS)
        List<String> pods,
    @JsonPropertyDescription("In how many boots of the node it has happened.") @Required int boots,
    @JsonPropertyDescription("With sequence, the last kernel log record that was counted.")
        @Required
        String bootId,
    @JsonPropertyDescription("The number of that record in the kernel log.") @Required
        long sequence) {
  public static final int MAX_PODS = 8;

  /** Whether it ends a process, and leaves the GPU fit for work. */
  public boolean endsJob() {
    return action.equals("RestartJob");
  }
}
