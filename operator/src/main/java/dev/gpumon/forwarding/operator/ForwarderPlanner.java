package dev.gpumon.forwarding.operator;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Amounts;
import dev.gpumon.api.Names;
import dev.gpumon.api.settings.ForwardingSettings;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.Urls;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.forwarding.forwarder.BufferFolder;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.reconcile.ConditionUpdate;
import dev.gpumon.reconcile.install.DesiredObjects;
import dev.gpumon.reconcile.install.InstallState;
import dev.gpumon.reconcile.install.PodTemplates;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetStatus;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The DaemonSet that sends each GPU node's metrics elsewhere. */
public final class ForwarderPlanner {
  public static final String COMPONENT = "forwarder";
  static final String CONFIG_FOLDER = "/etc/forwarder";
  static final String BUFFER = "/buffer";
  public static final String CONDITION = "ForwardingRolledOut";
  private static final String NAME = "gpumon-" + COMPONENT;

  /** The exporter's series differ by these. */
  private static final Set<String> EXPORTER_KEYS =
      Set.of(
          "UUID",
          "GPU_I_ID",
          "vgpu",
          "nvlink",
          "nvswitch",
          "gpu_uuid",
          "cpu",
          "cpucore",
          "hpc_job",
          "xid",
          "clock_event",
          "health_watch",
          "peer_gpu",
          "dra_claim_name",
          "dra_claim_namespace",
          "job",
          "host");

  /** Ours differ by every label but these. */
  private static final Set<String> OUR_DESCRIPTIONS =
      Set.of(
          "node",
          "gpu",
          "vendor",
          "model",
          "driver_version",
          "node_pool",
          "partitioned",
          "workload_kind",
          "workload_name",
          "name",
          "type",
          "owner",
          "meaning");

  /**
   * What differs between the engines. {@code restartOn} is whatever a running pod does not pick up
   * by itself.
   */
  record Engine(String config, PodSpecBuilder pod, String restartOn) {}

  private ForwarderPlanner() {}

  public static DesiredObjects plan(
      Settings settings, ChartSettings install, InstallState cluster) {
    ForwardingSettings forwarding = settings.forwarding();
    if (forwarding == null) {
      return DesiredObjects.of(List.of());
    }
    checkLabels(forwarding);
    Map<String, String> labels = new TreeMap<>(forwarding.addLabels());
    labels.put("k8s_cluster_id", requireNonNullElse(forwarding.clusterId(), cluster.id()));
    URI url = Urls.http("spec.forwarding's url", forwarding.url());
    Engine engine =
        forwarding.engine() instanceof ForwardingSettings.RemoteWrite remote
            ? new VmagentEngine(forwarding, remote, install).plan(url, labels, cluster)
            : new UnifiedAgentEngine(
                    forwarding, (ForwardingSettings.UnifiedAgent) forwarding.engine(), install)
                .plan(url, labels, cluster);
    if (!install.bufferHostPath().isEmpty()) {
      engine.pod().addToInitContainers(bufferMaker(install));
    }
    String stamp = Text.hash(engine.config() + engine.restartOn());
    DaemonSet daemonSet =
        PodTemplates.onGpuNodes(
            COMPONENT,
            engine
                .pod()
                .withServiceAccountName(NAME)
                .addToVolumes(PodTemplates.configMap(NAME), buffer(install))
                .addAllToVolumes(PodTemplates.tokenVolume(install)),
            Map.of(Names.GROUP + "/config-hash", stamp),
            settings,
            install);
    ConfigMap config =
        new ConfigMapBuilder()
            .withMetadata(PodTemplates.metadata(COMPONENT, install))
            .addToData("config.yaml", engine.config())
            .build();
    return new DesiredObjects(
        List.of(config, daemonSet),
        List.of(
            progress(
                cluster
                    .live(daemonSet)
                    .map(DaemonSet.class::cast)
                    .filter(
                        live ->
                            live.getSpec()
                                .getTemplate()
                                .getMetadata()
                                .getAnnotations()
                                .containsValue(stamp)))));
  }

  static VolumeMount bufferMount(ChartSettings install) {
    return new VolumeMountBuilder()
        .withName("buffer")
        .withMountPath(BUFFER)
        .withSubPath(install.bufferHostPath().isEmpty() ? null : BufferFolder.SUBPATH)
        .build();
  }

  /** The pod's only container that runs as root. It has no capability. */
  private static Container bufferMaker(ChartSettings install) {
    return helper("make-buffer", install, "forwarder", "--make-buffer=" + BUFFER)
        .addNewVolumeMount()
        .withName("buffer")
        .withMountPath(BUFFER)
        .endVolumeMount()
        .editSecurityContext()
        .withRunAsNonRoot(false)
        .withRunAsUser(0L)
        .endSecurityContext()
        .build();
  }

  /** Our own image, to read what only the API server knows about the node. */
  static ContainerBuilder helper(String name, ChartSettings install, String... arguments) {
    return PodTemplates.confined(name, install.image().name(), install)
        .withArgs(arguments)
        .withResources(Amounts.memory("96Mi", "192Mi"))
        .withEnv(
            PodTemplates.fromField("NODE_NAME", "spec.nodeName"),
            PodTemplates.jvm(PodTemplates.SMALL_JVM + " -Xmx48m", install));
  }

  private static Volume buffer(ChartSettings install) {
    VolumeBuilder volume = new VolumeBuilder().withName("buffer");
    return (install.bufferHostPath().isEmpty()
            ? volume.withNewEmptyDir().endEmptyDir()
            : volume.withNewHostPath(install.bufferHostPath(), "DirectoryOrCreate"))
        .build();
  }

  private static void checkLabels(ForwardingSettings forwarding) {
    Set<String> keys =
        Stream.concat(
                EXPORTER_KEYS.stream(),
                Stream.of(Metric.values())
                    .flatMap(metric -> metric.labels().stream())
                    .filter(label -> !OUR_DESCRIPTIONS.contains(label)))
            .collect(toSet());
    for (String label : forwarding.dropLabels()) {
      if (keys.contains(label)) {
        throw new BadInputException(
            "spec.forwarding.dropLabels: "
                + label
                + " is refused, since it tells series apart and dropping it would merge them");
      }
    }
    for (String label : forwarding.addLabels().keySet()) {
      if (keys.contains(label) || forwarding.dropLabels().contains(label)) {
        throw new BadInputException(
            "spec.forwarding.addLabels: "
                + label
                + " is refused, since series have it already or it is dropped");
      }
    }
  }

  private static ConditionUpdate progress(Optional<DaemonSet> current) {
    Optional<DaemonSetStatus> status =
        current
            .filter(
                live ->
                    Objects.equals(
                        live.getStatus().getObservedGeneration(),
                        live.getMetadata().getGeneration()))
            .map(DaemonSet::getStatus);
    if (status.isEmpty()) {
      return new ConditionUpdate(CONDITION, false, "InProgress", "The forwarder is being applied.");
    }
    int desired = status.get().getDesiredNumberScheduled();
    int done =
        Math.min(
            status.get().getNumberReady(),
            requireNonNullElse(status.get().getUpdatedNumberScheduled(), 0));
    return desired == 0
        ? new ConditionUpdate(CONDITION, null, "NoGpuNodes", "There is no node to forward from.")
        : new ConditionUpdate(
            CONDITION,
            done >= desired,
            done >= desired ? "Complete" : "InProgress",
            done + " of " + desired + " forwarder pods are current and Ready.");
  }
}
