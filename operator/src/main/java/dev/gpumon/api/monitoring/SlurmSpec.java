package dev.gpumon.api.monitoring;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.api.settings.SpecChecks;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The section spec.slurm of a GpuMonitoring, as the user wrote it. */
public record SlurmSpec(
    @JsonPropertyDescription("slurmrestd's address, such as http://slurm-restapi.slurm:6820.")
        @Required
        @Size(max = 2000)
        @Nullable String url,
    @JsonPropertyDescription("The user whose token it is. It must see every job.")
        @Required
        @Pattern(ForwardingSpec.USER)
        @Nullable String user,
    @JsonPropertyDescription("Read again at each poll. Its key defaults to token.") @Required
        @Nullable KeyRef tokenSecretRef,
    @JsonPropertyDescription("A private CA, in PEM. Its key defaults to ca.crt.")
        @Nullable KeyRef caSecretRef,
    @JsonPropertyDescription("Time between two polls, from 1s to 4m. Default 30s.")
        @Pattern(GpuMonitoringSpec.DURATION)
        @Size(max = 32)
        @ValidationRule(
            value = "duration(self) >= duration('1s') && duration(self) <= duration('4m')",
            message = "must be between 1s and 4m")
        @Nullable String interval) {
  /**
   * The section after its checks, with its defaults. The URL is checked later, so that a bad one
   * stops only the collector.
   */
  public record Resolved(
      String url,
      String user,
      KeyRef.Resolved token,
      KeyRef.@Nullable Resolved ca,
      Duration interval) {
    public List<KeyRef.Resolved> secrets() {
      return ca == null ? List.of(token) : List.of(token, ca);
    }
  }

  public static @Nullable Resolved resolve(@Nullable SlurmSpec spec) {
    if (spec == null) {
      return null;
    }
    return new Resolved(
        SpecChecks.required("spec.slurm.url", spec.url()),
        SpecChecks.matching("spec.slurm.user", spec.user(), ForwardingSpec.USER, "a user name"),
        KeyRef.require("spec.slurm.tokenSecretRef", spec.tokenSecretRef(), "token"),
        KeyRef.resolve("spec.slurm.caSecretRef", spec.caSecretRef(), "ca.crt"),
        SpecChecks.duration(
            "spec.slurm.interval", requireNonNullElse(spec.interval(), "30s"), "1s", "4m"));
  }
}
