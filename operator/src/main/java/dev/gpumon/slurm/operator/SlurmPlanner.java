package dev.gpumon.slurm.operator;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Amounts;
import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.monitoring.SlurmSpec;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.input.Urls;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.PodTemplates;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Plans the Deployment that runs {@code gpumon slurm} when the resource has a spec.slurm, and the
 * condition SlurmPolled.
 */
public final class SlurmPlanner {
  public static final String COMPONENT = Names.SLURM_COMPONENT;
  public static final String CONDITION = "SlurmPolled";
  private static final int PORT = 9404;

  private SlurmPlanner() {}

  public static DesiredObjects plan(Settings settings, ChartSettings chart, InstallState cluster) {
    SlurmSpec.Resolved slurm = settings.slurm();
    if (slurm == null) {
      return DesiredObjects.of(List.of());
    }
    // This throws for a Secret or a key that is missing, with which no pod could start.
    slurm.secrets().forEach(ref -> PodTemplates.secret(ref, cluster, chart));
    Deployment deployment = deployment(slurm, chart);
    // The collector's pod is Ready only while its polls succeed.
    boolean polled =
        cluster
            .live(deployment)
            .map(Deployment.class::cast)
            .filter(SlurmPlanner::isReady)
            .isPresent();
    return new DesiredObjects(List.of(deployment), List.of(condition(polled, chart)));
  }

  /** Each poll takes locks in Slurm's controller, so two collectors must never run at once. */
  private static Deployment deployment(SlurmSpec.Resolved slurm, ChartSettings chart) {
    return new DeploymentBuilder()
        .withMetadata(PodTemplates.metadata(COMPONENT, chart))
        .withNewSpec()
        .withReplicas(1)
        .withNewStrategy()
        .withType("Recreate")
        .endStrategy()
        .withSelector(PodTemplates.selector(COMPONENT))
        .withTemplate(PodTemplates.template(COMPONENT, Map.of(), chart, pod(slurm, chart)))
        .endSpec()
        .build();
  }

  private static boolean isReady(Deployment live) {
    return Objects.equals(
            live.getStatus().getObservedGeneration(), live.getMetadata().getGeneration())
        && requireNonNullElse(live.getStatus().getReadyReplicas(), 0) > 0;
  }

  private static ConditionUpdate condition(boolean polled, ChartSettings chart) {
    if (polled) {
      return new ConditionUpdate(
          CONDITION, true, "Polled", "The last poll of slurmrestd succeeded.");
    }
    return new ConditionUpdate(
        CONDITION,
        false,
        "PollFailed",
        "The collector is starting, or its last poll failed. For the cause: kubectl logs -n "
            + chart.namespace()
            + " deployment/gpumon-slurm");
  }

  private static PodSpec pod(SlurmSpec.Resolved slurm, ChartSettings chart) {
    Map<String, KeyRef.Resolved> files = new TreeMap<>(Map.of("token", slurm.token()));
    Optional.ofNullable(slurm.ca()).ifPresent(ref -> files.put("ca", ref));
    return PodTemplates.restricted(chart)
        .withAutomountServiceAccountToken(false)
        .withVolumes(PodTemplates.secrets(files))
        .addAllToVolumes(PodTemplates.tokenVolume(chart))
        .withContainers(
            PodTemplates.withToken(collector(slurm, files.keySet(), chart), chart).build())
        .build();
  }

  private static ContainerBuilder collector(
      SlurmSpec.Resolved slurm, Set<String> files, ChartSettings chart) {
    return PodTemplates.confined("collector", chart.image().name(), chart)
        .withArgs(
            "slurm",
            "--listen=:" + PORT,
            "--url="
                + PodTemplates.literal(Urls.http("spec.slurm.url", slurm.url()).toASCIIString()),
            "--user=" + slurm.user(),
            "--interval=" + slurm.interval().toSeconds() + "s")
        .addAllToArgs(files.stream().map(file -> "--" + file + "-file=/secrets/" + file).toList())
        .withEnv(PodTemplates.jvm(PodTemplates.SMALL_JVM + " -Xmx128m", chart))
        .withPorts(PodTemplates.metricsPort(PORT))
        .withResources(Amounts.memory("128Mi", "256Mi"))
        .withReadinessProbe(PodTemplates.probe("/readyz", 5, 1))
        .withLivenessProbe(PodTemplates.probe("/healthz", 30, 5))
        .withVolumeMounts(PodTemplates.readOnly("secrets", "/secrets"));
  }
}
