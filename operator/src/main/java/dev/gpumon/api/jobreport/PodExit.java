package dev.gpumon.api.jobreport;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** How one of a job's pods ended. */
public record PodExit(
    @JsonPropertyDescription("When it ended.") Instant time,
    @JsonPropertyDescription("The pod's name.") String pod,
    @JsonPropertyDescription(
            "Succeeded, Failed, or Stopped for a pod that was deleted while it ran.")
        String outcome,
    @JsonPropertyDescription("The exit code of the container that failed.")
        @Nullable Integer exitCode,
    @JsonPropertyDescription("Kubernetes' word for the failure, such as OOMKilled or Evicted.")
        @Nullable String reason) {

  public boolean is(JobPhase phase) {
    return outcome.equals(phase.name());
  }
}
