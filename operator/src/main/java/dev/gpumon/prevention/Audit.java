package dev.gpumon.prevention;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.Fields;
import dev.gpumon.base.kube.Kube;
import dev.gpumon.base.kube.ResourceQuery;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the workloads that exist, and that the policy would not admit today. */
public final class Audit {
  /**
   * One workload.
   *
   * @param staysUp whether Kubernetes' own controllers make its pods. The policy lets them, so only
   *     a change to its containers is refused.
   */
  public record Entry(
      String namespace, String workload, boolean staysUp, List<String> objections) {}

  /** A built-in kind, and where its pod is. */
  private record Holder(String kind, String api, String pod) {
    String path(@Nullable String namespace) {
      return api
          + (namespace == null ? "/" : "/namespaces/" + namespace + "/")
          + kind.toLowerCase(Locale.ROOT)
          + "s";
    }

    Fields fields() {
      String at = pod.isEmpty() ? "" : pod.substring(1) + "/";
      String parts = "/name,env,volumeMounts";
      return Fields.of(
          "metadata/ownerReferences",
          "spec/replicas",
          "status/phase,conditions",
          at + "metadata/annotations",
          at + "spec/containers" + parts,
          at + "spec/initContainers" + parts);
    }
  }

  private static final String APPS = "/apis/apps/v1";
  private static final String TEMPLATE = "/spec/template";
  private static final List<Holder> HOLDERS =
      List.of(
          new Holder("Deployment", APPS, TEMPLATE),
          new Holder("ReplicaSet", APPS, TEMPLATE),
          new Holder("StatefulSet", APPS, TEMPLATE),
          new Holder("DaemonSet", APPS, TEMPLATE),
          new Holder("Job", "/apis/batch/v1", TEMPLATE),
          new Holder("CronJob", "/apis/batch/v1", "/spec/jobTemplate" + TEMPLATE),
          new Holder("ReplicationController", "/api/v1", TEMPLATE),
          new Holder("PodTemplate", "/api/v1", "/template"),
          new Holder("Pod", "/api/v1", ""));

  private Audit() {}

  public static List<Entry> of(
      KubernetesClient client, Prevention policy, @Nullable String namespace) {
    return HOLDERS.stream()
        .flatMap(
            holder ->
                new ResourceQuery<Entry>(
                        "the " + holder.kind() + "s",
                        holder.path(namespace),
                        holder.fields(),
                        object -> entry(policy, holder, object))
                    .list(client).stream())
        .distinct()
        .sorted(Comparator.comparing(Entry::namespace).thenComparing(Entry::workload))
        .toList();
  }

  private static @Nullable Entry entry(Prevention policy, Holder holder, JsonNode object) {
    String namespace = object.at("/metadata/namespace").asText();
    Optional<JsonNode> owner =
        object
            .at("/metadata/ownerReferences")
            .valueStream()
            .filter(each -> each.path("controller").asBoolean())
            .findFirst();
    List<String> objections = policy.objections(namespace, object.at(holder.pod()));
    boolean idle =
        owner.isPresent()
            && holder.kind().equals("ReplicaSet")
            && object.at("/spec/replicas").asInt() == 0;
    if (objections.isEmpty()
        || idle
        || finished(object)
        || owner.filter(Audit::builtIn).isPresent()) {
      return null;
    }
    return new Entry(
        namespace,
        owner
            .map(each -> each.path("kind").asText() + "/" + each.path("name").asText())
            .orElse(holder.kind() + "/" + object.at("/metadata/name").asText()),
        owner.isEmpty() && !holder.kind().equals("Pod"),
        objections);
  }

  /** Such an owner is listed itself. A static pod's is its Node. */
  private static boolean builtIn(JsonNode owner) {
    return Set.of("v1", "apps/v1", "batch/v1").contains(owner.path("apiVersion").asText())
        && (owner.path("kind").asText().equals("Node")
            || HOLDERS.stream()
                .anyMatch(
                    holder ->
                        !holder.kind().startsWith("Pod")
                            && holder.kind().equals(owner.path("kind").asText())));
  }

  private static boolean finished(JsonNode object) {
    return Set.of("Succeeded", "Failed").contains(object.at("/status/phase").asText())
        || Stream.of("Complete", "Failed")
            .anyMatch(type -> Kube.condition(object, type).path("status").asText().equals("True"));
  }
}
