package dev.gpumon.controller.plan;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Names;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.controller.observe.ClusterPolicy;
import dev.gpumon.controller.observe.ExporterPods;
import dev.gpumon.dcgm.MetricsCsv;
import dev.gpumon.support.Text;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The ConfigMaps that hold the exporter's CSV. Each is named by its content, so a new name restarts
 * the exporter. They have no owner, since one that is mounted must never be garbage-collected, and
 * they carry what must outlive the operator.
 */
public final class MetricsConfigMaps {
  private static final String PREFIX = "gpumon-dcgm-metrics-";
  private static final String COMPONENT = "metrics";

  /** What the ClusterPolicy's field was before us: absent or empty. */
  private static final String ORIGINAL = Names.GROUP + "/original-config";

  /** The UID of the ClusterPolicy whose empty value we overwrote. We do that once. */
  private static final String FORCED = Names.GROUP + "/forced-on";

  private MetricsConfigMaps() {}

  static ConfigMap of(
      String namespace, String csv, boolean originallyEmpty, @Nullable String forcedOn) {
    ObjectMetaBuilder metadata =
        Metadata.of(namespace, PREFIX + Text.hash(csv), COMPONENT, Map.of())
            .addToAnnotations(ORIGINAL, originallyEmpty ? "empty" : "absent");
    if (forcedOn != null) {
      metadata.addToAnnotations(FORCED, forcedOn);
    }
    return new ConfigMapBuilder()
        .withMetadata(metadata.build())
        .addToData(MetricsCsv.KEY, csv)
        .build();
  }

  public static List<HasMetadata> in(Cluster cluster) {
    return cluster.ours().stream()
        .filter(
            object ->
                object instanceof ConfigMap && object.getMetadata().getName().startsWith(PREFIX))
        .toList();
  }

  static boolean originallyEmpty(ClusterPolicy policy, Cluster cluster) {
    return policy.ownedByUs()
        ? in(cluster).stream()
            .anyMatch(map -> "empty".equals(map.getMetadata().getAnnotations().get(ORIGINAL)))
        : "".equals(policy.configName());
  }

  static boolean forcedBefore(ClusterPolicy policy, Cluster cluster) {
    return in(cluster).stream()
        .anyMatch(map -> policy.uid().equals(map.getMetadata().getAnnotations().get(FORCED)));
  }

  /**
   * Deletes those that nothing names or mounts, but only once the exporter has caught up with the
   * policy.
   */
  static List<Step> pruneExcept(@Nullable String keep, Cluster cluster) {
    String named =
        cluster.policy() == null ? "" : requireNonNullElse(cluster.policy().configName(), "");
    ExporterPods exporter = cluster.exporter();
    if (!exporter.caughtUp()
        || (exporter.daemonSet() != null && !named.isEmpty() && !exporter.templateMounts(named))) {
      return List.of();
    }
    return in(cluster).stream()
        .filter(
            map -> {
              String name = map.getMetadata().getName();
              return !name.equals(keep) && !name.equals(named) && !exporter.need(name);
            })
        .<Step>map(Step.Delete::new)
        .toList();
  }
}
