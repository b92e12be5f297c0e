package dev.gpumon.reconcile;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.exporter.operator.ExporterState;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.install.ForeignKind;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What we need of NVIDIA's ClusterPolicy, or of GPUCluster, its successor for DRA. It is read as
 * plain JSON, so no field of theirs can break us.
 *
 * @param namespace where its components run; null until the GPU Operator has said
 * @param configName spec.dcgmExporter.config.name, the one field that we write
 * @param ourEntry our position in managedFields if we own that field, else -1
 * @param otherOwners the other field managers that own it
 * @param lastWriter the other field manager that changed its spec last
 */
public record ClusterPolicy(
    ForeignKind kind,
    String name,
    String uid,
    String resourceVersion,
    @Nullable String namespace,
    boolean exporterEnabled,
    @Nullable String exporterTag,
    @Nullable String configName,
    int ourEntry,
    List<String> otherOwners,
    String lastWriter,
    Layout layout) {

  /**
   * What of it bears on the agents.
   *
   * @param driverRoot where on a node the driver is put; empty for the usual place, as is {@code
   *     kubeletRoot}
   * @param nri whether it injects devices by NRI, and so deletes the RuntimeClass nvidia
   */
  public record Layout(String driverRoot, String kubeletRoot, boolean nri) {
    static Layout of(JsonNode spec) {
      return new Layout(
          unusual(spec.at("/hostPaths/driverInstallDir"), "/run/nvidia/driver"),
          unusual(spec.at("/hostPaths/kubeletRootDir"), "/var/lib/kubelet"),
          spec.at("/cdi/nriPluginEnabled").asBoolean());
    }

    private static String unusual(JsonNode folder, String usual) {
      String path = folder.asText().replaceFirst("/+$", "");
      return path.startsWith("/") && !path.equals(usual) ? path : "";
    }
  }

  public static final String FIELD = "spec.dcgmExporter.config.name";

  /** That of a GPU Operator as it is installed. */
  public static ClusterPolicy stock(String namespace, @Nullable String exporterTag) {
    return new ClusterPolicy(
        ForeignKind.CLUSTER_POLICY,
        "cluster-policy",
        "",
        "",
        namespace,
        true,
        exporterTag,
        null,
        -1,
        List.of(),
        "",
        new Layout("", "", false));
  }

  /** The one in force now, for a command. */
  public static @Nullable ClusterPolicy read(KubernetesClient client) {
    return find(source -> source.listIfServed(client));
  }

  /** The one in force, by either way of reading. */
  public static @Nullable ClusterPolicy find(
      Function<ResourceQuery<JsonNode>, List<JsonNode>> read) {
    Function<ForeignKind, Optional<ClusterPolicy>> of =
        kind ->
            active(
                kind,
                read.apply(
                    new ResourceQuery<>(
                        "the " + kind.plural(),
                        kind.path(null),
                        Fields.of("metadata", "status", "spec/dcgmExporter,hostPaths,cdi"),
                        policy -> policy)));
    return of.apply(ForeignKind.CLUSTER_POLICY)
        .or(() -> of.apply(ForeignKind.GPU_CLUSTER))
        .orElse(null);
  }

  /** The GPU Operator obeys the oldest and ignores the rest. */
  private static Optional<ClusterPolicy> active(ForeignKind kind, List<JsonNode> policies) {
    return policies.stream()
        .filter(policy -> !policy.at("/status/state").asText().equals("ignored"))
        .min(
            Comparator.comparing(
                    (JsonNode policy) -> policy.at("/metadata/creationTimestamp").asText())
                .thenComparing(policy -> policy.at("/metadata/name").asText()))
        .map(policy -> of(kind, policy));
  }

  public boolean ownedByUs() {
    return ourEntry >= 0;
  }

  /** Whether its value is one that we set, and not one that we are giving back. */
  public boolean namesOurChoice() {
    return ownedByUs() && ExporterState.isHashed(configName);
  }

  public String exporterName() {
    return kind == ForeignKind.GPU_CLUSTER ? ExporterPod.DRA_NAME : ExporterPod.NAME;
  }

  public String describe() {
    return kind.id() + " " + name;
  }

  private static ClusterPolicy of(ForeignKind kind, JsonNode policy) {
    JsonNode meta = policy.path("metadata");
    JsonNode entries = meta.path("managedFields");
    int ours = -1;
    List<String> others = new ArrayList<>();
    for (int i = 0; i < entries.size(); i++) {
      if (!entries.get(i).at("/fieldsV1/f:spec/f:dcgmExporter/f:config/f:name").isMissingNode()) {
        String manager = entries.get(i).path("manager").asText();
        if (manager.equals(Names.OPERATOR)) {
          ours = i;
        } else {
          others.add(manager);
        }
      }
    }
    JsonNode exporter = policy.at("/spec/dcgmExporter");
    String namespace = policy.at("/status/namespace").asText();
    return new ClusterPolicy(
        kind,
        meta.path("name").asText(),
        meta.path("uid").asText(),
        meta.path("resourceVersion").asText(),
        namespace.isEmpty() ? null : namespace,
        exporter.path("enabled").asBoolean(true),
        exporter.path("version").textValue(),
        exporter.at("/config/name").textValue(),
        ours,
        others,
        entries
            .valueStream()
            .filter(
                entry ->
                    entry.at("/fieldsV1/f:spec").isObject()
                        && !entry.path("manager").asText().equals(Names.OPERATOR))
            .max(Comparator.comparing(entry -> entry.path("time").asText()))
            .map(entry -> entry.path("manager").asText())
            .orElse("Another tool"),
        Layout.of(policy.path("spec")));
  }
}
