package dev.gpumon.cli;

import dev.gpumon.api.Fleet;
import dev.gpumon.api.GpuMonitoring;
import dev.gpumon.api.GpuNodeReport;
import dev.gpumon.api.GpuNodes;
import dev.gpumon.api.Names;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;

/**
 * What a person's commands read from the cluster.
 *
 * @param reports all of them, also those of agents that are gone: their history still holds
 */
record ClusterView(GpuMonitoring resource, Fleet fleet, List<GpuNodeReport> reports) {
  static ClusterView read(ClusterOptions options) {
    try (KubernetesClient client = options.connect()) {
      GpuMonitoring resource = client.resources(GpuMonitoring.class).withName(Names.RESOURCE).get();
      if (resource == null) {
        throw new IllegalStateException(
            "this cluster has no GpuMonitoring, so nothing is monitored; see docs/install.md");
      }
      List<GpuNodeReport> reports = client.resources(GpuNodeReport.class).list().getItems();
      Fleet fleet =
          Fleet.of(
              client.nodes().list().getItems(),
              GpuNodes.of(resource.getSpec()),
              client
                  .pods()
                  .inAnyNamespace()
                  .withLabel(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT)
                  .list()
                  .getItems(),
              reports);
      return new ClusterView(resource, fleet, reports);
    }
  }
}
