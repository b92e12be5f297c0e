package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import org.jspecify.annotations.Nullable;

/** The section spec.jobs of a GpuMonitoring, as the user wrote it. JobSettings checks it. */
public record JobsSpec(
    @JsonPropertyDescription("For how many days after a job's end its report is kept. Default 30.")
        @Min(1)
        @Max(3660)
        @Nullable Integer retentionDays,
    @JsonPropertyDescription(
            "How long a pod's GPU must be idle before the pod gets the Event GpuIdle, from 5m to"
                + " 720h. Default 1h.")
        @Pattern(GpuMonitoringSpec.DURATION)
        @Size(max = 32)
        @ValidationRule(
            value = "duration(self) >= duration('5m') && duration(self) <= duration('720h')",
            message = "must be between 5m and 720h")
        @Nullable String idleAfter) {}
