package dev.gpumon.exporter.operator;

import dev.gpumon.api.Names;
import dev.gpumon.exporter.PodHealth;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.install.InstallState;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Everything that the exporter part reads.
 *
 * @param image the exporter's, as it was last seen; empty if it never was
 * @param live our ConfigMaps for the exporter. Those outside its namespace have only a name.
 * @param metricsMaps the same, but one that was deleted while in use is still here
 * @param named other people's ConfigMaps that the spec or the ClusterPolicy names
 * @param retry the resource's retry annotation, whose change allows another try
 */
public record ExporterState(
    PodHealth podHealth,
    @Nullable ClusterPolicy policy,
    ExporterPods exporter,
    String image,
    List<ConfigMap> live,
    List<ConfigMap> metricsMaps,
    List<? extends HasMetadata> named,
    AgentScrapes witnesses,
    String retry) {

  /** ConfigMapOnly's ConfigMap. The others have a dash and a hash after this name. */
  public static final String FIXED_NAME = "gpumon-dcgm-metrics";

  public static final String COMPONENT = "metrics";

  /** On those ConfigMaps: the ClusterPolicy's value before us. Absent if it had none. */
  public static final String ORIGINAL = Names.GROUP + "/original-config";

  /** That of {@link InstallState#fresh}. */
  public static ExporterState fresh(InstallState cluster) {
    return new ExporterState(
        new PodHealth(Duration.ZERO, Instant.EPOCH),
        cluster.policy(),
        ExporterPods.NONE,
        "",
        List.of(),
        List.of(),
        cluster.named(),
        AgentScrapes.NONE,
        "");
  }

  public Instant now() {
    return podHealth.now();
  }

  public Optional<ConfigMap> named(String namespace, String name) {
    return InstallState.find(named, ConfigMap.class, namespace, name);
  }

  public static boolean isHashed(@Nullable String name) {
    return name != null && name.matches(FIXED_NAME + "-[0-9a-f]{10}");
  }

  public static boolean isOurs(@Nullable String name) {
    return FIXED_NAME.equals(name) || isHashed(name);
  }
}
