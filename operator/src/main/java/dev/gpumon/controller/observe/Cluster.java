package dev.gpumon.controller.observe;

import static java.util.stream.Collectors.toMap;

import dev.gpumon.api.CheckResult;
import dev.gpumon.api.NodeFacts;
import dev.gpumon.api.NodeStatus;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Everything that one reconcile reads.
 *
 * @param id the UID of namespace kube-system
 * @param ours the objects that carry our label
 * @param named other people's objects that the spec or the ClusterPolicy names
 * @param optional the objects of each optional kind that is served
 * @param namespaceLabels by namespace
 * @param readyAgents as {@link Fleet#agentKey} names them
 * @param reports by node
 * @param probes the latest of the cluster checks that are not worked out from the nodes
 */
public record Cluster(
    Instant now,
    String id,
    Stack stack,
    List<HasMetadata> ours,
    List<HasMetadata> named,
    Map<Kind, List<GenericKubernetesResource>> optional,
    Map<String, Map<String, String>> namespaceLabels,
    List<NodeFacts> nodes,
    Set<String> readyAgents,
    Map<String, NodeStatus> reports,
    List<CheckResult> probes) {

  /** A cluster with a stock GPU Operator and Prometheus Operator, and nothing of ours. */
  public static Cluster fresh(
      String exporterNamespace, @Nullable String exporterTag, List<HasMetadata> named) {
    var policy =
        new ClusterPolicy(
            Kind.CLUSTER_POLICY,
            "cluster-policy",
            "",
            "",
            exporterNamespace,
            true,
            exporterTag,
            null,
            -1,
            List.of(),
            "");
    return new Cluster(
        Instant.EPOCH,
        "UID-of-kube-system",
        new Stack(policy, ExporterPods.NONE, List.of(), ""),
        List.of(),
        named,
        Arrays.stream(Kind.values()).collect(toMap(kind -> kind, kind -> List.of())),
        Map.of(),
        List.of(),
        Set.of(),
        Map.of(),
        List.of());
  }

  public boolean serves(Kind kind) {
    return optional.containsKey(kind);
  }

  public List<GenericKubernetesResource> all(Kind kind) {
    return optional.getOrDefault(kind, List.of());
  }

  public <T extends HasMetadata> Optional<T> named(Class<T> type, String namespace, String name) {
    return named.stream()
        .filter(type::isInstance)
        .map(type::cast)
        .filter(
            object ->
                name.equals(object.getMetadata().getName())
                    && namespace.equals(object.getMetadata().getNamespace()))
        .findFirst();
  }

  /** The live object of the same kind and name. */
  public Optional<HasMetadata> live(HasMetadata wanted) {
    return ours.stream().filter(object -> describe(object).equals(describe(wanted))).findFirst();
  }

  public static String describe(HasMetadata object) {
    return object.getKind()
        + " "
        + object.getMetadata().getNamespace()
        + "/"
        + object.getMetadata().getName();
  }
}
