package dev.gpumon.cli;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuMonitoring;
import dev.gpumon.api.GpuNodeReport;
import dev.gpumon.api.GpuNodes;
import dev.gpumon.api.Names;
import dev.gpumon.api.NodeFacts;
import dev.gpumon.api.NodeStatus;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a person's commands read from the cluster.
 *
 * @param reports all of them, also those of agents that are gone: their history still holds
 */
record ClusterView(GpuMonitoring resource, Fleet fleet, Map<String, NodeStatus> reports) {
  static ClusterView read(ClusterOptions options) {
    try (KubernetesClient client = options.connect()) {
      GpuMonitoring resource = client.resources(GpuMonitoring.class).withName(Names.RESOURCE).get();
      if (resource == null) {
        throw new IllegalStateException(
            "this cluster has no GpuMonitoring, so nothing is monitored; see docs/install.md");
      }
      Map<String, NodeStatus> reports = new TreeMap<>();
      client.resources(GpuNodeReport.class).list().getItems().stream()
          .filter(report -> report.getStatus() != null)
          .forEach(report -> reports.put(report.getMetadata().getName(), report.getStatus()));
      Fleet fleet =
          Fleet.of(
              client.nodes().list().getItems().stream().map(NodeFacts::of).toList(),
              GpuNodes.of(resource.getSpec()),
              client
                  .pods()
                  .inAnyNamespace()
                  .withLabel(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT)
                  .list()
                  .getItems()
                  .stream()
                  .map(Fleet::agentKey)
                  .collect(toSet()),
              reports);
      return new ClusterView(resource, fleet, reports);
    }
  }
}
