package dev.gpumon.app.operator.install;

import dev.gpumon.api.Names;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ClusterPolicy;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.PodTemplates;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import java.util.List;
import java.util.Map;

/** The agent's ConfigMap and DaemonSet. docs/security.md gives the reason for each privilege. */
final class AgentPlanner {
  /** Sized for memory, not speed: docs/benchmarks.md. */
  private static final String JVM_OPTIONS =
      PodTemplates.SMALL_JVM
          + " -Xmn2m  -Xss512k -XX:CICompilerCount=1 -XX:CompileThresholdScaling=8"
          + " -XX:MinHeapFreeRatio=15 -XX:MaxHeapFreeRatio=30"
          + " -Dsun.reflect.inflationThreshold=2147483647 -Djna.tmpdir=/tmp";

  private static final int PORT = LiveFigures.PORT;
  static final String CONDITION = "AgentsAdmitted";

  /** What the JVM and NVIDIA's library need beside the heap, with room to spare, in MiB. */
  private static final long BESIDE_HEAP = 160;

  private static final long LEAST_HEAP = 48;
  private static final long MOST_HEAP = 2048;

  private AgentPlanner() {}

  static DesiredObjects plan(Settings settings, ChartSettings install, InstallState cluster) {
    ClusterPolicy policy = cluster.policy();
    ConfigMap config =
        new ConfigMapBuilder()
            .withMetadata(PodTemplates.metadata(Names.AGENT_COMPONENT, install))
            .addToData(
                "config.yaml",
                Kube.SERIALIZATION.asYaml(
                    AgentConfig.document(
                        settings.written(), policy == null ? null : policy.namespace())))
            .build();
    ClusterPolicy.Layout layout =
        policy == null ? new ClusterPolicy.Layout("", "", false) : policy.layout();
    return new DesiredObjects(
        List.of(
            config,
            PodTemplates.onGpuNodes(
                Names.AGENT_COMPONENT,
                pod(settings, install, layout),
                Map.of(),
                settings,
                install)),
        layout.nri() && "nvidia".equals(install.agentRuntimeClass())
            ? List.of(
                new ConditionUpdate(
                    CONDITION,
                    false,
                    "RuntimeClassRemoved",
                    "The GPU Operator has cdi.nriPluginEnabled set, so it deletes the RuntimeClass"
                        + " nvidia, and no new agent pod is admitted. Remove the chart's"
                        + " agent.runtimeClassName, and leave agent.privileged true."))
            : List.of());
  }

  /** The heap grows only as it is needed, up to what the memory limit leaves for it. */
  private static String heap(Settings settings) {
    Quantity limit = settings.agentResources().getLimits().get("memory");
    long room =
        limit == null
            ? MOST_HEAP
            : (long) (Kube.amount(limit.toString()) / (1 << 20)) - BESIDE_HEAP;
    return " -Xmx" + Math.max(LEAST_HEAP, Math.min(MOST_HEAP, room)) + "m";
  }

  private static PodSpecBuilder pod(
      Settings settings, ChartSettings install, ClusterPolicy.Layout layout) {
    // The chart has the last word, where it says anything.
    String kubeletRoot =
        layout.kubeletRoot().isEmpty()
                || !install.kubeletRoot().equals(ChartSettings.USUAL_KUBELET_ROOT)
            ? install.kubeletRoot()
            : layout.kubeletRoot();
    return PodTemplates.base(install)
        .withServiceAccountName(Names.AGENT)
        // The driver lists only the processes of its caller's PID namespace.
        .withHostPID(true)
        .withRuntimeClassName(install.agentRuntimeClass())
        .withTerminationGracePeriodSeconds(5L)
        .withContainers(container(settings, install, layout.driverRoot()))
        .withVolumes(
            PodTemplates.configMap(Names.AGENT),
            new VolumeBuilder().withName("tmp").withNewEmptyDir().endEmptyDir().build(),
            // A mount of its own, since the kubelet's folder is often a link to another disk.
            new VolumeBuilder()
                .withName("pod-resources")
                .withNewHostPath(kubeletRoot + "/pod-resources", "DirectoryOrCreate")
                .build())
        .addAllToVolumes(PodTemplates.tokenVolume(install))
        .addAllToVolumes(
            install.agentPrivileged()
                ? List.of(
                    new VolumeBuilder().withName("host").withNewHostPath("/", "Directory").build())
                : List.of());
  }

  private static Container container(Settings settings, ChartSettings install, String driverRoot) {
    ContainerBuilder container =
        PodTemplates.confined("agent", install.image().name(), install)
            .withArgs(
                "agent",
                "--listen=:" + PORT,
                "--config=/etc/gpumon/config.yaml",
                "--kubelet-socket=/pod-resources/kubelet.sock")
            .withEnv(
                PodTemplates.fromField("NODE_NAME", "spec.nodeName"),
                PodTemplates.fromField("POD_NAME", "metadata.name"),
                PodTemplates.jvm(JVM_OPTIONS + heap(settings), install),
                new EnvVar("MALLOC_ARENA_MAX", "1", null))
            .withPorts(PodTemplates.metricsPort(PORT))
            // So that status can say why an agent will not start.
            .withTerminationMessagePolicy("FallbackToLogsOnError")
            .withResources(settings.agentResources())
            .withStartupProbe(PodTemplates.probe("/readyz", 2, 90))
            .withLivenessProbe(PodTemplates.probe("/healthz", 20, 3))
            .withReadinessProbe(PodTemplates.probe("/readyz", 10, 3))
            .withVolumeMounts(
                PodTemplates.readOnly("pod-resources", "/pod-resources"),
                PodTemplates.readOnly("config", "/etc/gpumon"),
                new VolumeMountBuilder().withName("tmp").withMountPath("/tmp").build());
    if (install.agentRuntimeClass() != null) {
      // These make NVIDIA's runtime inject the library; they take no GPU from the scheduler.
      container.addToEnv(
          new EnvVar("NVIDIA_VISIBLE_DEVICES", "all", null),
          new EnvVar("NVIDIA_DRIVER_CAPABILITIES", "utility", null));
    }
    if (install.agentPrivileged()) {
      container
          .withNewSecurityContext()
          .withPrivileged(true)
          .withReadOnlyRootFilesystem(true)
          .endSecurityContext()
          .addToArgs("--host-root=/host")
          .addAllToArgs(
              driverRoot.isEmpty()
                  ? List.of()
                  : List.of("--driver-root=" + PodTemplates.literal(driverRoot)))
          // A driver container mounts its root after we have started.
          .addToVolumeMounts(
              new VolumeMountBuilder(PodTemplates.readOnly("host", "/host"))
                  .withMountPropagation("HostToContainer")
                  .build())
          // The runtime refuses this to an unprivileged container.
          .addAllToEnv(
              install.agentRuntimeClass() == null
                  ? List.of()
                  : List.of(new EnvVar("NVIDIA_MIG_MONITOR_DEVICES", "all", null)));
    } else {
      container.addToArgs("--unprivileged");
    }
    // Only root may open the kubelet's socket.
    return PodTemplates.withToken(container, install)
        .editSecurityContext()
        .withRunAsUser(0L)
        .withRunAsGroup(0L)
        .endSecurityContext()
        .build();
  }
}
