package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.fleet.ExporterPod;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * dcgm-exporter's DaemonSet and its pods, as one pass has read them. They belong to the GPU
 * Operator.
 *
 * @param daemonSet null if there is none
 */
public record ExporterPods(@Nullable DaemonSet daemonSet, List<ExporterPod> pods) {

  static final ExporterPods NONE = new ExporterPods(null, List.of());

  /** The exporter's container in the DaemonSet's template. */
  Optional<Container> container() {
    return template().stream()
        .flatMap(template -> template.getSpec().getContainers().stream())
        .filter(container -> container.getName().startsWith(ExporterPod.NAME))
        .findFirst();
  }

  /** The number of nodes that should run a pod. */
  public int desired() {
    return daemonSet == null || daemonSet.getStatus() == null
        ? 0
        : requireNonNullElse(daemonSet.getStatus().getDesiredNumberScheduled(), 0);
  }

  /** The ConfigMap that the next pod will mount; empty for none. */
  String nextConfigMap() {
    return template()
        .map(
            template ->
                ApiJson.convert(template.getSpec(), ExporterPod.Spec.class).metricsConfigMap())
        .orElse("");
  }

  /** Whether a pod mounts this ConfigMap, or the next pod will. */
  boolean needs(String configMap) {
    return nextConfigMap().equals(configMap)
        || pods.stream().anyMatch(pod -> pod.configMap().equals(configMap));
  }

  /** Whether the update strategy is OnDelete, under which Kubernetes replaces no pod by itself. */
  boolean onDelete() {
    return daemonSet != null
        && "OnDelete".equals(daemonSet.getSpec().getUpdateStrategy().getType());
  }

  /**
   * Whether Kubernetes has acted on the DaemonSet as it is now, so that no pod of an older template
   * is still to come.
   */
  boolean caughtUp() {
    return daemonSet == null
        || (daemonSet.getStatus() != null
            && Objects.equals(
                daemonSet.getStatus().getObservedGeneration(),
                daemonSet.getMetadata().getGeneration()));
  }

  private Optional<PodTemplateSpec> template() {
    return Optional.ofNullable(daemonSet).map(set -> set.getSpec().getTemplate());
  }

  /** The newest pod of each node. A pod that is not scheduled yet is left out. */
  Map<String, ExporterPod> byNode() {
    return pods.stream()
        .filter(pod -> !pod.node().isEmpty())
        .collect(toMap(ExporterPod::node, pod -> pod, ExporterPod::later));
  }
}
