package dev.gpumon.prevention;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a pod, or of a workload's pod template, that {@link Prevention} examines. It holds
 * the values of environment variables, which may be secrets, so it must never be printed.
 */
record PodTemplate(Meta metadata, Spec spec) {
  record Meta(Map<String, String> annotations) {}

  record Spec(List<Container> containers, List<Container> initContainers) {}

  record Container(String name, List<EnvVar> env, List<VolumeMount> volumeMounts) {}

  record EnvVar(String name, String value, @Nullable EnvSource valueFrom) {}

  record EnvSource(@Nullable ConfigMapKey configMapKeyRef) {}

  record ConfigMapKey(String name) {}

  record VolumeMount(String mountPath) {}
}
