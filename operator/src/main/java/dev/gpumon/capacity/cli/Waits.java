package dev.gpumon.capacity.cli;

import static java.util.Objects.requireNonNullElseGet;

import dev.gpumon.api.namespacereport.GpuWait;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.capacity.Audience;
import dev.gpumon.capacity.PodTotals;
import dev.gpumon.capacity.WaitExplainer;
import dev.gpumon.capacity.WaitingPods;
import dev.gpumon.fleet.StoredNamespaceReport;
import dev.gpumon.fleet.cli.ReadScope;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * All that waits for GPUs, the longest first.
 *
 * @param gaps what could not be seen
 */
record Waits(List<GpuWait> all, List<String> gaps) {
  private record ReportJson(Status status) {
    record Status(List<GpuWait> waiting) {}
  }

  /**
   * A user who may see the cluster gets explanations of this moment. Any other gets the operator's,
   * from the namespaces' reports.
   */
  static Waits read(
      KubernetesClient client, SchedulingView cluster, @Nullable String namespace, Instant now) {
    List<String> gaps = new ArrayList<>();
    Map<String, GpuWait> reported =
        cluster.room() == null ? readReported(client, namespace) : Map.of();
    PodTotals pods = requireNonNullElseGet(cluster.pods(), () -> new PodTotals(Set.of()));
    List<HeldBack> heldBack =
        new HeldBackReader(client, namespace, cluster.extraResources(), gaps).read(pods, now);
    Map<String, List<HeldBack>> byLink = new HashMap<>();
    heldBack.forEach(
        each ->
            each.links()
                .forEach(
                    link ->
                        byLink
                            .computeIfAbsent(
                                each.namespace() + "/" + link, key -> new ArrayList<>())
                            .add(each)));

    List<GpuWait> all = new ArrayList<>();
    Set<HeldBack> withPods = new HashSet<>();
    var explainer = new WaitExplainer(cluster.room(), Audience.ADMINISTRATOR, now);
    for (WaitingPods waiting : pods.waiting()) {
      String in = waiting.identity().namespace();
      if (namespace == null || namespace.equals(in)) {
        List<HeldBack> queues =
            waiting.links().stream()
                .flatMap(link -> byLink.getOrDefault(in + "/" + link, List.of()).stream())
                .toList();
        withPods.addAll(queues);
        GpuWait wait =
            requireNonNullElseGet(
                reported.get(waiting.id()), () -> explainer.explain(waiting).text());
        all.add(
            wait.withRemarks(queues.stream().flatMap(queue -> queue.quote().stream()).toList()));
      }
    }
    heldBack.stream()
        .filter(each -> each.gpus() != 0 && !withPods.contains(each))
        .map(HeldBack::toWait)
        .forEach(all::add);
    if (cluster.pods() == null) {
      all.addAll(reported.values());
      gaps.add(
          "you may not list the pods, so this is what the operator last told each namespace,"
              + " without other namespaces' names");
    }
    if (pods.omitted() > 0) {
      gaps.add("so many pods wait that " + pods.omitted() + " of them are left out");
    }
    all.sort(
        Comparator.comparing((GpuWait wait) -> wait.subject().since())
            .thenComparing(wait -> wait.subject().workload()));
    return new Waits(all, gaps);
  }

  private static Map<String, GpuWait> readReported(
      KubernetesClient client, @Nullable String namespace) {
    Map<String, GpuWait> byId = new HashMap<>();
    try {
      ResourceQuery.of(
              "the GpuNamespaceReports", StoredNamespaceReport.path(namespace), ReportJson.class)
          .forEach(
              client,
              report -> report.status().waiting().forEach(wait -> byId.put(wait.id(), wait)));
    } catch (KubernetesClientException e) {
      throw e.getCode() == 403 && namespace == null
          ? ReadScope.needsNamespace(e, "gpumon-view")
          : e;
    }
    return byId;
  }
}
