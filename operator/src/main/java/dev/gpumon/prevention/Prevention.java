package dev.gpumon.prevention;

import static java.util.stream.Collectors.toSet;

import dev.gpumon.api.Names;
import dev.gpumon.base.Resources;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.verdict.Judge;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Decides whether the chart's admission policy gpumon-prevention would refuse a pod. The policy
 * refuses the ways in which a pod can get a GPU without asking the scheduler. This class repeats
 * its rules in Java for {@code gpumon audit}, and an end-to-end test checks that the two agree.
 *
 * @param exemptNamespaces the namespaces that the policy does not apply to
 * @param kaiFractions whether the KAI scheduler runs. Its webhook sets NVIDIA_VISIBLE_DEVICES in
 *     pods that ask for a fraction of a GPU.
 */
public record Prevention(Set<String> exemptNamespaces, boolean kaiFractions) {
  public static final String POLICY = "gpumon-prevention";

  /** The namespaces of the GPU stack, which are always exempt. The chart has a generated copy. */
  public static final List<String> ALWAYS_SPARED =
      Resources.table(Judge.class, "system-components.tsv").stream()
          .filter(row -> Set.of("namespace", "spared").contains(row.get(0)))
          .map(row -> row.get(1))
          .toList();

  private static final String VARIABLE = "NVIDIA_VISIBLE_DEVICES";
  private static final Set<String> NO_DEVICES = Set.of("", "void", "none");
  private static final String DEVICE_MOUNTS = "nvidia-container-devices";

  /** Matches an annotation that asks for a fraction for one container, and captures its name. */
  private static final Pattern CONTAINER_FRACTION =
      Pattern.compile("nvidia[.]com/container[.](.+)[.]gpu-memory[.](request|limit)");

  private static final Pattern CDI_ANNOTATION = Pattern.compile("(nvidia[.])?cdi[.]k8s[.]io(/.*)?");

  /**
   * This value of Kata Containers is allowed: it only says which of the pod's own GPUs goes where.
   */
  private static final Pattern KATA_DEVICE = Pattern.compile("nvidia[.]com/pgpu=[0-9]+");

  /** The ValidatingAdmissionPolicy, as far as it holds the chart's settings. */
  private record Policy(Metadata metadata, PolicySpec spec) {}

  private record PolicySpec(Constraints matchConstraints) {}

  private record Constraints(NamespaceSelector namespaceSelector) {}

  private record NamespaceSelector(List<Expression> matchExpressions) {}

  private record Expression(List<String> values) {}

  /** Reads the settings of the installed policy. Returns empty if it is not installed. */
  public static Optional<Prevention> readInstalled(KubernetesClient client) {
    String path = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/" + POLICY;
    return ApiStream.get(client, path, Policy.class).map(Prevention::of);
  }

  private static Prevention of(Policy policy) {
    // The chart lists the exempt namespaces in the first expression.
    Set<String> exempt =
        policy.spec().matchConstraints().namespaceSelector().matchExpressions().stream()
            .limit(1)
            .flatMap(expression -> expression.values().stream())
            .collect(toSet());
    String kaiFractions = policy.metadata().annotations().get(Names.GROUP + "/kai-fractions");
    return new Prevention(exempt, "true".equals(kaiFractions));
  }

  /** Returns this policy with more exempt namespaces, and with KAI's fractions if {@code kai}. */
  public Prevention and(Collection<String> namespaces, boolean kai) {
    return new Prevention(
        Stream.concat(exemptNamespaces.stream(), namespaces.stream()).collect(toSet()),
        kaiFractions || kai);
  }

  /** Returns the reasons why the policy would refuse the pod. None quotes the variable's value. */
  List<String> objections(String namespace, PodTemplate pod) {
    if (exemptNamespaces.contains(namespace)) {
      return List.of();
    }
    List<PodTemplate.Container> containers = new ArrayList<>(pod.spec().containers());
    containers.addAll(pod.spec().initContainers());
    List<String> objections = new ArrayList<>();
    for (PodTemplate.Container container : containers) {
      boolean setByKai = kaiFractions && asksForFraction(container.name(), pod);
      if (container.env().stream().anyMatch(variable -> selectsDevices(variable, setByKai))) {
        objections.add("container " + container.name() + " sets " + VARIABLE);
      }
      if (container.volumeMounts().stream()
          .anyMatch(mount -> mount.mountPath().contains(DEVICE_MOUNTS))) {
        objections.add("container " + container.name() + " has a mount under " + DEVICE_MOUNTS);
      }
    }
    new TreeMap<>(pod.metadata().annotations())
        .forEach(
            (key, value) -> {
              if (requestsGpuThroughCdi(key, value)) {
                objections.add("annotation " + key + " names a GPU");
              }
            });
    return objections;
  }

  /** KAI sets the variable only in the container that an annotation names, or else in the first. */
  private static boolean asksForFraction(String container, PodTemplate pod) {
    Map<String, String> annotations = pod.metadata().annotations();
    Set<String> named =
        annotations.keySet().stream()
            .map(CONTAINER_FRACTION::matcher)
            .filter(Matcher::matches)
            .map(key -> key.group(1))
            .collect(toSet());
    if (!named.isEmpty()) {
      return named.equals(Set.of(container));
    }
    String first =
        pod.spec().containers().stream().findFirst().map(PodTemplate.Container::name).orElse("");
    return (annotations.containsKey("gpu-fraction") || annotations.containsKey("gpu-memory"))
        && container.equals(annotations.getOrDefault("gpu-fraction-container-name", first));
  }

  private static boolean selectsDevices(PodTemplate.EnvVar variable, boolean setByKai) {
    if (!variable.name().equals(VARIABLE)) {
      return false;
    }
    PodTemplate.EnvSource source = variable.valueFrom();
    if (source == null) {
      return !NO_DEVICES.contains(variable.value());
    }
    // A value from elsewhere could be anything. Only KAI's own form, from a ConfigMap, is allowed.
    return !(setByKai && source.configMapKeyRef() != null);
  }

  private static boolean requestsGpuThroughCdi(String key, String value) {
    return CDI_ANNOTATION.matcher(key).matches()
        && value.contains("nvidia.com/")
        && !KATA_DEVICE.matcher(value).matches();
  }
}
