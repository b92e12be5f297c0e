package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The section spec.exporter of a GpuMonitoring, as the user wrote it. ExporterSettings checks it
 * and fills in its defaults.
 */
public record ExporterSpec(
    @JsonPropertyDescription(
            "Managed (default) points the ClusterPolicy at our metrics. ConfigMapOnly keeps"
                + " gpumon-dcgm-metrics for a ClusterPolicy in Git to name. Unmanaged leaves the"
                + " exporter alone.")
        @Nullable Mode mode,
    @JsonPropertyDescription(
            "Where another tool names a metrics ConfigMap: Report (default) stalls, and Force takes"
                + " over and keeps its fields.")
        @Nullable ConflictPolicy conflictPolicy,
    @JsonPropertyDescription(
            "The exporter's version, such as 4.5.3-4.8.2, where its image tag does not tell.")
        @Pattern(GpuMonitoringSpec.EXPORTER_TAG)
        @Nullable String versionOverride,
    @JsonPropertyDescription("Which of DCGM's fields the exporter collects.")
        @Nullable Metrics metrics) {
  public enum Mode {
    @JsonProperty("Managed")
    MANAGED,
    @JsonProperty("ConfigMapOnly")
    CONFIG_MAP_ONLY,
    @JsonProperty("Unmanaged")
    UNMANAGED
  }

  public enum ConflictPolicy {
    @JsonProperty("Report")
    REPORT,
    @JsonProperty("Force")
    FORCE
  }

  public record Metrics(
      @JsonPropertyDescription("Groups of our fields to leave out.") @Size(max = 16)
          @Nullable List<Group> disabledGroups,
      @JsonPropertyDescription("More fields, laid over ours and the CSV's.") @Size(max = 127)
          @Nullable List<Field> extraFields,
      @JsonPropertyDescription(
              "Your own CSV, in the operator's namespace, laid over ours. Its key defaults to"
                  + " dcgm-metrics.csv.")
          @Nullable KeyRef configMapKeyRef) {}

  public enum Group {
    @JsonProperty("Utilization")
    UTILIZATION,
    @JsonProperty("Memory")
    MEMORY,
    @JsonProperty("Clocks")
    CLOCKS,
    @JsonProperty("Temperature")
    TEMPERATURE,
    @JsonProperty("Power")
    POWER,
    @JsonProperty("Errors")
    ERRORS,
    @JsonProperty("Violations")
    VIOLATIONS,
    @JsonProperty("Profiling")
    PROFILING,
    @JsonProperty("Identity")
    IDENTITY
  }

  public record Field(
      @JsonPropertyDescription("A DCGM field, such as DCGM_FI_DEV_ECC_DBE_VOL_TOTAL.")
          @Required
          @Size(max = 100)
          @Nullable String name,
      @JsonPropertyDescription("gauge, counter or label.")
          @Required
          @Pattern("^(gauge|counter|label)$")
          @Nullable String type,
      @JsonPropertyDescription("The metric's help text.") @Size(max = 300) @Nullable String help) {}
}
