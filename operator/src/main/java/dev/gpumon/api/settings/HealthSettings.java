package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.gpumon.api.monitoring.HealthSpec;
import dev.gpumon.base.input.BadInputException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The section spec.health, checked and with its defaults, for the agent and the operator. */
public record HealthSettings(
    Set<HealthSpec.Check> disabled,
    Duration kernelErrorWindow,
    List<String> ignoredKernelErrors,
    int maxLoggedInUsers,
    Duration uncordonAfter,
    int repeatLimit,
    Set<String> cordonOn) {
  public static HealthSettings of(@Nullable HealthSpec written) {
    HealthSpec spec = SpecChecks.orEmpty(written, HealthSpec.class);
    // The cap is not kept here, but a bad one must fail the whole spec.
    var unused = CordonCap.of(spec);
    int maxUsers = requireNonNullElse(spec.maxLoggedInUsers(), Integer.MAX_VALUE);
    if (maxUsers < 0) {
      throw new BadInputException("spec.health.maxLoggedInUsers: must be at least 0");
    }
    int repeatLimit = requireNonNullElse(spec.repeatLimit(), 3);
    if (repeatLimit != 0 && (repeatLimit < 2 || repeatLimit > 20)) {
      throw new BadInputException("spec.health.repeatLimit: must be 0, or from 2 to 20");
    }
    return new HealthSettings(
        Set.copyOf(SpecChecks.list("spec.health.disabledChecks", spec.disabledChecks(), 32)),
        SpecChecks.duration(
            "spec.health.kernelErrorWindow",
            requireNonNullElse(spec.kernelErrorWindow(), "15m"),
            "1m",
            "24h"),
        SpecChecks.allMatching(
            "spec.health.ignoredKernelErrors",
            spec.ignoredKernelErrors(),
            64,
            ".{1,200}",
            "a line of 1 to 200 characters"),
        maxUsers,
        SpecChecks.duration(
            "spec.health.uncordonAfter",
            requireNonNullElse(spec.uncordonAfter(), "10m"),
            "0s",
            "24h"),
        repeatLimit,
        SpecChecks.list("spec.health.cordonOn", spec.cordonOn(), 4).stream()
            .map(Enum::name)
            .collect(toUnmodifiableSet()));
  }
}
