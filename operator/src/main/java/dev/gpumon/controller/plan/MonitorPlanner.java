package dev.gpumon.controller.plan;

import dev.gpumon.api.Names;
import dev.gpumon.api.Settings;
import dev.gpumon.controller.observe.Cluster;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** PodMonitors for the agent and the operator. */
final class MonitorPlanner {
  private MonitorPlanner() {}

  static List<HasMetadata> objects(Settings settings, Install install, Cluster cluster) {
    return cluster.podMonitors()
        ? List.of(
            monitor(Names.AGENT, Names.AGENT_COMPONENT, settings, install),
            monitor(Names.OPERATOR, "operator", settings, install))
        : List.of();
  }

  static Finding finding(Cluster cluster) {
    return cluster.podMonitors()
        ? new Finding(
            "PodMonitorsAvailable", true, "CrdPresent", "The Prometheus Operator's CRD is present.")
        : new Finding(
            "PodMonitorsAvailable",
            false,
            "CrdMissing",
            "There is no PodMonitor CRD. Have Prometheus scrape the port named metrics of gpumon's"
                + " pods.");
  }

  private static HasMetadata monitor(
      String name, String component, Settings settings, Install install) {
    Map<String, Object> spec =
        new TreeMap<>(
            Map.of(
                "selector", Map.of("matchLabels", Map.of(Names.COMPONENT_LABEL, component)),
                "podMetricsEndpoints",
                    List.of(
                        new TreeMap<String, Object>(
                            Map.of("port", "metrics", "honorLabels", true)))));
    return new GenericKubernetesResourceBuilder()
        .withApiVersion("monitoring.coreos.com/v1")
        .withKind("PodMonitor")
        .withMetadata(
            Metadata.of(install.namespace(), name, "monitor", settings.prometheusLabels()).build())
        .addToAdditionalProperties("spec", spec)
        .build();
  }
}
