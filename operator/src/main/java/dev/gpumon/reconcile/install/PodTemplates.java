package dev.gpumon.reconcile.install;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gpumon.api.Names;
import dev.gpumon.api.monitoring.KeyRef;
import dev.gpumon.api.settings.Settings;
import dev.gpumon.base.Logging;
import dev.gpumon.base.http.MetricsToken;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.reconcile.ChartSettings;
import dev.gpumon.verdict.Exemption.Requirement;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.AffinityBuilder;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.ContainerPortBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.EnvVarBuilder;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.LabelSelectorBuilder;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.NodeSelectorTermBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.PodTemplateSpecBuilder;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.ProbeBuilder;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import io.fabric8.kubernetes.api.model.VolumeProjection;
import io.fabric8.kubernetes.api.model.VolumeProjectionBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetBuilder;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The pieces of a pod that the planners of the agent, the forwarder and the collector share. */
public final class PodTemplates {
  /** JVM options that favour a small memory footprint over speed. */
  public static final String SMALL_JVM =
      "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms8m -XX:-UsePerfData"
          + " -XX:+ExitOnOutOfMemoryError";

  /** Where {@link #tokenMount} puts the token. */
  public static final String TOKEN_FILE = "/metrics-token/" + MetricsToken.KEY;

  private static final long NONROOT_USER = 65_532;

  private PodTemplates() {}

  /** A pod that passes the restricted Pod Security level. */
  public static PodSpecBuilder restricted(ChartSettings chart) {
    Long user = chart.pods().assignedUser() ? null : NONROOT_USER;
    return base(chart)
        .withNewSecurityContext()
        .withRunAsNonRoot(true)
        .withRunAsUser(user)
        .withRunAsGroup(user)
        .withNewSeccompProfile(null, "RuntimeDefault")
        .endSecurityContext();
  }

  /** What every pod of ours starts from. */
  public static PodSpecBuilder base(ChartSettings chart) {
    return new PodSpecBuilder()
        .withEnableServiceLinks(false)
        .withImagePullSecrets(
            chart.image().pullSecrets().stream().map(LocalObjectReference::new).toList());
  }

  /** A container with no capabilities and a read-only root. */
  public static ContainerBuilder confined(String name, String image, ChartSettings chart) {
    return new ContainerBuilder()
        .withName(name)
        .withImage(image)
        .withImagePullPolicy(chart.image().pullPolicy())
        .withNewSecurityContext()
        .withAllowPrivilegeEscalation(false)
        .withReadOnlyRootFilesystem(true)
        .withNewCapabilities()
        .withDrop("ALL")
        .endCapabilities()
        .endSecurityContext();
  }

  /** A DaemonSet named for its component, on the nodes that have an agent. */
  public static DaemonSet onGpuNodes(
      String component,
      PodSpecBuilder pod,
      Map<String, String> annotations,
      Settings settings,
      ChartSettings chart) {
    return new DaemonSetBuilder()
        .withMetadata(metadata(component, chart))
        .withNewSpec()
        .withSelector(selector(component))
        .withNewUpdateStrategy()
        .withType("RollingUpdate")
        .withNewRollingUpdate()
        .withMaxUnavailable(new IntOrString("10%"))
        .endRollingUpdate()
        .endUpdateStrategy()
        .withTemplate(
            template(
                component,
                annotations,
                chart,
                pod.withNodeSelector(settings.nodes().selector())
                    .withAffinity(affinity(settings.nodes().affinity()))
                    .withTolerations(settings.tolerations())
                    .withPriorityClassName(chart.agentPriorityClass())
                    .build()))
        .endSpec()
        .build();
  }

  public static ObjectMeta metadata(String component, ChartSettings chart) {
    return ObjectMetadata.of(chart.namespace(), "gpumon-" + component, component, Map.of()).build();
  }

  public static LabelSelector selector(String component) {
    return new LabelSelectorBuilder().addToMatchLabels(Names.COMPONENT_LABEL, component).build();
  }

  public static PodTemplateSpec template(
      String component, Map<String, String> annotations, ChartSettings chart, PodSpec spec) {
    return new PodTemplateSpecBuilder()
        .withNewMetadata()
        .withLabels(ObjectMetadata.labels(component, chart.pods().labels()))
        .withAnnotations(new TreeMap<>(chart.pods().annotations()))
        .addToAnnotations(annotations)
        .endMetadata()
        .withSpec(spec)
        .build();
  }

  /** The JVM options of a container of our image, with the log level that the chart sets. */
  public static EnvVar jvm(String options, ChartSettings chart) {
    String level = chart.pods().logLevel();
    return new EnvVar(
        "JAVA_TOOL_OPTIONS",
        options + (level == null ? "" : " -D" + Logging.PROPERTY + "=" + level),
        null);
  }

  public static EnvVar fromField(String name, String path) {
    return new EnvVarBuilder()
        .withName(name)
        .withNewValueFrom()
        .withNewFieldRef("v1", path)
        .endValueFrom()
        .build();
  }

  public static ContainerPort metricsPort(int port) {
    return new ContainerPortBuilder()
        .withName("metrics")
        .withContainerPort(port)
        .withProtocol("TCP")
        .build();
  }

  public static Probe probe(String path, int periodSeconds, int failures) {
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

  public static VolumeMount readOnly(String volume, String path) {
    return new VolumeMountBuilder().withName(volume).withMountPath(path).withReadOnly(true).build();
  }

  public static Volume configMap(String name) {
    return new VolumeBuilder()
        .withName("config")
        .withNewConfigMap()
        .withName(name)
        .endConfigMap()
        .build();
  }

  /** A volume with a file for each Secret's key. The kubelet keeps the files current. */
  public static Volume secrets(Map<String, KeyRef.Resolved> byFile) {
    return new VolumeBuilder()
        .withName("secrets")
        .withNewProjected()
        .withSources(
            new TreeMap<>(byFile)
                .entrySet().stream()
                    .map(file -> secretFile(file.getKey(), file.getValue()))
                    .toList())
        .endProjected()
        .build();
  }

  private static VolumeProjection secretFile(String path, KeyRef.Resolved ref) {
    return new VolumeProjectionBuilder()
        .withNewSecret()
        .withName(ref.name())
        .addNewItem()
        .withKey(ref.key())
        .withPath(path)
        .endItem()
        .endSecret()
        .build();
  }

  /** Gives a container of our image the {@link MetricsToken}, which it requires or sends. */
  public static ContainerBuilder withToken(ContainerBuilder container, ChartSettings chart) {
    return chart.metricsAuth()
        ? container.addToArgs("--metrics-token-file=" + TOKEN_FILE).addToVolumeMounts(tokenMount())
        : container;
  }

  public static VolumeMount tokenMount() {
    return readOnly("metrics-token", "/metrics-token");
  }

  /**
   * The volume is optional: an agent with no token refuses every scrape, but still watches its
   * node.
   */
  public static List<Volume> tokenVolume(ChartSettings chart) {
    return chart.metricsAuth()
        ? List.of(
            new VolumeBuilder()
                .withName("metrics-token")
                .withNewSecret()
                .withSecretName(MetricsToken.SECRET)
                .withOptional(true)
                .endSecret()
                .build())
        : List.of();
  }

  /** Escapes a text, since the kubelet would expand $(NAME) in an argument or a variable. */
  public static String literal(String text) {
    return text.replace("$", "$$");
  }

  /** The value of a Secret's key. Throws {@link BadInputException} if there is none. */
  public static String secret(KeyRef.Resolved ref, InstallState state, ChartSettings chart) {
    String name = "Secret " + chart.namespace() + "/" + ref.name();
    String value =
        state
            .named(Secret.class, chart.namespace(), ref.name())
            .orElseThrow(() -> new BadInputException("there is no " + name))
            .getData()
            .get(ref.key());
    if (value == null || value.isEmpty()) {
      throw new BadInputException(name + " has no value under the key " + ref.key());
    }
    return new String(Base64.getDecoder().decode(value), UTF_8);
  }

  private static @Nullable Affinity affinity(List<List<Requirement>> terms) {
    if (terms.isEmpty()) {
      return null;
    }
    return new AffinityBuilder()
        .withNewNodeAffinity()
        .withNewRequiredDuringSchedulingIgnoredDuringExecution()
        .withNodeSelectorTerms(terms.stream().map(PodTemplates::term).toList())
        .endRequiredDuringSchedulingIgnoredDuringExecution()
        .endNodeAffinity()
        .build();
  }

  private static NodeSelectorTerm term(List<Requirement> requirements) {
    return new NodeSelectorTermBuilder()
        .withMatchExpressions(requirements.stream().map(PodTemplates::expression).toList())
        .build();
  }

  private static NodeSelectorRequirement expression(Requirement requirement) {
    return new NodeSelectorRequirement(
        requirement.key(), operator(requirement), requirement.values().stream().sorted().toList());
  }

  private static String operator(Requirement requirement) {
    if (requirement.values().isEmpty()) {
      return requirement.negated() ? "DoesNotExist" : "Exists";
    }
    return requirement.negated() ? "NotIn" : "In";
  }
}
