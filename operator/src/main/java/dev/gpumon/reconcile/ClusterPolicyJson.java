package dev.gpumon.reconcile;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.reconcile.install.ForeignKind;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The fields that a {@link ClusterPolicy} is made from. They are read from NVIDIA's ClusterPolicy,
 * or from the GPUCluster that takes its place with DRA. A missing field is bound as an empty value,
 * so only those marked as nullable can be null.
 */
record ClusterPolicyJson(PolicyMetadata metadata, Spec spec, Status status) {
  record PolicyMetadata(
      String name,
      String uid,
      String resourceVersion,
      String creationTimestamp,
      List<ManagedFields> managedFields) {}

  /**
   * The fields that one writer has set. {@code fieldsV1} mirrors the object, so it stays a tree.
   */
  record ManagedFields(String manager, String time, JsonNode fieldsV1) {
    boolean isOurs() {
      return manager.equals(Names.OPERATOR);
    }

    boolean ownsConfigName() {
      return !fieldsV1.at("/f:spec/f:dcgmExporter/f:config/f:name").isMissingNode();
    }

    boolean ownsSomeOfSpec() {
      return fieldsV1.has("f:spec");
    }
  }

  record Spec(Exporter dcgmExporter, HostPaths hostPaths, Cdi cdi) {}

  record Exporter(@Nullable Boolean enabled, @Nullable String version, Config config) {}

  record Config(@Nullable String name) {}

  record HostPaths(String driverInstallDir, String kubeletRootDir) {}

  record Cdi(boolean nriPluginEnabled) {}

  record Status(String state, String namespace) {}

  /** Returns null for a policy that the GPU Operator ignores. */
  ClusterPolicy.@Nullable Candidate toCandidate(ForeignKind kind) {
    if (status.state().equals("ignored")) {
      return null;
    }
    Exporter exporter = spec.dcgmExporter();
    var policy =
        new ClusterPolicy(
            kind,
            metadata.name(),
            metadata.uid(),
            metadata.resourceVersion(),
            status.namespace().isEmpty() ? null : status.namespace(),
            requireNonNullElse(exporter.enabled(), true),
            exporter.version(),
            exporter.config().name(),
            ourManagedFieldsIndex(),
            otherOwners(),
            lastOtherManager(),
            layout());
    return new ClusterPolicy.Candidate(
        metadata.name(), metadata.creationTimestamp(), new Result.Known<>(policy));
  }

  private int ourManagedFieldsIndex() {
    List<ManagedFields> entries = metadata.managedFields();
    return IntStream.range(0, entries.size())
        .filter(i -> entries.get(i).isOurs() && entries.get(i).ownsConfigName())
        .max()
        .orElse(-1);
  }

  private List<String> otherOwners() {
    return metadata.managedFields().stream()
        .filter(entry -> !entry.isOurs() && entry.ownsConfigName())
        .map(ManagedFields::manager)
        .toList();
  }

  private String lastOtherManager() {
    return metadata.managedFields().stream()
        .filter(entry -> !entry.isOurs() && entry.ownsSomeOfSpec())
        .max(Comparator.comparing(ManagedFields::time))
        .map(ManagedFields::manager)
        .orElse("Another tool");
  }

  private ClusterPolicy.Layout layout() {
    return new ClusterPolicy.Layout(
        customPathOrEmpty(spec.hostPaths().driverInstallDir(), "/run/nvidia/driver"),
        customPathOrEmpty(spec.hostPaths().kubeletRootDir(), ChartSettings.USUAL_KUBELET_ROOT),
        spec.cdi().nriPluginEnabled());
  }

  private static String customPathOrEmpty(String folder, String usual) {
    String path = folder.replaceFirst("/+$", "");
    return path.startsWith("/") && !path.equals(usual) ? path : "";
  }
}
