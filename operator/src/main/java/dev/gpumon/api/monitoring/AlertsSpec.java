package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The section spec.alerts of a GpuMonitoring, as the user wrote it. AlertSettings checks it and
 * fills in its defaults. The enum constants are spelt as users write them.
 */
public record AlertsSpec(
    @JsonPropertyDescription("Built-in alerts to leave out.") @Size(max = 64)
        @Nullable List<BuiltIn> disabledAlerts,
    @JsonPropertyDescription("Your own alerts.") @Size(max = 64) @Nullable List<Rule> rules,
    @JsonPropertyDescription(
            "False leaves out every alert, your own too. The recording rules stay, for the"
                + " dashboards. Default true.")
        @Nullable Boolean enabled,
    @JsonPropertyDescription(
            "Where your people can read the runbook, docs/reference/alerts.md. Each built-in"
                + " alert's runbook_url is this, a # and the alert's name in lower case.")
        @Pattern(AlertsSpec.RUNBOOK)
        @Nullable String runbookBaseUrl) {
  public static final String RUNBOOK = "^https?://[^\\s#{}]+$";

  public static final String ALERT_NAME = "^[A-Za-z][A-Za-z0-9_-]{0,62}$";

  public enum BuiltIn {
    GpuLowUtilization,
    GpuHighTemperature,
    GpuHardwareThrottling,
    GpuRetiredPages,
    GpuRowRemapFailure,
    GpuXidRestartJob,
    GpuXidReset,
    GpuXidReboot,
    GpuXidReplace,
    GpuXidUnknown,
    GpuNodeCheckFailed,
    GpuClusterCheckFailed,
    GpuIllegalProcess,
    GpuCoverageLost,
    GpuNodesSilent,
    GpuOperatorNotScraped,
    GpuRolloutFailed,
    GpuStarvedOfData,
    GpuWorkNotOnGpu,
    GpuIdleCapacity,
    GpuStraggler,
    GpuCooling,
    GpuNotRealLoad,
    GpuForwardingBacklog,
    GpuForwardingRejected,
    SlurmBacklog,
    SlurmOversized,
    SlurmNodesDown,
    SlurmCollectorFailing,
    BeeGfsQuotaNearlyFull,
    GpuExporterNotServing,
    GpuOperatorFailing,
    GpuMaintenanceStuck,
    GpuNeedsRepair,
    GpuCordonCapReached,
    GpuWaitingBehindIdle,
    GpuRepeatOffender
  }

  /**
   * What a user's rule can measure. IllegalProcesses, and the constants that start with Gpu or Pod,
   * can be limited to a namespace.
   */
  public enum Measure {
    GpuUtilization,
    GpuMemoryCopyUtilization,
    GpuMemoryUsedPercent,
    GpuTemperature,
    GpuMemoryTemperature,
    GpuPower,
    PodGpuUtilization,
    PodGpuMemoryUsedPercent,
    IllegalProcesses,
    NodeCpuPercent,
    NodeMemoryPercent,
    NodeDiskTemperature,
    NodeLoggedInUsers
  }

  public enum Comparison {
    Above,
    AtLeast,
    Below,
    AtMost,
    Equal
  }

  @ValidationRule(
      value = "!has(self.__namespace__) || !self.metric.startsWith('Node')",
      message = "a metric of a node has no namespace")
  @ValidationRule(
      value =
          "!self.metric.matches('Percent$|Utilization$') || (self.threshold >= 0.0 &&"
              + " self.threshold <= 100.0)",
      message = "this metric's threshold is a percentage, from 0 to 100")
  public record Rule(
      @JsonPropertyDescription("The alert's name in Prometheus.") @Required @Pattern(ALERT_NAME)
          @Nullable String name,
      @JsonPropertyDescription(
              "Utilization is in percent, temperature in Celsius and power in watts.")
          @Required
          @Nullable Measure metric,
      @JsonPropertyDescription("How the metric must compare with the threshold.") @Required
          @Nullable Comparison operator,
      @JsonPropertyDescription("In the metric's unit.") @Required @Nullable Double threshold,
      @JsonProperty("for")
          @JsonPropertyDescription("How long it must hold. Default 5m.")
          @Pattern(GpuMonitoringSpec.DURATION)
          @Nullable String duration,
      @JsonPropertyDescription("info, warning (default) or critical.")
          @Pattern("^(info|warning|critical)$")
          @Nullable String severity,
      @JsonPropertyDescription("More labels for the alert.") @Size(max = 16)
          @Nullable Map<String, String> labels,
      @JsonPropertyDescription("Only this node.") @Pattern(KeyRef.OBJECT) @Nullable String node,
      @JsonPropertyDescription("Only this namespace's pods, or the GPUs that they have.")
          @Pattern(GpuMonitoringSpec.NAME)
          @Nullable String namespace) {}
}
