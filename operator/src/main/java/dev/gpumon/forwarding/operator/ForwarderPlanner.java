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
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Plans the forwarder: a DaemonSet that sends each GPU node's metrics out of the cluster, and its
 * ConfigMap. Another project's program does the sending, and is called the engine. {@link
 * VmagentEngine} and {@link UnifiedAgentEngine} plan what differs between the two.
 */
public final class ForwarderPlanner {
  public static final String COMPONENT = Names.FORWARDER_COMPONENT;
  static final String CONFIG_FOLDER = "/etc/forwarder";
  static final String BUFFER = "/buffer";
  public static final String CONDITION = "ForwardingRolledOut";
  private static final String NAME = "gpumon-" + COMPONENT;

  /** The labels that tell the exporter's series apart. Dropping one would merge series. */
  private static final Set<String> EXPORTER_IDENTIFYING_LABELS =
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

  /** The labels of our own metrics that only describe a series. All others tell series apart. */
  private static final Set<String> OUR_DESCRIPTIVE_LABELS =
      Set.of(
          "node",
          "gpu",
          "vendor",
          "model",
          "driver_version",
          "serial",
          "part_number",
          "vbios",
          "node_pool",
          "partitioned",
          "workload_kind",
          "workload_name",
          "name",
          "type",
          "owner",
          "meaning");

  /**
   * What an engine contributes to the plan.
   *
   * @param config the text of its configuration file
   * @param restartOn any other text whose change must restart the pods, because a running engine
   *     would not notice that change
   */
  record Engine(String config, PodSpecBuilder pod, String restartOn) {}

  private ForwarderPlanner() {}

  public static DesiredObjects plan(Settings settings, ChartSettings chart, InstallState cluster) {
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
            ? new VmagentEngine(forwarding, remote, chart).plan(url, labels, cluster)
            : new UnifiedAgentEngine(
                    forwarding, (ForwardingSettings.UnifiedAgent) forwarding.engine(), chart)
                .plan(url, labels, cluster);
    // The hash is an annotation of the pods, so that a change of it restarts them.
    String configHash = Text.hash(engine.config() + engine.restartOn());
    DaemonSet daemonSet = daemonSet(engine.pod(), configHash, settings, chart);
    ConfigMap config =
        new ConfigMapBuilder()
            .withMetadata(PodTemplates.metadata(COMPONENT, chart))
            .addToData("config.yaml", engine.config())
            .build();
    ConditionUpdate rolledOut =
        cluster
            .live(daemonSet)
            .map(DaemonSet.class::cast)
            .filter(live -> isCurrent(live, configHash))
            .map(live -> progress(live.getStatus()))
            .orElse(
                new ConditionUpdate(
                    CONDITION, false, "InProgress", "The forwarder is being applied."));
    return new DesiredObjects(List.of(config, daemonSet), List.of(rolledOut));
  }

  private static DaemonSet daemonSet(
      PodSpecBuilder pod, String configHash, Settings settings, ChartSettings chart) {
    if (!chart.bufferHostPath().isEmpty()) {
      pod.addToInitContainers(makeBufferContainer(chart));
    }
    pod.withServiceAccountName(NAME)
        .addToVolumes(PodTemplates.configMap(NAME), bufferVolume(chart))
        .addAllToVolumes(PodTemplates.tokenVolume(chart));
    return PodTemplates.onGpuNodes(
        COMPONENT, pod, Map.of(Names.GROUP + "/config-hash", configHash), settings, chart);
  }

  static VolumeMount bufferMount(ChartSettings chart) {
    return new VolumeMountBuilder()
        .withName("buffer")
        .withMountPath(BUFFER)
        .withSubPath(chart.bufferHostPath().isEmpty() ? null : BufferFolder.SUBPATH)
        .build();
  }

  /** This init container is the only one that runs as root. It has no capability. */
  private static Container makeBufferContainer(ChartSettings chart) {
    return helperContainer("make-buffer", chart, "forwarder", "--make-buffer=" + BUFFER)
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

  /** A container that runs {@code gpumon forwarder}, to help the engine. */
  static ContainerBuilder helperContainer(String name, ChartSettings chart, String... arguments) {
    return PodTemplates.confined(name, chart.image().name(), chart)
        .withArgs(arguments)
        .withResources(Amounts.memory("96Mi", "192Mi"))
        .withEnv(
            PodTemplates.fromField("NODE_NAME", "spec.nodeName"),
            PodTemplates.jvm(PodTemplates.SMALL_JVM + " -Xmx48m", chart));
  }

  private static Volume bufferVolume(ChartSettings chart) {
    VolumeBuilder volume = new VolumeBuilder().withName("buffer");
    return (chart.bufferHostPath().isEmpty()
            ? volume.withNewEmptyDir().endEmptyDir()
            : volume.withNewHostPath(chart.bufferHostPath(), "DirectoryOrCreate"))
        .build();
  }

  /** Refuses changes of labels that would make different series equal. */
  private static void checkLabels(ForwardingSettings forwarding) {
    Set<String> identifying =
        Stream.concat(
                EXPORTER_IDENTIFYING_LABELS.stream(),
                Stream.of(Metric.values())
                    .flatMap(metric -> metric.labels().stream())
                    .filter(label -> !OUR_DESCRIPTIVE_LABELS.contains(label)))
            .collect(toSet());
    for (String label : forwarding.dropLabels()) {
      if (identifying.contains(label)) {
        throw new BadInputException(
            "spec.forwarding.dropLabels: "
                + label
                + " is refused, since it tells series apart and dropping it would merge them");
      }
    }
    for (String label : forwarding.addLabels().keySet()) {
      if (identifying.contains(label) || forwarding.dropLabels().contains(label)) {
        throw new BadInputException(
            "spec.forwarding.addLabels: "
                + label
                + " is refused, since series have it already or it is dropped");
      }
    }
  }

  /** Whether the DaemonSet has this configuration, and its status is about that. */
  private static boolean isCurrent(DaemonSet live, String configHash) {
    return live.getSpec().getTemplate().getMetadata().getAnnotations().containsValue(configHash)
        && Objects.equals(
            live.getStatus().getObservedGeneration(), live.getMetadata().getGeneration());
  }

  private static ConditionUpdate progress(DaemonSetStatus status) {
    int desired = status.getDesiredNumberScheduled();
    if (desired == 0) {
      return new ConditionUpdate(
          CONDITION, null, "NoGpuNodes", "There is no node to forward from.");
    }
    int done =
        Math.min(
            status.getNumberReady(), requireNonNullElse(status.getUpdatedNumberScheduled(), 0));
    boolean complete = done >= desired;
    return new ConditionUpdate(
        CONDITION,
        complete,
        complete ? "Complete" : "InProgress",
        done + " of " + desired + " forwarder pods are current and Ready.");
  }
}
