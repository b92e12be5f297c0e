package dev.gpumon.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Required;
import org.jspecify.annotations.Nullable;

/** One finding: a process on a GPU that it has no right to. */
public record IllegalProcess(
    @JsonPropertyDescription(
            "The PID, its start time and the device: this stays unique when PIDs are reused.")
        @Required
        String id,
    @Required int pid,
    @Required String name,
    @Required String gpuUuid,
    @Required int gpuIndex,
    @Nullable Integer gpuInstance,
    @JsonPropertyDescription("The workload, or the host user and systemd unit.") @Required
        String owner,
    @Nullable String namespace,
    @Nullable String pod,
    @Nullable String podUid,
    @Nullable String container,
    @Required String reason,
    @Required String message,
    @Required String fix,
    @JsonPropertyDescription("The pod whose GPU it is using, as namespace/name.")
        @Nullable String gpuHolder,
    @Required String firstSeen,
    @JsonPropertyDescription("When it ended, stopped being illegal or went out of sight.")
        @Nullable String lastSeen) {

  /** What happened and what to do, for an Event or a log. */
  public String sentence() {
    return sentence(gpuHolder);
  }

  /** The same for its own namespace, which is not told who else holds the GPU. */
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

  /** For a cache: a fleet's findings say mostly the same, so they share their texts. */
  public IllegalProcess shared() {
    return new IllegalProcess(
        id,
        pid,
        name.intern(),
        gpuUuid.intern(),
        gpuIndex,
        gpuInstance,
        owner.intern(),
        shared(namespace),
        shared(pod),
        shared(podUid),
        shared(container),
        reason.intern(),
        message.intern(),
        fix.intern(),
        shared(gpuHolder),
        firstSeen.intern(),
        lastSeen);
  }

  static @Nullable String shared(@Nullable String text) {
    return text == null ? null : text.intern();
  }
}
