package dev.gpumon.controller.plan;

import dev.gpumon.api.GpuMonitoringSpec;
import dev.gpumon.api.GpuMonitoringStatus;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.ExporterPods;
import dev.gpumon.dcgm.ExporterVersion;
import dev.gpumon.dcgm.MetricsCsv;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The metrics ConfigMap, and the one field of the ClusterPolicy that points the exporter at it. */
final class ExporterPlanner {
  private static final String CONFIGURED = "ExporterConfigured";

  private ExporterPlanner() {}

  static Plan plan(Settings settings, Cluster cluster) {
    ClusterPolicy policy = cluster.policy();
    if (settings.exporterMode() == GpuMonitoringSpec.ExporterMode.UNMANAGED) {
      return idle(release(cluster), policy, "Unmanaged", "spec.exporter.mode is Unmanaged.");
    }
    if (policy == null) {
      return idle(
          release(cluster),
          null,
          "NoClusterPolicy",
          "There is no NVIDIA ClusterPolicy. It will be picked up when it appears.");
    }
    if (policy.namespace() == null) {
      return idle(
          List.of(),
          policy,
          "NamespaceUnknown",
          "Waiting for the GPU Operator to set status.namespace on ClusterPolicy "
              + policy.name()
              + ".");
    }
    if (!policy.exporterEnabled()) {
      return idle(
          release(cluster),
          policy,
          "ExporterDisabled",
          "ClusterPolicy " + policy.name() + " has dcgmExporter.enabled set to false.");
    }
    return manage(
        policy, policy.namespace(), version(settings, policy, cluster.exporter()), cluster);
  }

  /**
   * Puts the field back as it was found; on later passes, removes the ConfigMaps that fall out of
   * use.
   */
  static List<Step> release(Cluster cluster) {
    ClusterPolicy policy = cluster.policy();
    if (policy == null || !policy.ownedByUs()) {
      return MetricsConfigMaps.pruneExcept(null, cluster);
    }
    if ("".equals(policy.configName())) {
      return List.of(new Step.Disown(policy));
    }
    boolean backToEmpty =
        policy.otherOwners().isEmpty() && MetricsConfigMaps.originallyEmpty(policy, cluster);
    return List.of(new Step.SetConfig(policy, backToEmpty ? "" : null, false));
  }

  private static Plan manage(
      ClusterPolicy policy, String namespace, @Nullable ExporterVersion version, Cluster cluster) {
    String csv = MetricsCsv.forVersion(version);
    String current = policy.configName();
    boolean wasEmpty = MetricsConfigMaps.originallyEmpty(policy, cluster);
    boolean forced =
        wasEmpty && (policy.ownedByUs() || MetricsConfigMaps.forcedBefore(policy, cluster));
    ConfigMap map = MetricsConfigMaps.of(namespace, csv, wasEmpty, forced ? policy.uid() : null);
    String name = map.getMetadata().getName();
    List<Step> steps = new ArrayList<>(List.of(new Step.Ensure(map)));
    Finding conflict = null;
    if (name.equals(current)) {
      steps.addAll(MetricsConfigMaps.pruneExcept(name, cluster));
    } else if (current == null || (policy.ownedByUs() && policy.otherOwners().isEmpty())) {
      steps.add(new Step.SetConfig(policy, name, false));
    } else if (current.isEmpty() && !forced) {
      steps.add(new Step.SetConfig(policy, name, true));
      steps.add(new Step.Ensure(MetricsConfigMaps.of(namespace, csv, true, policy.uid())));
    } else {
      conflict = conflict(policy, current);
    }
    var status =
        new GpuMonitoringStatus.Exporter(
            policy.name(),
            namespace,
            Objects.toString(version, null),
            conflict == null ? name : null,
            conflict == null ? cluster.exporter().readyOn(name) : null,
            cluster.exporter().desired());
    List<Finding> findings =
        conflict != null
            ? List.of(conflict)
            : List.of(configured(policy, name, version), Rollout.finding(name, cluster.exporter()));
    return new Plan(List.of(steps), findings, conflict, status);
  }

  /** It speaks of what was read, so it turns true on the pass after the write. */
  private static Finding configured(
      ClusterPolicy policy, String name, @Nullable ExporterVersion version) {
    if (!name.equals(policy.configName())) {
      return new Finding(
          CONFIGURED,
          false,
          "NotPatched",
          "ClusterPolicy " + policy.name() + " does not name " + name + " yet.");
    }
    return new Finding(
        CONFIGURED,
        true,
        "Patched",
        "ClusterPolicy "
            + policy.name()
            + " names "
            + name
            + "."
            + (version != null
                ? ""
                : " The exporter's version is not known, so throttle reasons are left out;"
                    + " spec.exporter.versionOverride adds them."));
  }

  private static Finding conflict(ClusterPolicy policy, String current) {
    String owners =
        policy.otherOwners().isEmpty()
            ? "Another tool"
            : String.join(" and ", policy.otherOwners());
    return new Finding(
        CONFIGURED,
        false,
        current.isEmpty() ? "Reverted" : "FieldConflict",
        "%s set %s of ClusterPolicy %s %sto \"%s\". Remove the field there, or set spec.exporter.mode to Unmanaged."
            .formatted(
                owners,
                ClusterPolicy.FIELD,
                policy.name(),
                current.isEmpty() ? "back " : "",
                current));
  }

  /**
   * A live exporter whose image names no version stays unknown: the policy's tag may not be what
   * runs.
   */
  private static @Nullable ExporterVersion version(
      Settings settings, ClusterPolicy policy, ExporterPods exporter) {
    if (settings.exporterVersion() != null) {
      return ExporterVersion.ofTag(settings.exporterVersion()).orElse(null);
    }
    return exporter
        .container()
        .map(container -> ExporterVersion.ofImage(container.getImage()))
        .orElseGet(() -> Optional.ofNullable(policy.exporterTag()).flatMap(ExporterVersion::ofTag))
        .orElse(null);
  }

  private static Plan idle(
      List<Step> steps, @Nullable ClusterPolicy policy, String reason, String message) {
    return new Plan(
        List.of(steps),
        List.of(new Finding(CONFIGURED, false, reason, message)),
        null,
        policy == null
            ? null
            : new GpuMonitoringStatus.Exporter(
                policy.name(), policy.namespace(), null, null, null, null));
  }
}
