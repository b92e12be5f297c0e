package dev.gpumon.api.nodereport;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

/** One finding in a node's report: a process on a GPU that it has no right to use. */
public record IllegalProcess(
    @JsonPropertyDescription(
            "The PID, its start time and the device: this stays unique when PIDs are reused.")
        @Required
        String id,
    @JsonPropertyDescription("Its process id on the node.") @Required @JsonProperty(required = true)
        int pid,
    @JsonPropertyDescription("The name that the process gives itself.") @Required String name,
    @JsonPropertyDescription("The card's UUID.") @Required String gpuUuid,
    @JsonPropertyDescription("The card's number on its node, as nvidia-smi shows it.")
        @Required
        @JsonProperty(required = true)
        int gpuIndex,
    @JsonPropertyDescription("The id of the MIG instance. Absent for a whole card.")
        @Nullable Integer gpuInstance,
    @JsonPropertyDescription("The workload, or the host user and systemd unit.") @Required
        String owner,
    @JsonPropertyDescription("Absent outside a pod, as are pod, podUid and container.")
        @Nullable String namespace,
    @JsonPropertyDescription("The pod's name.") @Nullable String pod,
    @JsonPropertyDescription("The pod's UID.") @Nullable String podUid,
    @JsonPropertyDescription("The container's name.") @Nullable String container,
    @JsonPropertyDescription("How it got the GPU, such as Privileged.") @Required String reason,
    @JsonPropertyDescription("The same in words.") @Required String message,
    @JsonPropertyDescription("What to do about it, and how to prevent it.") @Required String fix,
    @JsonPropertyDescription("The pod whose GPU it is using, as namespace/name.")
        @Nullable String gpuHolder,
    @JsonPropertyDescription("When it was first seen.") @Required String firstSeen,
    @JsonPropertyDescription("When it ended, stopped being illegal or went out of sight.")
        @Nullable String lastSeen) {

  /** Says what happened and what to do, for an Event or a log. */
  public String sentence() {
    return sentence(gpuHolder);
  }

  /**
   * Like {@link #sentence()}, for the process's own namespace, which must not learn who else holds
   * the GPU.
   */
  public String sentenceForItsOwner() {
    return sentence(gpuHolder == null ? null : "another pod");
  }

  private String sentence(@Nullable String holder) {
    return "Process %s (PID %d) of %s%s on GPU %d%s %s. %s"
        .formatted(
            name,
            pid,
            owner,
            container == null ? "" : ", container " + container + ",",
            gpuIndex,
            holder == null ? "" : " (granted to " + holder + ")",
            message,
            fix);
  }

  public IllegalProcess withHolder(@Nullable String holder) {
    return new IllegalProcess(
        id,
        pid,
        name,
        gpuUuid,
        gpuIndex,
        gpuInstance,
        owner,
        namespace,
        pod,
        podUid,
        container,
        reason,
        message,
        fix,
        holder,
        firstSeen,
        lastSeen);
  }

  public IllegalProcess endedAt(String time) {
    return new IllegalProcess(
        id,
        pid,
        name,
        gpuUuid,
        gpuIndex,
        gpuInstance,
        owner,
        namespace,
        pod,
        podUid,
        container,
        reason,
        message,
        fix,
        gpuHolder,
        firstSeen,
        time);
  }
}
