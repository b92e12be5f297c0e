package dev.gpumon.reconcile;

import dev.gpumon.api.MetricsConfigMaps;
import dev.gpumon.base.kube.NotKnownException;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.reconcile.install.ForeignKind;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What we need of NVIDIA's ClusterPolicy, or of GPUCluster, its successor for DRA. Only the few
 * fields that we use are bound, so a change to any other field cannot break us.
 *
 * @param namespace where its components run; null until the GPU Operator has said
 * @param configName spec.dcgmExporter.config.name, the one field that we write
 * @param ourManagedFieldsIndex our position in managedFields if we own that field, else -1
 * @param otherOwners the other field managers that own that field
 * @param lastOtherManager the other field manager that changed its spec last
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
    int ourManagedFieldsIndex,
    List<String> otherOwners,
    String lastOtherManager,
    Layout layout) {

  public static final String FIELD = "spec.dcgmExporter.config.name";

  /**
   * The settings of the policy that bear on the agents.
   *
   * @param driverRoot where on a node the driver is put; empty for the usual place
   * @param kubeletRoot the kubelet's folder; empty for the usual place
   * @param nri whether it injects devices by NRI, and so deletes the RuntimeClass nvidia
   */
  public record Layout(String driverRoot, String kubeletRoot, boolean nri) {
    public static final Layout USUAL = new Layout("", "", false);
  }

  /**
   * One of the policies in the cluster.
   *
   * @param policy the policy, or why it cannot be read
   */
  public record Candidate(String name, String created, Result<ClusterPolicy> policy) {}

  /** Returns the policy of a GPU Operator as it is installed. */
  public static ClusterPolicy stock(String namespace, @Nullable String exporterTag) {
    return new ClusterPolicy(
        ForeignKind.CLUSTER_POLICY,
        "cluster-policy",
        /* uid= */ "",
        /* resourceVersion= */ "",
        namespace,
        /* exporterEnabled= */ true,
        exporterTag,
        /* configName= */ null,
        /* ourManagedFieldsIndex= */ -1,
        /* otherOwners= */ List.of(),
        /* lastOtherManager= */ "",
        Layout.USUAL);
  }

  /** Lists the policies once and returns the one in force. For commands. */
  public static @Nullable ClusterPolicy read(KubernetesClient client) {
    return find(query -> query.listIfServed(client));
  }

  /**
   * Returns the policy in force. Throws {@link NotKnownException} if that may be one that cannot be
   * read.
   *
   * @param read runs a query, as a list or from a watch
   */
  public static @Nullable ClusterPolicy find(
      Function<ResourceQuery<Candidate>, List<Candidate>> read) {
    return inForce(read.apply(query(ForeignKind.CLUSTER_POLICY)))
        .or(() -> inForce(read.apply(query(ForeignKind.GPU_CLUSTER))))
        .orElse(null);
  }

  private static ResourceQuery<Candidate> query(ForeignKind kind) {
    return ResourceQuery.of(
            "the " + kind.plural(),
            kind.path(null),
            ClusterPolicyJson.class,
            json -> json.toCandidate(kind))
        .ifUnreadable(
            object ->
                new Candidate(
                    object.name(),
                    /* created= */ "",
                    new Result.Failed<>(
                        "cannot read " + kind.id() + " " + object.name() + ": " + object.error())));
  }

  /** The GPU Operator obeys the oldest and ignores the rest. */
  private static Optional<ClusterPolicy> inForce(List<Candidate> candidates) {
    Optional<Result<ClusterPolicy>> oldest =
        candidates.stream()
            .min(Comparator.comparing(Candidate::created).thenComparing(Candidate::name))
            .map(Candidate::policy);
    if (oldest.orElse(null) instanceof Result.Failed<ClusterPolicy> failed) {
      throw new NotKnownException(failed.cause());
    }
    return oldest.map(Result::get);
  }

  /** Whether we own the {@link #FIELD}. */
  public boolean ownedByUs() {
    return ourManagedFieldsIndex >= 0;
  }

  /** Whether the field's value is one that we chose, and not one that we are giving back. */
  public boolean namesOurChoice() {
    return ownedByUs() && MetricsConfigMaps.isHashed(configName);
  }

  /** Returns the name of the exporter's DaemonSet. */
  public String exporterName() {
    return kind == ForeignKind.GPU_CLUSTER ? ExporterPod.DRA_NAME : ExporterPod.NAME;
  }

  public String describe() {
    return kind.id() + " " + name;
  }
}
