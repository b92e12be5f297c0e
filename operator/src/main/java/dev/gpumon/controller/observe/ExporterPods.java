package dev.gpumon.controller.observe;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** dcgm-exporter's DaemonSet and its pods. */
public record ExporterPods(@Nullable DaemonSet daemonSet, List<Pod> pods) {
  /** The DaemonSet, its container and its app label. */
  public static final String NAME = "nvidia-dcgm-exporter";

  public static final ExporterPods NONE = new ExporterPods(null, List.of());

  public Optional<Container> container() {
    return template().stream()
        .flatMap(spec -> spec.getContainers().stream())
        .filter(container -> container.getName().equals(NAME))
        .findFirst();
  }

  public int desired() {
    return daemonSet == null || daemonSet.getStatus() == null
        ? 0
        : requireNonNullElse(daemonSet.getStatus().getDesiredNumberScheduled(), 0);
  }

  public int readyOn(String configMap) {
    return (int)
        pods.stream().filter(pod -> Kube.isReady(pod) && mounts(pod.getSpec(), configMap)).count();
  }

  public boolean templateMounts(String configMap) {
    return template().filter(spec -> mounts(spec, configMap)).isPresent();
  }

  /** Whether a pod has it, or the next pod will. */
  public boolean need(String configMap) {
    return templateMounts(configMap)
        || pods.stream().anyMatch(pod -> mounts(pod.getSpec(), configMap));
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

  private Optional<PodSpec> template() {
    return Optional.ofNullable(daemonSet).map(set -> set.getSpec().getTemplate().getSpec());
  }

  private static boolean mounts(PodSpec spec, String configMap) {
    return spec.getVolumes().stream()
        .anyMatch(
            volume ->
                volume.getConfigMap() != null && configMap.equals(volume.getConfigMap().getName()));
  }
}
