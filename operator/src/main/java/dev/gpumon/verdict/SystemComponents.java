package dev.gpumon.verdict;

import static java.util.stream.Collectors.joining;

import dev.gpumon.base.Resources;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Recognises the processes of NVIDIA's and other system components, which need no grant. It goes by
 * names that only an administrator can choose; system-components.tsv lists them.
 */
final class SystemComponents {
  private static final List<List<String>> TABLE =
      Resources.table(SystemComponents.class, "system-components.tsv");
  private static final Pattern NAMESPACES = anyOf("namespace");
  private static final Pattern WORKLOADS = anyOf("workload");
  private static final Pattern PODS = anyOf("pod");
  private static final Pattern UNITS = anyOf("unit");
  private static final Pattern GREETERS = anyOf("login");

  private SystemComponents() {}

  static boolean include(Owner owner, @Nullable String gpuOperatorNamespace) {
    if (owner instanceof Owner.InPod in) {
      PodFacts pod = in.pod();
      String workload = pod.ownerKind() + "/" + pod.ownerName();
      boolean inSystemNamespace =
          pod.namespace().equals(gpuOperatorNamespace) || matches(NAMESPACES, pod.namespace());
      return (inSystemNamespace && matches(WORKLOADS, workload))
          || matches(PODS, pod.namespace() + "/" + workload);
    }
    return owner instanceof Owner.Host host
        && (matches(UNITS, host.unit()) || matches(GREETERS, host.loginUser()));
  }

  private static boolean matches(Pattern pattern, @Nullable String name) {
    return name != null && pattern.matcher(name).matches();
  }

  private static Pattern anyOf(String type) {
    return Pattern.compile(
        TABLE.stream()
            .filter(row -> row.get(0).equals(type))
            .map(row -> row.get(1))
            .collect(joining("|")));
  }
}
