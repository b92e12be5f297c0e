package dev.gpumon.app.cli.install;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.app.cli.install.ChartValues.PreventionMode;
import dev.gpumon.base.kube.ApiStream;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks, for gpumon plan, that a cluster would accept the chart and schedule the agents. */
final class Prerequisites {
  private record Node(Metadata.Basic metadata, Spec spec) {
    private record Spec(List<Taint> taints) {}
  }

  private record Taint(String key, String value, String effect) {}

  /** The API server's list of the resources in one version of a group. */
  private record ApiResources(List<Resource> resources) {
    private record Resource(String name) {}
  }

  private Prerequisites() {}

  /** Returns the names of the nodes that have a taint which keeps the agent away. */
  static Set<String> taintedNodes(KubernetesClient client, List<Toleration> tolerations) {
    Predicate<Node> schedulable =
        node -> node.spec().taints().stream().allMatch(taint -> admitsAgent(taint, tolerations));
    return Set.copyOf(
        ResourceQuery.<Node, String>of(
                "the nodes",
                "/api/v1/nodes",
                Node.class,
                node -> schedulable.test(node) ? null : node.metadata().name())
            .list(client));
  }

  private static boolean admitsAgent(Taint taint, List<Toleration> tolerations) {
    // Kubernetes makes every DaemonSet tolerate the taints that Kubernetes itself sets.
    return taint.key().startsWith("node.kubernetes.io/")
        || taint.effect().equals("PreferNoSchedule")
        || tolerations.stream().anyMatch(toleration -> tolerates(toleration, taint));
  }

  private static boolean tolerates(Toleration toleration, Taint taint) {
    boolean valueMatches =
        "Exists".equals(toleration.getOperator())
            || taint.value().equals(requireNonNullElse(toleration.getValue(), ""));
    return valueMatches
        && isEmptyOrEqual(toleration.getKey(), taint.key())
        && isEmptyOrEqual(toleration.getEffect(), taint.effect());
  }

  private static boolean isEmptyOrEqual(@Nullable String wanted, String actual) {
    return wanted == null || wanted.isEmpty() || wanted.equals(actual);
  }

  /** Returns a sentence for each thing that the values need and the cluster does not have. */
  static List<String> unmet(
      KubernetesClient client,
      String namespace,
      Map<String, String> namespaceLabels,
      ChartValues values) {
    List<String> unmet = new ArrayList<>();
    String level = namespaceLabels.getOrDefault("pod-security.kubernetes.io/enforce", "privileged");
    if (!level.equals("privileged")) {
      unmet.add(
          "Namespace %s enforces Pod Security's %s, which admits no agent. Label it privileged."
              .formatted(namespace, level));
    }
    String runtimeClass = values.agent().runtimeClass();
    if (runtimeClass != null && client.runtimeClasses().withName(runtimeClass).get() == null) {
      unmet.add("There is no RuntimeClass " + runtimeClass + ", so no agent would be admitted.");
    }
    if (runtimeClass == null && !values.agent().privileged()) {
      unmet.add("An agent that is not privileged would be blind. Set agent.runtimeClassName too.");
    }
    List<String> served = admissionResources(client);
    if (values.prevention().mode() != PreventionMode.Disabled
        && !served.contains("validatingadmissionpolicies")) {
      unmet.add(
          "prevention.mode needs Kubernetes 1.30 or newer, so Helm would refuse these values.");
    }
    if (values.prevention().injectVoid() && !served.contains("mutatingadmissionpolicies")) {
      unmet.add(
          "prevention.injectVoid needs the MutatingAdmissionPolicy API, so Helm would refuse these"
              + " values.");
    }
    return unmet;
  }

  private static List<String> admissionResources(KubernetesClient client) {
    return Stream.of("v1", "v1beta1")
        .map(version -> "/apis/admissionregistration.k8s.io/" + version)
        .flatMap(path -> ApiStream.get(client, path, ApiResources.class).stream())
        .flatMap(list -> list.resources().stream())
        .map(ApiResources.Resource::name)
        .toList();
  }
}
