package dev.gpumon.controller.plan;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.Amounts;
import dev.gpumon.api.KeyRef;
import dev.gpumon.api.Settings;
import dev.gpumon.api.SlurmSpec;
import dev.gpumon.controller.observe.Cluster;
import dev.gpumon.support.Urls;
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

/** The Deployment of the Slurm collector. */
final class SlurmPlanner {
  static final String COMPONENT = "slurm";
  static final String CONDITION = "SlurmPolled";
  private static final int PORT = 9404;

  private SlurmPlanner() {}

  static Part plan(Settings settings, Install install, Cluster cluster) {
    SlurmSpec.Resolved slurm = settings.slurm();
    if (slurm == null) {
      return Part.of(List.of());
    }
    slurm.secrets().forEach(ref -> Pods.secret(ref, cluster, install));
    // Each poll takes the controller's locks, so there are never two collectors.
    Deployment deployment =
        new DeploymentBuilder()
            .withMetadata(Pods.metadata(COMPONENT, install))
            .withNewSpec()
            .withReplicas(1)
            .withNewStrategy()
            .withType("Recreate")
            .endStrategy()
            .withSelector(Pods.selector(COMPONENT))
            .withTemplate(Pods.template(COMPONENT, Map.of(), install, pod(slurm, install)))
            .endSpec()
            .build();
    // Its pod is Ready only while its polls succeed.
    boolean polled =
        cluster
            .live(deployment)
            .map(Deployment.class::cast)
            .filter(
                live ->
                    Objects.equals(
                            live.getStatus().getObservedGeneration(),
                            live.getMetadata().getGeneration())
                        && requireNonNullElse(live.getStatus().getReadyReplicas(), 0) > 0)
            .isPresent();
    return new Part(
        List.of(deployment),
        List.of(
            polled
                ? new Finding(CONDITION, true, "Polled", "The last poll of slurmrestd succeeded.")
                : new Finding(
                    CONDITION,
                    false,
                    "PollFailed",
                    "The collector is starting, or its last poll failed. For the cause:"
                        + " kubectl logs -n "
                        + install.namespace()
                        + " deployment/gpumon-slurm")));
  }

  private static PodSpec pod(SlurmSpec.Resolved slurm, Install install) {
    Map<String, KeyRef.Resolved> files = new TreeMap<>(Map.of("token", slurm.token()));
    Optional.ofNullable(slurm.ca()).ifPresent(ref -> files.put("ca", ref));
    return Pods.restricted(install)
        .withAutomountServiceAccountToken(false)
        .withVolumes(Pods.secrets(files))
        .addAllToVolumes(Pods.tokenVolume(install))
        .withContainers(Pods.withToken(collector(slurm, files.keySet(), install), install).build())
        .build();
  }

  private static ContainerBuilder collector(
      SlurmSpec.Resolved slurm, Set<String> files, Install install) {
    return Pods.confined("collector", install.image().name(), install)
        .withArgs(
            "slurm",
            "--listen=:" + PORT,
            "--url=" + Pods.literal(Urls.http("spec.slurm.url", slurm.url()).toASCIIString()),
            "--user=" + slurm.user(),
            "--interval=" + slurm.interval().toSeconds() + "s")
        .addAllToArgs(files.stream().map(file -> "--" + file + "-file=/secrets/" + file).toList())
        .withEnv(Pods.jvm(Pods.SMALL_JVM + " -Xmx128m", install))
        .withPorts(Pods.metricsPort(PORT))
        .withResources(Amounts.memory("128Mi", "256Mi"))
        .withReadinessProbe(Pods.probe("/readyz", 5, 1))
        .withLivenessProbe(Pods.probe("/healthz", 30, 5))
        .withVolumeMounts(Pods.readOnly("secrets", "/secrets"));
  }
}
