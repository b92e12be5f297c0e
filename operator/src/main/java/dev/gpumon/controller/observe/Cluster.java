package dev.gpumon.controller.observe;

import dev.gpumon.api.GpuNodeReport;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Everything that one reconcile reads.
 *
 * @param ours the objects that carry our label
 * @param podMonitors whether the Prometheus Operator's CRD is there
 */
public record Cluster(
    @Nullable ClusterPolicy policy,
    ExporterPods exporter,
    List<HasMetadata> ours,
    boolean podMonitors,
    List<Node> nodes,
    List<Pod> agentPods,
    List<GpuNodeReport> reports) {

  public static final ResourceDefinitionContext POD_MONITOR =
      new ResourceDefinitionContext.Builder()
          .withGroup("monitoring.coreos.com")
          .withVersion("v1")
          .withKind("PodMonitor")
          .withPlural("podmonitors")
          .withNamespaced(true)
          .build();

  /** A cluster with a stock GPU Operator and Prometheus Operator, and nothing of ours. */
  public static Cluster fresh(String exporterNamespace, @Nullable String exporterTag) {
    return new Cluster(
        new ClusterPolicy(
            "cluster-policy", "", "", exporterNamespace, true, exporterTag, null, -1, List.of()),
        ExporterPods.NONE,
        List.of(),
        true,
        List.of(),
        List.of(),
        List.of());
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
