package dev.gpumon.cli;

import dev.gpumon.api.Fleet;
import dev.gpumon.api.NodeStatus;
import dev.gpumon.fleet.AgentPod;
import dev.gpumon.fleet.Census;
import dev.gpumon.fleet.Monitoring;
import dev.gpumon.fleet.Report;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a person's commands read from the cluster.
 *
 * @param reports all of them, also those of agents that are gone: their history still holds
 */
record ClusterView(Monitoring resource, Fleet fleet, Map<String, NodeStatus> reports) {
  static ClusterView read(KubernetesClient client) {
    Monitoring resource =
        Monitoring.read(client)
            .orElseThrow(
                () ->
                    new IllegalStateException(
                        "this cluster has no GpuMonitoring, so nothing is monitored; see"
                            + " docs/install.md"));
    var census =
        new Census(
            Census.NODES.list(client),
            AgentPod.in(resource.namespace()).list(client),
            Report.WHOLE.list(client),
            null);

    return new ClusterView(
        resource, census.fleet(resource.nodes()), new TreeMap<>(census.statuses()));
  }
}
