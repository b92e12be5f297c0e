package dev.gpumon.controller.plan.exporter;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.ExporterSettings;
import dev.gpumon.api.ExporterSpec;
import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.ExporterPods;
import dev.gpumon.controller.observe.Stack;
import dev.gpumon.controller.plan.Finding;
import dev.gpumon.controller.plan.Plan;
import dev.gpumon.controller.plan.Step;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Set;

/** The metrics ConfigMaps, and the field of the ClusterPolicy that points the exporter at one. */
public final class ExporterPlanner {
  public static final String INVALID = "InvalidMetrics";
  static final String CONFIGURED = "ExporterConfigured";
  static final String FOR_GIT = "dcgmExporter: {config: {name: " + Stack.FIXED_NAME + "}}";

  private ExporterPlanner() {}

  public static Plan plan(ExporterSettings settings, Cluster cluster, String ourNamespace) {
    ClusterPolicy policy = cluster.stack().policy();
    if (settings.mode() == ExporterSpec.Mode.UNMANAGED) {
      return idle(cluster, "Unmanaged", "spec.exporter.mode is Unmanaged.");
    }
    if (policy == null) {
      return idle(
          cluster,
          "NoClusterPolicy",
          "There is no NVIDIA ClusterPolicy or GPUCluster. One will be picked up when it appears.");
    }
    if (policy.namespace() == null) {
      return idle(
          cluster,
          "NamespaceUnknown",
          "Waiting for the GPU Operator to set status.namespace on " + policy.describe() + ".");
    }
    if (!policy.exporterEnabled()) {
      return idle(
          cluster,
          "ExporterDisabled",
          policy.describe() + " has dcgmExporter.enabled set to false.");
    }
    return new Pass(cluster, policy, policy.namespace()).configure(settings, ourNamespace);
  }

  /**
   * Puts the field back as it was found; on later passes, removes the ConfigMaps that fall out of
   * use.
   */
  public static Plan release(Cluster cluster) {
    ClusterPolicy policy = cluster.stack().policy();
    if (policy != null && policy.namespace() != null) {
      return new Pass(cluster, policy, policy.namespace()).release();
    }
    return Plan.of(policy == null ? List.of(pruneExcept(Set.of(), cluster)) : List.of(), List.of());
  }

  /** Our ConfigMaps for the exporter. */
  public static List<HasMetadata> configMaps(Cluster cluster) {
    return cluster.ours().stream()
        .filter(
            object -> object instanceof ConfigMap && Stack.isOurs(object.getMetadata().getName()))
        .toList();
  }

  /**
   * Deletes those that nothing names or mounts, but only once the exporter has caught up with the
   * policy.
   */
  static List<Step> pruneExcept(Set<String> keep, Cluster cluster) {
    ClusterPolicy policy = cluster.stack().policy();
    String named = policy == null ? "" : requireNonNullElse(policy.configName(), "");
    ExporterPods exporter = cluster.stack().exporter();
    if (!exporter.caughtUp()
        || (policy != null
            && exporter.daemonSet() != null
            && !exporter.nextConfigMap().equals(named))) {
      return List.of();
    }
    return configMaps(cluster).stream()
        .filter(
            map -> {
              String name = map.getMetadata().getName();
              return !keep.contains(name) && !name.equals(named) && !exporter.need(name);
            })
        .<Step>map(Step.Delete::new)
        .toList();
  }

  private static Plan idle(Cluster cluster, String reason, String message) {
    ClusterPolicy policy = cluster.stack().policy();
    Plan release = release(cluster);
    return new Plan(
        release.sequences(),
        List.of(new Finding(CONFIGURED, false, reason, message)),
        null,
        policy == null
            ? null
            : new GpuMonitoringStatus.Exporter(
                policy.name(), policy.namespace(), null, null, null, null, null),
        release.waiting());
  }
}
