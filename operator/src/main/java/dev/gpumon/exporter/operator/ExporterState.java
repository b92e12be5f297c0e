package dev.gpumon.exporter.operator;

import dev.gpumon.api.MetricsConfigMaps;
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
 * Everything that one pass of the exporter part reads from the cluster. {@link ExporterStateReader}
 * makes it, and {@link ExporterPlanner} plans from nothing else.
 *
 * @param podHealth judges the exporter's pods at the time of the pass
 * @param image the exporter's image as it was last seen; empty if it was never seen
 * @param live our metrics ConfigMaps. Of those outside the exporter's namespace, only the names
 *     were read.
 * @param remembered all of {@code live}, and also the ConfigMap in use if someone has deleted it
 * @param others other people's ConfigMaps that the spec or the ClusterPolicy names
 * @param retry the value of the resource's retry annotation, whose change allows another try
 */
public record ExporterState(
    PodHealth podHealth,
    @Nullable ClusterPolicy policy,
    ExporterPods exporter,
    String image,
    List<ConfigMap> live,
    List<ConfigMap> remembered,
    List<? extends HasMetadata> others,
    AgentScrapes scrapes,
    String retry) {

  public static final String COMPONENT = MetricsConfigMaps.COMPONENT;

  /** The state of a cluster in which no exporter has run yet, for the command render. */
  public static ExporterState fresh(InstallState cluster) {
    return new ExporterState(
        new PodHealth(Duration.ZERO, Instant.EPOCH),
        cluster.policy(),
        ExporterPods.NONE,
        /* image= */ "",
        /* live= */ List.of(),
        /* remembered= */ List.of(),
        cluster.named(),
        AgentScrapes.NONE,
        /* retry= */ "");
  }

  Instant now() {
    return podHealth.now();
  }

  Optional<ConfigMap> otherConfigMap(String namespace, String name) {
    return InstallState.find(others, ConfigMap.class, namespace, name);
  }

  public static boolean isHashed(@Nullable String name) {
    return MetricsConfigMaps.isHashed(name);
  }
}
