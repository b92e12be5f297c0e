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
import io.fabric8.kubernetes.api.model.VolumeProjectionBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetBuilder;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What our pods have in common. */
public final class PodTemplates {
  public static final String SMALL_JVM =
      "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms8m -XX:-UsePerfData"
          + " -XX:+ExitOnOutOfMemoryError";
  public static final String TOKEN_FILE = "/metrics-token/" + MetricsToken.KEY;

  private static final long NOBODY = 65_532;

  private PodTemplates() {}

  /** A pod that passes the restricted Pod Security level. */
  public static PodSpecBuilder restricted(ChartSettings install) {
    Long user = install.pods().assignedUser() ? null : NOBODY;
    return base(install)
        .withNewSecurityContext()
        .withRunAsNonRoot(true)
        .withRunAsUser(user)
        .withRunAsGroup(user)
        .withNewSeccompProfile(null, "RuntimeDefault")
        .endSecurityContext();
  }

  public static PodSpecBuilder base(ChartSettings install) {
    return new PodSpecBuilder()
        .withEnableServiceLinks(false)
        .withImagePullSecrets(
            install.image().pullSecrets().stream().map(LocalObjectReference::new).toList());
  }

  public static ContainerBuilder confined(String name, String image, ChartSettings install) {
    return new ContainerBuilder()
        .withName(name)
        .withImage(image)
        .withImagePullPolicy(install.image().pullPolicy())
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
      ChartSettings install) {
    return new DaemonSetBuilder()
        .withMetadata(metadata(component, install))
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
                install,
                pod.withNodeSelector(settings.nodes().selector())
                    .withAffinity(affinity(settings.nodes().affinity()))
                    .withTolerations(settings.tolerations())
                    .withPriorityClassName(install.agentPriorityClass())
                    .build()))
        .endSpec()
        .build();
  }

  public static ObjectMeta metadata(String component, ChartSettings install) {
    return ObjectMetadata.of(install.namespace(), "gpumon-" + component, component, Map.of())
        .build();
  }

  public static LabelSelector selector(String component) {
    return new LabelSelectorBuilder().addToMatchLabels(Names.COMPONENT_LABEL, component).build();
  }

  public static PodTemplateSpec template(
      String component, Map<String, String> annotations, ChartSettings install, PodSpec spec) {
    return new PodTemplateSpecBuilder()
        .withNewMetadata()
        .withLabels(ObjectMetadata.labels(component, install.pods().labels()))
        .withAnnotations(new TreeMap<>(install.pods().annotations()))
        .addToAnnotations(annotations)
        .endMetadata()
        .withSpec(spec)
        .build();
  }

  /** For a container of our image. */
  public static EnvVar jvm(String options, ChartSettings install) {
    String level = install.pods().logLevel();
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

  /** Each Secret's key as a file. The kubelet keeps them current. */
  public static Volume secrets(Map<String, KeyRef.Resolved> byFile) {
    return new VolumeBuilder()
        .withName("secrets")
        .withNewProjected()
        .withSources(
            new TreeMap<>(byFile)
                .entrySet().stream()
                    .map(
                        file ->
                            new VolumeProjectionBuilder()
                                .withNewSecret()
                                .withName(file.getValue().name())
                                .addNewItem()
                                .withKey(file.getValue().key())
                                .withPath(file.getKey())
                                .endItem()
                                .endSecret()
                                .build())
                    .toList())
        .endProjected()
        .build();
  }

  /** Gives a container of our image the {@link MetricsToken}, to ask for or to bring. */
  public static ContainerBuilder withToken(ContainerBuilder container, ChartSettings install) {
    return install.metricsAuth()
        ? container.addToArgs("--metrics-token-file=" + TOKEN_FILE).addToVolumeMounts(tokenMount())
        : container;
  }

  public static VolumeMount tokenMount() {
    return readOnly("metrics-token", "/metrics-token");
  }

  /** Optional: an agent with no token refuses every scrape, and still watches its node. */
  public static List<Volume> tokenVolume(ChartSettings install) {
    return install.metricsAuth()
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

  /** The kubelet would expand $(NAME) in an argument or a variable. */
  public static String literal(String text) {
    return text.replace("$", "$$");
  }

  /** The value of a Secret's key. Throws {@link BadInputException} if there is none. */
  public static String secret(KeyRef.Resolved ref, InstallState cluster, ChartSettings install) {
    String name = "Secret " + install.namespace() + "/" + ref.name();
    String value =
        cluster
            .named(Secret.class, install.namespace(), ref.name())
            .orElseThrow(() -> new BadInputException("there is no " + name))
            .getData()
            .get(ref.key());
    if (value == null || value.isEmpty()) {
      throw new BadInputException(name + " has no value under the key " + ref.key());
    }
    return new String(Base64.getDecoder().decode(value), UTF_8);
  }

  private static @Nullable Affinity affinity(List<List<Requirement>> terms) {
    return terms.isEmpty()
        ? null
        : new AffinityBuilder()
            .withNewNodeAffinity()
            .withNewRequiredDuringSchedulingIgnoredDuringExecution()
            .withNodeSelectorTerms(
                terms.stream()
                    .map(
                        term ->
                            new NodeSelectorTermBuilder()
                                .withMatchExpressions(
                                    term.stream().map(PodTemplates::expression).toList())
                                .build())
                    .toList())
            .endRequiredDuringSchedulingIgnoredDuringExecution()
            .endNodeAffinity()
            .build();
  }

  private static NodeSelectorRequirement expression(Requirement wanted) {
    return new NodeSelectorRequirement(
        wanted.key(),
        wanted.values().isEmpty()
            ? (wanted.negated() ? "DoesNotExist" : "Exists")
            : wanted.negated() ? "NotIn" : "In",
        wanted.values().stream().sorted().toList());
  }
}
