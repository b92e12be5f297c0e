package dev.gpumon.controller.plan;

import dev.gpumon.api.AgentConfig;
import dev.gpumon.api.GpuNodes;
import dev.gpumon.api.Names;
import dev.gpumon.api.Settings;
import dev.gpumon.support.Kube;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.AffinityBuilder;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.EnvVarBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.NodeSelectorTermBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.ProbeBuilder;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The agent's ConfigMap and DaemonSet. */
public final class AgentPlanner {
  /** Sized for memory, not speed: docs/benchmarks.md. */
  public static final String JVM_OPTIONS =
      "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms8m -Xmn4m -Xmx48m -Xss512k"
          + " -XX:CICompilerCount=1 -XX:MinHeapFreeRatio=15 -XX:MaxHeapFreeRatio=30"
          + " -XX:-UsePerfData -XX:+ExitOnOutOfMemoryError -Djna.tmpdir=/tmp";

  private static final int PORT = 9402;

  private AgentPlanner() {}

  static List<HasMetadata> objects(
      Settings settings, Install install, @Nullable String stackNamespace) {
    ConfigMap config =
        new ConfigMapBuilder()
            .withMetadata(metadata(install))
            .addToData(
                "config.yaml",
                Kube.SERIALIZATION.asYaml(AgentConfig.document(settings.written(), stackNamespace)))
            .build();
    DaemonSet daemonSet =
        new DaemonSetBuilder()
            .withMetadata(metadata(install))
            .withNewSpec()
            .withNewSelector()
            .addToMatchLabels(Names.COMPONENT_LABEL, Names.AGENT_COMPONENT)
            .endSelector()
            .withNewUpdateStrategy()
            .withType("RollingUpdate")
            .withNewRollingUpdate()
            .withMaxUnavailable(new IntOrString("10%"))
            .endRollingUpdate()
            .endUpdateStrategy()
            .withNewTemplate()
            .withNewMetadata()
            .withLabels(Metadata.labels(Names.AGENT_COMPONENT))
            .endMetadata()
            .withSpec(pod(settings, install))
            .endTemplate()
            .endSpec()
            .build();
    return List.of(config, daemonSet);
  }

  private static ObjectMeta metadata(Install install) {
    return Metadata.of(install.namespace(), Names.AGENT, Names.AGENT_COMPONENT, Map.of()).build();
  }

  private static PodSpec pod(Settings settings, Install install) {
    return new PodSpecBuilder()
        .withServiceAccountName(Names.AGENT)
        // The driver lists only the processes of its caller's PID namespace.
        .withHostPID(true)
        .withEnableServiceLinks(false)
        .withRuntimeClassName(install.agentRuntimeClass())
        .withPriorityClassName(install.agentPriorityClass())
        .withImagePullSecrets(
            install.image().pullSecrets().stream().map(LocalObjectReference::new).toList())
        .withNodeSelector(settings.nodes().selector())
        .withAffinity(settings.nodes().selector().isEmpty() ? anyGpuNode() : null)
        .withTolerations(settings.tolerations())
        .withTerminationGracePeriodSeconds(5L)
        .withContainers(container(settings, install))
        .withVolumes(
            new VolumeBuilder().withName("host").withNewHostPath("/", "Directory").build(),
            // A mount of its own, since the kubelet's folder is often a link to another disk.
            new VolumeBuilder()
                .withName("pod-resources")
                .withNewHostPath(install.kubeletRoot() + "/pod-resources", "DirectoryOrCreate")
                .build(),
            new VolumeBuilder()
                .withName("config")
                .withNewConfigMap()
                .withName(Names.AGENT)
                .endConfigMap()
                .build(),
            new VolumeBuilder().withName("tmp").withNewEmptyDir().endEmptyDir().build())
        .build();
  }

  private static Container container(Settings settings, Install install) {
    List<EnvVar> env =
        new ArrayList<>(
            List.of(
                fromField("NODE_NAME", "spec.nodeName"),
                fromField("POD_NAME", "metadata.name"),
                new EnvVar("JAVA_TOOL_OPTIONS", JVM_OPTIONS, null),
                new EnvVar("MALLOC_ARENA_MAX", "1", null)));
    if (install.agentRuntimeClass() != null) {
      // These make NVIDIA's runtime inject the library; they take no GPU from the scheduler.
      env.addAll(
          List.of(
              new EnvVar("NVIDIA_VISIBLE_DEVICES", "all", null),
              new EnvVar("NVIDIA_DRIVER_CAPABILITIES", "utility", null),
              new EnvVar("NVIDIA_MIG_MONITOR_DEVICES", "all", null)));
    }
    return new ContainerBuilder()
        .withName("agent")
        .withImage(install.image().name())
        .withImagePullPolicy(install.image().pullPolicy())
        .withArgs(
            "agent",
            "--listen=:" + PORT,
            "--config=/etc/gpumon/config.yaml",
            "--host-root=/host",
            "--kubelet-socket=/pod-resources/kubelet.sock")
        .withEnv(env)
        .addNewPort()
        .withName("metrics")
        .withContainerPort(PORT)
        .withProtocol("TCP")
        .endPort()
        .withResources(settings.agentResources())
        .withNewSecurityContext()
        .withPrivileged(true)
        .withRunAsUser(0L)
        .withRunAsGroup(0L)
        .withReadOnlyRootFilesystem(true)
        .endSecurityContext()
        .withStartupProbe(probe("/readyz", 2, 90))
        .withLivenessProbe(probe("/healthz", 20, 3))
        .withReadinessProbe(probe("/healthz", 10, 3))
        // A driver container mounts its root after we have started.
        .addNewVolumeMount()
        .withName("host")
        .withMountPath("/host")
        .withReadOnly(true)
        .withMountPropagation("HostToContainer")
        .endVolumeMount()
        .addNewVolumeMount()
        .withName("pod-resources")
        .withMountPath("/pod-resources")
        .withReadOnly(true)
        .endVolumeMount()
        .addNewVolumeMount()
        .withName("config")
        .withMountPath("/etc/gpumon")
        .withReadOnly(true)
        .endVolumeMount()
        .addNewVolumeMount()
        .withName("tmp")
        .withMountPath("/tmp")
        .endVolumeMount()
        .build();
  }

  private static Affinity anyGpuNode() {
    return new AffinityBuilder()
        .withNewNodeAffinity()
        .withNewRequiredDuringSchedulingIgnoredDuringExecution()
        .withNodeSelectorTerms(
            GpuNodes.MARKERS.stream()
                .map(
                    marker ->
                        new NodeSelectorTermBuilder()
                            .addNewMatchExpression()
                            .withKey(marker.key())
                            .withOperator("Exists")
                            .endMatchExpression()
                            .addNewMatchExpression()
                            .withKey(marker.key())
                            .withOperator("NotIn")
                            .withValues(marker.denial())
                            .endMatchExpression()
                            .build())
                .toList())
        .endRequiredDuringSchedulingIgnoredDuringExecution()
        .endNodeAffinity()
        .build();
  }

  private static EnvVar fromField(String name, String path) {
    return new EnvVarBuilder()
        .withName(name)
        .withNewValueFrom()
        .withNewFieldRef("v1", path)
        .endValueFrom()
        .build();
  }

  private static Probe probe(String path, int periodSeconds, int failures) {
    return new ProbeBuilder()
        .withNewHttpGet()
        .withPath(path)
        .withNewPort("metrics")
        .endHttpGet()
        .withPeriodSeconds(periodSeconds)
        .withTimeoutSeconds(5)
        .withFailureThreshold(failures)
        .build();
  }
}
