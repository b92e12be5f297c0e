package dev.gpumon.api.monitoring;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Size;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The status of a GpuMonitoring: the state of the cluster as the operator last saw it. */
public record GpuMonitoringStatus(
    // Until the operator has seen a new resource, -1 makes Helm and Flux wait for it.
    @JsonPropertyDescription("The generation of the spec that the operator last acted on.")
        @Default("-1")
        @Nullable Long observedGeneration,
    @JsonPropertyDescription("What works and what does not. gpumon status explains them.")
        @Nullable List<Condition> conditions,
    @JsonPropertyDescription("The dcgm-exporter that the GPU Operator runs.")
        @Nullable Exporter exporter,
    @JsonPropertyDescription("How many GPU nodes are seen.") @Nullable Nodes nodes,
    @JsonPropertyDescription("GPUs that the agents report.") @Nullable Integer gpus,
    @JsonPropertyDescription(
            "Illegal processes on the nodes that are seen. Absent while none is seen.")
        @Nullable Integer illegalProcesses,
    @JsonPropertyDescription("The oldest illegal processes. Each node's GpuNodeReport has more.")
        @Size(max = MAX_FINDINGS)
        @Nullable List<Finding> findings,
    @JsonPropertyDescription("Your own alerts.") @Size(max = 64) @Nullable List<Alert> alerts,
    @JsonPropertyDescription("Where the operator and the agents run.") @Nullable String namespace,
    @JsonPropertyDescription("The operator's release. Absent before 0.2.0.")
        @Nullable String version,
    @JsonPropertyDescription("The chart's mode: Manage or Observe.") @Nullable String mode) {

  public record Alert(
      @JsonPropertyDescription("As in spec.alerts.rules.") String name,
      @JsonPropertyDescription(
              "Whether it is delivered, and not known to be passed over by Prometheus. It does not"
                  + " mean firing.")
          boolean active,
      @JsonPropertyDescription("That of the condition RulesSelected, or WriteFailed.")
          String reason) {}

  public static final int MAX_FINDINGS = 20;
  public static final int MAX_NOTES = 64;

  public record Exporter(
      @JsonPropertyDescription("The ClusterPolicy or GPUCluster in force.")
          @Nullable String clusterPolicy,
      @JsonPropertyDescription("Where the exporter runs.") @Nullable String namespace,
      @JsonPropertyDescription("The exporter's version, if it is known.") @Nullable String version,
      @JsonPropertyDescription("The metrics ConfigMap that the ClusterPolicy names.")
          @Nullable String configMap,
      @JsonPropertyDescription("Exporter pods that are Ready on that ConfigMap.")
          @Nullable Integer updatedPods,
      @JsonPropertyDescription("Exporter pods that should run.") @Nullable Integer totalPods,
      @JsonPropertyDescription("Where the CSV differs from what was asked for.")
          @Size(max = MAX_NOTES)
          @Nullable List<String> notes,
      @JsonPropertyDescription(
              "How far the wanted metrics are: Idle, Conflict, Waiting, RollingOut, Unverified,"
                  + " Passed, RollingBack or RolledBack. Unknown while the operator cannot tell.")
          @Nullable String phase) {}

  public record Nodes(
      @JsonPropertyDescription("All GPU nodes.") int total,
      @JsonPropertyDescription("Those with a Ready agent and no blind spot.") int fullySeen,
      @JsonPropertyDescription("Those whose agent has a blind spot, but sees processes.")
          int partlySeen,
      @JsonPropertyDescription("Those with no Ready agent, or a blind one.") int notSeen,
      @JsonPropertyDescription("Fully seen nodes out of all GPU nodes.") String summary) {}

  public record Finding(
      @JsonPropertyDescription("Where it runs.") String node,
      @JsonPropertyDescription("The card's UUID.") String gpuUuid,
      @JsonPropertyDescription("Its process id on the node.") int pid,
      @JsonPropertyDescription("The workload, or the host user and systemd unit.") String owner,
      @JsonPropertyDescription("How it got the GPU, such as Privileged.") String reason,
      @JsonPropertyDescription("When it was first seen.") String firstSeen) {}
}
