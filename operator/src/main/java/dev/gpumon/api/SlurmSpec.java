package dev.gpumon.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gpumon.support.Durations;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** spec.slurm, as written. */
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
    @JsonPropertyDescription("Time between two polls. Default 30s.")
        @Pattern(GpuMonitoringSpec.DURATION)
        @Nullable String interval) {
  /**
   * Checked and with its defaults. The URL is checked later, so that a bad one stops only the
   * collector.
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

  static @Nullable Resolved resolve(@Nullable SlurmSpec spec) {
    return spec == null
        ? null
        : new Resolved(
            Checks.required("spec.slurm.url", spec.url()),
            Checks.matching("spec.slurm.user", spec.user(), ForwardingSpec.USER, "a user name"),
            KeyRef.require("spec.slurm.tokenSecretRef", spec.tokenSecretRef(), "token"),
            KeyRef.resolve("spec.slurm.caSecretRef", spec.caSecretRef(), "ca.crt"),
            Durations.parse(
                "spec.slurm.interval", requireNonNullElse(spec.interval(), "30s"), "1s", "4m"));
  }
}
