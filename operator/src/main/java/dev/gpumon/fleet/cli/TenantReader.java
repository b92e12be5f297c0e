package dev.gpumon.fleet.cli;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.GpuResources;
import dev.gpumon.api.namespacereport.NamespaceStatus;
import dev.gpumon.api.namespacereport.NamespaceStatus.OnNode;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.Text;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.fleet.StoredNamespaceReport;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Reads a namespace's report for a user who may not read the fleet, and works out what may be
 * missing from it. {@link ReadScope} uses it.
 */
final class TenantReader {

  private record TenantPod(Metadata.Basic metadata, Spec spec) {
    record Spec(String nodeName, List<Container> containers) {}

    record Container(Resources resources) {}

    record Resources(Map<String, String> limits) {}

    boolean asksForGpu() {
      return spec.containers().stream()
          .flatMap(container -> container.resources().limits().entrySet().stream())
          .anyMatch(
              limit ->
                  GpuResources.grants(limit.getKey(), Set.of()) && !limit.getValue().equals("0"));
    }
  }

  private TenantReader() {}

  /** With {@code onlyNode}, all other nodes are left out. */
  static ReadScope.Tenant read(
      KubernetesClient client, String namespace, @Nullable String onlyNode) {
    Optional<NamespaceStatus> report = StoredNamespaceReport.read(client, namespace);
    Predicate<String> isWanted = node -> onlyNode == null || onlyNode.equals(node);
    List<OnNode> nodes =
        report.map(NamespaceStatus::nodes).orElse(List.of()).stream()
            .filter(node -> isWanted.test(node.node()))
            .toList();

    List<String> gaps = new ArrayList<>();
    List<String> notFullySeen =
        nodes.stream()
            .filter(node -> node.coverage() != NodeStatus.Coverage.FULL)
            .map(OnNode::node)
            .toList();
    if (!notFullySeen.isEmpty()) {
      gaps.add("not fully seen: " + Text.some(notFullySeen));
    }
    int omittedNodes = report.map(NamespaceStatus::omittedNodes).orElse(0);
    if (omittedNodes > 0) {
      gaps.add("the namespace's report has no room for " + omittedNodes + " more nodes");
      return new ReadScope.Tenant(nodes, gaps);
    }
    // A tenant cannot see whether the agents and the operator run. It can see that its own pods are
    // missing from the report.
    Set<String> reported =
        nodes.stream()
            .flatMap(node -> node.holders().stream())
            .map(GpuHolder::pod)
            .collect(toSet());
    List<String> unreported =
        runningGpuPods(client, namespace, isWanted).stream()
            .filter(pod -> !reported.contains(pod))
            .toList();
    if (!unreported.isEmpty()) {
      gaps.add(
          "these pods ask for a GPU, and gpumon has no current report of them: "
              + Text.some(unreported));
    }
    return new ReadScope.Tenant(nodes, gaps);
  }

  private static List<String> runningGpuPods(
      KubernetesClient client, String namespace, Predicate<String> isWantedNode) {
    return ResourceQuery.of(
            "the pods",
            ApiPaths.core(namespace, "pods"),
            TenantPod.class,
            pod ->
                isWantedNode.test(pod.spec().nodeName()) && pod.asksForGpu()
                    ? pod.metadata().name()
                    : null)
        .where("status.phase=Running")
        .listIfAllowed(client);
  }
}
