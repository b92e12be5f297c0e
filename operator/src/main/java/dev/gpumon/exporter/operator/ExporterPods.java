package dev.gpumon.exporter.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.ExporterPod;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** dcgm-exporter's DaemonSet and its pods. */
public record ExporterPods(@Nullable DaemonSet daemonSet, List<ExporterPod> pods) {

  public static final ExporterPods NONE = new ExporterPods(null, List.of());

  public Optional<Container> container() {
    return template().stream()
        .flatMap(template -> template.getSpec().getContainers().stream())
        .filter(container -> container.getName().startsWith(ExporterPod.NAME))
        .findFirst();
  }

  public int desired() {
    return daemonSet == null || daemonSet.getStatus() == null
        ? 0
        : requireNonNullElse(daemonSet.getStatus().getDesiredNumberScheduled(), 0);
  }

  /** The ConfigMap that the next pod will mount; empty for none. */
  public String nextConfigMap() {
    return template()
        .map(
            template ->
                ExporterPod.configMapOf(
                    Kube.SERIALIZATION.convertValue(template.getSpec(), JsonNode.class)))
        .orElse("");
  }

  /** Whether a pod has it, or the next pod will. */
  public boolean need(String configMap) {
    return nextConfigMap().equals(configMap)
        || pods.stream().anyMatch(pod -> pod.configMap().equals(configMap));
  }

  public boolean onDelete() {
    return daemonSet != null
        && "OnDelete".equals(daemonSet.getSpec().getUpdateStrategy().getType());
  }

  /**
   * Whether Kubernetes has acted on the DaemonSet as it is now, so that no pod of an older template
   * is still to come.
   */
  public boolean caughtUp() {
    return daemonSet == null
        || (daemonSet.getStatus() != null
            && Objects.equals(
                daemonSet.getStatus().getObservedGeneration(),
                daemonSet.getMetadata().getGeneration()));
  }

  public Optional<PodTemplateSpec> template() {
    return Optional.ofNullable(daemonSet).map(set -> set.getSpec().getTemplate());
  }

  /** The pod that counts on each node. One that is not scheduled yet has no node. */
  public Map<String, ExporterPod> byNode() {
    return pods.stream()
        .filter(pod -> !pod.node().isEmpty())
        .collect(toMap(ExporterPod::node, pod -> pod, ExporterPod::later));
  }
}
