package dev.gpumon.prevention;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.Resources;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.verdict.Judge;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What the chart's policy gpumon-prevention refuses, said again in Java. A test holds the two
 * together on a real API server.
 *
 * @param kaiFractions whether KAI runs, whose webhook sets the variable in pods that ask for a
 *     fraction
 */
public record Prevention(Set<String> spared, boolean kaiFractions) {
  public static final String POLICY = "gpumon-prevention";

  /** The GPU stack's namespaces. The chart has a generated copy. */
  public static final List<String> ALWAYS_SPARED =
      Resources.table(Judge.class, "system-components.tsv").stream()
          .filter(row -> Set.of("namespace", "spared").contains(row.get(0)))
          .map(row -> row.get(1))
          .toList();

  private static final String VARIABLE = "NVIDIA_VISIBLE_DEVICES";
  private static final Pattern OWN_FRACTION =
      Pattern.compile("nvidia[.]com/container[.](.+)[.]gpu-memory[.](request|limit)");
  private static final Pattern CDI = Pattern.compile("(nvidia[.])?cdi[.]k8s[.]io(/.*)?");
  private static final Pattern KATAS = Pattern.compile("nvidia[.]com/pgpu=[0-9]+");

  /** As an installed policy has it. */
  public static Prevention of(JsonNode policy) {
    return new Prevention(
        policy
            .at("/spec/matchConstraints/namespaceSelector/matchExpressions/0/values")
            .valueStream()
            .map(JsonNode::asText)
            .collect(toSet()),
        policy.at("/metadata/annotations").path(Names.GROUP + "/kai-fractions").asBoolean());
  }

  public Prevention and(Collection<String> namespaces, boolean kai) {
    return new Prevention(
        Stream.concat(spared.stream(), namespaces.stream()).collect(toSet()), kaiFractions || kai);
  }

  /** Why a pod, or a pod template, would be refused. Never with the variable's value. */
  public List<String> objections(String namespace, JsonNode pod) {
    if (spared.contains(namespace)) {
      return List.of();
    }
    Map<String, String> annotations = Kube.texts(pod.at("/metadata/annotations"));
    String first = pod.at("/spec/containers/0/name").asText();
    List<String> found = new ArrayList<>();
    Stream.of("/spec/containers", "/spec/initContainers")
        .flatMap(list -> pod.at(list).valueStream())
        .forEach(
            container -> {
              boolean fraction =
                  kaiFractions && hasFraction(container.path("name").asText(), first, annotations);
              String who = "container " + container.path("name").asText();
              if (container
                  .path("env")
                  .valueStream()
                  .anyMatch(entry -> namesDevices(entry, fraction))) {
                found.add(who + " sets " + VARIABLE);
              }
              if (container
                  .path("volumeMounts")
                  .valueStream()
                  .anyMatch(
                      mount ->
                          mount.path("mountPath").asText().contains("nvidia-container-devices"))) {
                found.add(who + " has a mount under nvidia-container-devices");
              }
            });
    new TreeMap<>(annotations)
        .forEach(
            (key, value) -> {
              if (CDI.matcher(key).matches()
                  && value.contains("nvidia.com/")
                  && !KATAS.matcher(value).matches()) {
                found.add("annotation " + key + " names a GPU");
              }
            });
    return found;
  }

  /** KAI sets the variable only in the container that an annotation names, or else in the first. */
  private static boolean hasFraction(
      String container, String first, Map<String, String> annotations) {
    Set<String> named =
        annotations.keySet().stream()
            .map(OWN_FRACTION::matcher)
            .filter(Matcher::matches)
            .map(key -> key.group(1))
            .collect(toSet());
    if (!named.isEmpty()) {
      return named.equals(Set.of(container));
    }
    return (annotations.containsKey("gpu-fraction") || annotations.containsKey("gpu-memory"))
        && container.equals(annotations.getOrDefault("gpu-fraction-container-name", first));
  }

  private static boolean namesDevices(JsonNode entry, boolean fraction) {
    return entry.path("name").asText().equals(VARIABLE)
        && (entry.has("valueFrom")
            ? !(fraction && entry.path("valueFrom").has("configMapKeyRef"))
            : !Set.of("", "void", "none").contains(entry.path("value").asText()));
  }
}
