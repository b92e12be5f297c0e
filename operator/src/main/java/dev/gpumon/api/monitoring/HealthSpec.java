package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The section spec.health of a GpuMonitoring, as the user wrote it. HealthSettings checks it and
 * fills in its defaults.
 */
public record HealthSpec(
    @JsonPropertyDescription("Checks not to run.") @Size(max = 32)
        @Nullable List<Check> disabledChecks,
    @JsonPropertyDescription(
            "How long an error in the kernel log fails KernelErrors, from 1m to 24h. Default 15m.")
        @Pattern(GpuMonitoringSpec.DURATION)
        @Size(max = 32)
        @ValidationRule(
            value = "duration(self) >= duration('1m') && duration(self) <= duration('24h')",
            message = "must be between 1m and 24h")
        @Nullable String kernelErrorWindow,
    @JsonPropertyDescription("Kernel errors that contain one of these texts do not count.")
        @Size(max = 64)
        @Nullable List<String> ignoredKernelErrors,
    @JsonPropertyDescription("More users than this fail LoggedInUsers. Default: no limit.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        @Nullable Integer maxLoggedInUsers,
    @JsonPropertyDescription(
            "Under the chart's nodeActions: Cordon, how many nodes may be cordoned at once: a"
                + " number, or a percentage of the GPU nodes. Default 10%, and at least one node.")
        @ValidationRule(
            value =
                "type(self) == int ? self >= 0 && self <= 1000000 :"
                    + " self.matches('^(100|[1-9]?[0-9])%$')",
            message = "must be a number of nodes, or a percentage like 10%")
        @Nullable IntOrString maxCordoned,
    @JsonPropertyDescription(
            "How long a node must be healthy before gpumon lifts its own cordon, up to 24h. Default"
                + " 10m.")
        @Pattern(GpuMonitoringSpec.DURATION)
        @Size(max = 32)
        @ValidationRule(
            value = "duration(self) <= duration('24h')",
            message = "must be at most 24h")
        @Nullable String uncordonAfter,
    @JsonPropertyDescription(
            "This many incidents in 30 days make a card a repeat offender, which keeps a fault"
                + " until gpumon clear. From 2 to 20, or 0 for never. Default 3.")
        @Min(0)
        @Max(20)
        @ValidationRule(value = "self != 1", message = "must be 0, or from 2 to 20")
        @Nullable Integer repeatLimit,
    @JsonPropertyDescription(
            "The checks of links whose failure cordons a node, under the chart's nodeActions:"
                + " Cordon, and counts as a repeat. Default: none.")
        @Size(max = 4)
        @Nullable List<Link> cordonOn) {

  /** The checks whose failure gives a Node the condition GpuDegraded. */
  public enum Link {
    NvLink,
    PcieLink,
    Fabric,
    InfiniBand
  }

  /** The health checks, spelt as users write them. */
  public enum Check {
    GpuDriver,
    NvLink,
    PcieLink,
    PowerManagement,
    Power,
    Temperature,
    Ecc,
    RetiredPages,
    RowRemapping,
    Xid,
    KernelErrors,
    Smart,
    BeeGfs,
    LoggedInUsers,
    Recovery,
    Fabric,
    InfiniBand,
    PodsRunning,
    NodesReady,
    WorkerNodesReady,
    ControlPlane;

    /** The checks that the agent runs on its node. The operator runs the others. */
    public static Set<Check> ofNodes() {
      return EnumSet.complementOf(
          EnumSet.of(PodsRunning, NodesReady, WorkerNodesReady, ControlPlane));
    }
  }
}
