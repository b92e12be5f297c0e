package dev.gpumon.prevention;

import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.ResourceQuery;
import dev.gpumon.base.kube.StatusCondition;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the existing workloads that the admission policy would refuse. {@code gpumon audit} prints
 * them, so that an administrator can check before turning the policy on.
 */
public final class Audit {
  /**
   * One workload that would be refused. The names of these components are in the JSON output.
   *
   * @param staysUp whether Kubernetes' own controllers create its pods. The policy allows them to,
   *     so only a change to the workload's containers is refused.
   */
  public record Entry(
      String namespace, String workload, boolean staysUp, List<String> objections) {}

  /** An object of any kind in {@link #KINDS}. The fields that its kind lacks are empty. */
  private record Workload(Metadata metadata, Spec spec, Status status, PodTemplate template) {
    PodTemplate asPod() {
      return new PodTemplate(
          new PodTemplate.Meta(metadata.annotations()),
          new PodTemplate.Spec(spec.containers(), spec.initContainers()));
    }

    PodTemplate specTemplate() {
      return spec.template();
    }

    PodTemplate jobTemplate() {
      return spec.jobTemplate().spec().template();
    }

    boolean isFinished() {
      return Set.of("Succeeded", "Failed").contains(status.phase())
          || StatusCondition.isTrue(status.conditions(), "Complete")
          || StatusCondition.isTrue(status.conditions(), "Failed");
    }
  }

  private record Spec(
      int replicas,
      PodTemplate template,
      JobTemplate jobTemplate,
      List<PodTemplate.Container> containers,
      List<PodTemplate.Container> initContainers) {}

  private record JobTemplate(JobSpec spec) {}

  private record JobSpec(PodTemplate template) {}

  private record Status(String phase, List<StatusCondition> conditions) {}

  /** A built-in kind that contains a pod, and the way to that pod. */
  private record Kind(String name, String api, Function<Workload, PodTemplate> pod) {
    String path(@Nullable String namespace) {
      String scope = namespace == null ? "/" : "/namespaces/" + namespace + "/";
      return api + scope + name.toLowerCase(Locale.ROOT) + "s";
    }
  }

  private static final String CORE = "/api/v1";
  private static final String APPS = "/apis/apps/v1";
  private static final String BATCH = "/apis/batch/v1";

  private static final List<Kind> CONTROLLER_KINDS =
      List.of(
          new Kind("Deployment", APPS, Workload::specTemplate),
          new Kind("ReplicaSet", APPS, Workload::specTemplate),
          new Kind("StatefulSet", APPS, Workload::specTemplate),
          new Kind("DaemonSet", APPS, Workload::specTemplate),
          new Kind("Job", BATCH, Workload::specTemplate),
          new Kind("CronJob", BATCH, Workload::jobTemplate),
          new Kind("ReplicationController", CORE, Workload::specTemplate));

  private static final List<Kind> KINDS =
      Stream.concat(
              CONTROLLER_KINDS.stream(),
              Stream.of(
                  new Kind("PodTemplate", CORE, Workload::template),
                  new Kind("Pod", CORE, Workload::asPod)))
          .toList();

  private Audit() {}

  /** Lists the workloads of one namespace, or with null those of all. */
  public static List<Entry> of(
      KubernetesClient client, Prevention policy, @Nullable String namespace) {
    return KINDS.stream()
        .flatMap(kind -> query(policy, kind, namespace).list(client).stream())
        .distinct()
        .sorted(Comparator.comparing(Entry::namespace).thenComparing(Entry::workload))
        .toList();
  }

  private static ResourceQuery<Entry> query(
      Prevention policy, Kind kind, @Nullable String namespace) {
    return ResourceQuery.of(
        "the " + kind.name() + "s",
        kind.path(namespace),
        Workload.class,
        workload -> entry(policy, kind, workload));
  }

  private static @Nullable Entry entry(Prevention policy, Kind kind, Workload workload) {
    Metadata metadata = workload.metadata();
    List<String> objections = policy.objections(metadata.namespace(), kind.pod().apply(workload));
    if (objections.isEmpty() || workload.isFinished()) {
      return null;
    }
    Metadata.Owner owner = metadata.controller().orElse(null);
    if (owner == null) {
      boolean staysUp = !kind.name().equals("Pod");
      return new Entry(
          metadata.namespace(), kind.name() + "/" + metadata.name(), staysUp, objections);
    }
    boolean oldRevision = kind.name().equals("ReplicaSet") && workload.spec().replicas() == 0;
    if (oldRevision || isBuiltIn(owner)) {
      return null;
    }
    // Another project's controller creates this object, and the policy does not exempt it.
    return new Entry(
        metadata.namespace(), owner.kind() + "/" + owner.name(), /* staysUp= */ false, objections);
  }

  /** A built-in controller has an entry of its own. A Node is the owner of a static pod. */
  private static boolean isBuiltIn(Metadata.Owner owner) {
    return Set.of("v1", "apps/v1", "batch/v1").contains(owner.apiVersion())
        && (owner.kind().equals("Node")
            || CONTROLLER_KINDS.stream().anyMatch(kind -> kind.name().equals(owner.kind())));
  }
}
