package dev.gpumon.controller.observe;

import dev.gpumon.api.Names;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * NVIDIA's side of the cluster.
 *
 * @param metricsMaps our ConfigMaps for the exporter; one that was deleted while in use is still
 *     here
 * @param retry the resource's retry annotation, whose change allows another try
 */
public record Stack(
    @Nullable ClusterPolicy policy,
    ExporterPods exporter,
    List<ConfigMap> metricsMaps,
    String retry) {
  /** ConfigMapOnly's ConfigMap. The others have a dash and a hash after this name. */
  public static final String FIXED_NAME = "gpumon-dcgm-metrics";

  public static final String COMPONENT = "metrics";

  /** On those ConfigMaps: the ClusterPolicy's value before us. Absent if it had none. */
  public static final String ORIGINAL = Names.GROUP + "/original-config";

  public static boolean isHashed(@Nullable String name) {
    return name != null && name.matches(FIXED_NAME + "-[0-9a-f]{10}");
  }

  public static boolean isOurs(@Nullable String name) {
    return FIXED_NAME.equals(name) || isHashed(name);
  }
}
