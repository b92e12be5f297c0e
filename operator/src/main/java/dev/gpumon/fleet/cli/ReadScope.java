package dev.gpumon.fleet.cli;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.GpuResources;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.namespacereport.NamespaceStatus.OnNode;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.fleet.StoredNamespaceReport;
import dev.gpumon.fleet.StoredNodeReport;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What top and ps may read: the fleet, or else one namespace. */
public sealed interface ReadScope {

  record Whole(ClusterView view) implements ReadScope {}

  /**
   * Through its GpuNamespaceReport.
   *
   * @param gaps why that may not be all
   */
  record Tenant(List<OnNode> nodes, List<String> gaps) implements ReadScope {}

  static ReadScope read(
      KubernetesClient client, ResourceQuery<StoredNodeReport> parts, ScopeOptions wanted) {
    String namespace = wanted.namespace();
    try {
      return new Whole(ClusterView.read(client, parts, wanted.node));
    } catch (KubernetesClientException e) {
      if (e.getCode() != 403) {
        throw e;
      }
      if (namespace == null) {
        throw needsNamespace(e, "gpumon-view");
      }
      return tenant(client, namespace, wanted.node);
    }
  }

  static IllegalStateException needsNamespace(KubernetesClientException refusal, String role) {
    return new IllegalStateException(
        "you may not read the whole fleet, which takes the ClusterRole "
            + role
            + ". For your own"
            + " namespace, add -n NAMESPACE. "
            + Text.cause(refusal));
  }

  private static Tenant tenant(KubernetesClient client, String namespace, @Nullable String only) {
    Optional<NamespaceStatus> status = StoredNamespaceReport.read(client, namespace);
    Predicate<String> wanted = node -> only == null || only.equals(node);
    List<OnNode> nodes =
        status.stream()
            .flatMap(each -> each.nodes().stream())
            .filter(each -> wanted.test(each.node()))
            .toList();
    List<String> gaps = new ArrayList<>();
    List<String> unseen =
        nodes.stream()
            .filter(each -> each.coverage() != NodeStatus.Coverage.FULL)
            .map(OnNode::node)
            .toList();
    if (!unseen.isEmpty()) {
      gaps.add("not fully seen: " + Text.some(unseen));
    }
    int omitted = status.map(NamespaceStatus::omittedNodes).orElse(0);
    if (omitted > 0) {
      gaps.add("the namespace's report has no room for " + omitted + " more nodes");
      return new Tenant(nodes, gaps);
    }
    // A tenant cannot see the agents or the operator, but can see its own pods go unreported.
    Set<String> reported =
        nodes.stream()
            .flatMap(each -> each.holders().stream())
            .map(GpuHolder::pod)
            .collect(toSet());
    List<String> missing =
        new ResourceQuery<String>(
                "the pods",
                Kube.path(namespace, "pods"),
                Fields.of("spec/nodeName", "spec/containers/resources/limits"),
                pod ->
                    wanted.test(pod.at("/spec/nodeName").asText()) && asksForGpu(pod)
                        ? pod.at("/metadata/name").asText()
                        : null)
            .where("status.phase=Running").listIfAllowed(client).stream()
                .filter(pod -> !reported.contains(pod))
                .toList();
    if (!missing.isEmpty()) {
      gaps.add(
          "these pods ask for a GPU, and gpumon has no current report of them: "
              + Text.some(missing));
    }
    return new Tenant(nodes, gaps);
  }

  private static boolean asksForGpu(JsonNode pod) {
    return pod.findValues("limits").stream()
        .flatMap(JsonNode::propertyStream)
        .anyMatch(
            limit ->
                GpuResources.grants(limit.getKey(), Set.of())
                    && !limit.getValue().asText().equals("0"));
  }
}
