package dev.gpumon.app.operator.install;

import dev.gpumon.api.Names;
import dev.gpumon.api.settings.AgentConfig;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.Quantities;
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
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import java.util.Map;

/**
 * Plans the agent's ConfigMap and DaemonSet. docs/reference/security.md gives the reason for each
 * privilege.
 */
final class AgentPlanner {
  /** These favour memory over speed. docs/maintainers/benchmarks.md has the figures. */
  private static final String JVM_OPTIONS =
      PodTemplates.SMALL_JVM
          + " -Xmn2m  -Xss512k -XX:CICompilerCount=1 -XX:CompileThresholdScaling=8"
          + " -XX:MinHeapFreeRatio=15 -XX:MaxHeapFreeRatio=30"
          + " -Dsun.reflect.inflationThreshold=2147483647 -Djna.tmpdir=/tmp";

  private static final int PORT = LiveFigures.PORT;
  static final String CONDITION = "AgentsAdmitted";

  /** What the JVM and NVIDIA's library need beside the heap, with room to spare, in MiB. */
  private static final long NON_HEAP_MIB = 160;

  private static final long MIN_HEAP_MIB = 48;
  private static final long MAX_HEAP_MIB = 2048;

  private AgentPlanner() {}

  static DesiredObjects plan(Settings settings, ChartSettings chart, InstallState state) {
    ClusterPolicy policy = state.policy();
    ConfigMap config =
        new ConfigMapBuilder()
            .withMetadata(PodTemplates.metadata(Names.AGENT_COMPONENT, chart))
            .addToData(
                "config.yaml",
                Kube.SERIALIZATION.asYaml(
                    AgentConfig.document(
                        settings.written(), policy == null ? null : policy.namespace())))
            .build();
    ClusterPolicy.Layout layout = policy == null ? ClusterPolicy.Layout.USUAL : policy.layout();
    DaemonSet agents =
        PodTemplates.onGpuNodes(
            Names.AGENT_COMPONENT, pod(settings, chart, layout), Map.of(), settings, chart);
    return new DesiredObjects(List.of(config, agents), conditions(chart, layout));
  }

  private static List<ConditionUpdate> conditions(
      ChartSettings chart, ClusterPolicy.Layout layout) {
    if (!layout.nri() || !"nvidia".equals(chart.agentRuntimeClass())) {
      return List.of();
    }
    return List.of(
        new ConditionUpdate(
            CONDITION,
            false,
            "RuntimeClassRemoved",
            "The GPU Operator has cdi.nriPluginEnabled set, so it deletes the RuntimeClass"
                + " nvidia, and no new agent pod is admitted. Remove the chart's"
                + " agent.runtimeClassName, and leave agent.privileged true."));
  }

  /** The heap grows only as it is needed, up to what the memory limit leaves for it. */
  private static String heap(Settings settings) {
    Quantity limit = settings.agentResources().getLimits().get("memory");
    long room =
        limit == null
            ? MAX_HEAP_MIB
            : (long) (Quantities.amount(limit.toString()) / (1 << 20)) - NON_HEAP_MIB;
    return " -Xmx" + Math.max(MIN_HEAP_MIB, Math.min(MAX_HEAP_MIB, room)) + "m";
  }

  private static PodSpecBuilder pod(
      Settings settings, ChartSettings chart, ClusterPolicy.Layout layout) {
    // A folder that is set in the chart wins over the ClusterPolicy's.
    String kubeletRoot =
        layout.kubeletRoot().isEmpty()
                || !chart.kubeletRoot().equals(ChartSettings.USUAL_KUBELET_ROOT)
            ? chart.kubeletRoot()
            : layout.kubeletRoot();
    return PodTemplates.base(chart)
        .withServiceAccountName(Names.AGENT)
        // The driver lists only the processes of its caller's PID namespace.
        .withHostPID(true)
        .withRuntimeClassName(chart.agentRuntimeClass())
        .withTerminationGracePeriodSeconds(5L)
        .withContainers(container(settings, chart, layout.driverRoot()))
        .withVolumes(
            PodTemplates.configMap(Names.AGENT),
            new VolumeBuilder().withName("tmp").withNewEmptyDir().endEmptyDir().build(),
            // It is a mount of its own, since the kubelet's folder is often a link to another disk.
            new VolumeBuilder()
                .withName("pod-resources")
                .withNewHostPath(kubeletRoot + "/pod-resources", "DirectoryOrCreate")
                .build())
        .addAllToVolumes(PodTemplates.tokenVolume(chart))
        .addAllToVolumes(
            chart.agentPrivileged()
                ? List.of(
                    new VolumeBuilder().withName("host").withNewHostPath("/", "Directory").build())
                : List.of());
  }

  private static Container container(Settings settings, ChartSettings chart, String driverRoot) {
    ContainerBuilder container =
        PodTemplates.confined("agent", chart.image().name(), chart)
            .withArgs(
                "agent",
                "--listen=:" + PORT,
                "--config=/etc/gpumon/config.yaml",
                "--kubelet-socket=/pod-resources/kubelet.sock")
            .withEnv(
                PodTemplates.fromField("NODE_NAME", "spec.nodeName"),
                PodTemplates.fromField("POD_NAME", "metadata.name"),
                PodTemplates.jvm(JVM_OPTIONS + heap(settings), chart),
                new EnvVar("MALLOC_ARENA_MAX", "1", null))
            .withPorts(PodTemplates.metricsPort(PORT))
            // This lets the status say why an agent will not start.
            .withTerminationMessagePolicy("FallbackToLogsOnError")
            .withResources(settings.agentResources())
            .withStartupProbe(PodTemplates.probe("/readyz", 2, 90))
            .withLivenessProbe(PodTemplates.probe("/healthz", 20, 3))
            .withReadinessProbe(PodTemplates.probe("/readyz", 10, 3))
            .withVolumeMounts(
                PodTemplates.readOnly("pod-resources", "/pod-resources"),
                PodTemplates.readOnly("config", "/etc/gpumon"),
                new VolumeMountBuilder().withName("tmp").withMountPath("/tmp").build());
    if (chart.agentRuntimeClass() != null) {
      // These make NVIDIA's runtime inject the library; they take no GPU from the scheduler.
      container.addToEnv(
          new EnvVar("NVIDIA_VISIBLE_DEVICES", "all", null),
          new EnvVar("NVIDIA_DRIVER_CAPABILITIES", "utility", null));
    }
    if (chart.agentPrivileged()) {
      makePrivileged(container, chart, driverRoot);
    } else {
      container.addToArgs("--unprivileged");
    }
    // Only root may open the kubelet's socket.
    return PodTemplates.withToken(container, chart)
        .editSecurityContext()
        .withRunAsUser(0L)
        .withRunAsGroup(0L)
        .endSecurityContext()
        .build();
  }

  private static void makePrivileged(
      ContainerBuilder container, ChartSettings chart, String driverRoot) {
    container
        .withNewSecurityContext()
        .withPrivileged(true)
        .withReadOnlyRootFilesystem(true)
        .endSecurityContext()
        .addToArgs("--host-root=/host")
        // A driver container mounts its root after we have started.
        .addToVolumeMounts(
            new VolumeMountBuilder(PodTemplates.readOnly("host", "/host"))
                .withMountPropagation("HostToContainer")
                .build());
    if (!driverRoot.isEmpty()) {
      container.addToArgs("--driver-root=" + PodTemplates.literal(driverRoot));
    }
    if (chart.agentRuntimeClass() != null) {
      // NVIDIA's runtime refuses this variable to an unprivileged container.
      container.addToEnv(new EnvVar("NVIDIA_MIG_MONITOR_DEVICES", "all", null));
    }
  }
}
