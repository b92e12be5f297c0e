package dev.gpumon.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Size;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The cluster's state as the operator last saw it. */
public record GpuMonitoringStatus(
    // Until the operator has seen a new resource, -1 makes Helm and Flux wait for it.
    @Default("-1") @Nullable Long observedGeneration,
    @Nullable List<Condition> conditions,
    @Nullable Exporter exporter,
    @Nullable Nodes nodes,
    @JsonPropertyDescription("GPUs that the agents report.") @Nullable Integer gpus,
    @JsonPropertyDescription(
            "Illegal processes on the nodes that are seen. Absent while none is seen.")
        @Nullable Integer illegalProcesses,
    @JsonPropertyDescription("The oldest illegal processes. Each node's GpuNodeReport has more.")
        @Size(max = MAX_FINDINGS)
        @Nullable List<Finding> findings,
    @JsonPropertyDescription("Your own alerts.") @Size(max = 64) @Nullable List<Alert> alerts,
    @JsonPropertyDescription("Where the operator and the agents run.") @Nullable String namespace) {

  public GpuMonitoringStatus(
      @Nullable Long observedGeneration,
      @Nullable List<Condition> conditions,
      @Nullable Exporter exporter,
      @Nullable Nodes nodes,
      @Nullable Integer gpus,
      @Nullable Integer illegalProcesses,
      @Nullable List<Finding> findings,
      @Nullable List<Alert> alerts) {
    this(
        observedGeneration,
        conditions,
        exporter,
        nodes,
        gpus,
        illegalProcesses,
        findings,
        alerts,
        null);
  }

  public record Alert(
      String name,
      @JsonPropertyDescription(
              "Whether it is delivered, and not known to be passed over by Prometheus. It does not"
                  + " mean firing.")
          boolean active,
      @JsonPropertyDescription("That of the condition RulesSelected, or WriteFailed.")
          String reason) {}

  public static final int MAX_FINDINGS = 20;
  public static final int MAX_NOTES = 64;

  public record Exporter(
      @Nullable String clusterPolicy,
      @Nullable String namespace,
      @Nullable String version,
      @JsonPropertyDescription("The metrics ConfigMap that the ClusterPolicy names.")
          @Nullable String configMap,
      @Nullable Integer updatedPods,
      @Nullable Integer totalPods,
      @JsonPropertyDescription("Where the CSV differs from what was asked for.")
          @Size(max = MAX_NOTES)
          @Nullable List<String> notes,
      @JsonPropertyDescription(
              "How far the wanted metrics are: Idle, Conflict, Waiting, RollingOut, Unverified,"
                  + " Passed, RollingBack or RolledBack. Unknown while the operator cannot tell.")
          @Nullable String phase) {
    public Exporter(
        @Nullable String clusterPolicy,
        @Nullable String namespace,
        @Nullable String version,
        @Nullable String configMap,
        @Nullable Integer updatedPods,
        @Nullable Integer totalPods,
        @Nullable List<String> notes) {
      this(clusterPolicy, namespace, version, configMap, updatedPods, totalPods, notes, null);
    }
  }

  public record Nodes(
      int total,
      int fullySeen,
      int partlySeen,
      int notSeen,
      @JsonPropertyDescription("Fully seen nodes out of all GPU nodes.") String summary) {}

  public record Finding(
      String node, String gpuUuid, int pid, String owner, String reason, String firstSeen) {}
}
