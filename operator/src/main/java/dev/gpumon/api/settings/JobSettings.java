package dev.gpumon.api.settings;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.monitoring.JobsSpec;
import dev.gpumon.base.input.BadInputException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The section spec.jobs, checked and with its defaults. */
public record JobSettings(int retentionDays, Duration idleAfter) {
  public static JobSettings of(@Nullable JobsSpec written) {
    JobsSpec spec = SpecChecks.orEmpty(written, JobsSpec.class);
    int days = requireNonNullElse(spec.retentionDays(), 30);
    if (days < 1 || days > 3660) {
      throw new BadInputException("spec.jobs.retentionDays: must be between 1 and 3660");
    }
    return new JobSettings(
        days,
        SpecChecks.duration(
            "spec.jobs.idleAfter", requireNonNullElse(spec.idleAfter(), "1h"), "5m", "720h"));
  }
}
