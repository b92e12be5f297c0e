package dev.gpumon.fleet;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.kube.ApiPaths;
import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.PodStatus;
import dev.gpumon.base.kube.ResourceQuery;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a pod that say whether it runs, what it holds, and where it may go. It can be as
 * large as a tenant makes the pod, so a reader copies out what it keeps.
 */
public record ListedPod(PodMetadata metadata, Spec spec, Status status) {
  /** The pods that have not succeeded. Null stands for all namespaces. */
  public static ResourceQuery<ListedPod> in(@Nullable String namespace) {
    return ResourceQuery.of("the pods", ApiPaths.core(namespace, "pods"), ListedPod.class)
        .where("status.phase!=Succeeded");
  }

  public record PodMetadata(
      String namespace,
      String name,
      String uid,
      @Nullable Instant creationTimestamp,
      @Nullable String deletionTimestamp,
      Map<String, String> labels,
      Annotations annotations,
      List<Metadata.Owner> ownerReferences) {

    public Metadata withoutAnnotations() {
      return new Metadata(
          namespace,
          name,
          uid,
          "",
          0,
          creationTimestamp,
          /* deletionTimestamp= */ null,
          labels,
          Map.of(),
          ownerReferences);
    }
  }

  /** Those by which batch schedulers name a pod's group, and KAI a part of a GPU. */
  public record Annotations(
      @JsonProperty("scheduling.k8s.io/group-name") String volcanoGroup,
      @JsonProperty("pod-group-name") String kaiGroup,
      @JsonProperty("gpu-fraction") String gpuFraction,
      @JsonProperty("gpu-memory") String gpuMemory) {}

  public record Spec(
      String nodeName,
      String schedulerName,
      int priority,
      List<Named> schedulingGates,
      List<Named> resourceClaims,
      List<Container> containers,
      List<Container> initContainers,
      Requirements resources,
      Map<String, String> overhead,
      Map<String, String> nodeSelector,
      Affinity affinity,
      List<Toleration> tolerations,
      List<Spread> topologySpreadConstraints,
      List<Volume> volumes) {

    public Stream<Container> allContainers() {
      return Stream.concat(containers.stream(), initContainers.stream());
    }

    public boolean hasOtherScheduler() {
      return !schedulerName.isEmpty() && !schedulerName.equals("default-scheduler");
    }
  }

  public record Named(String name) {}

  public record Container(
      String name, String restartPolicy, Requirements resources, List<Port> ports) {}

  public record Requirements(Map<String, String> requests, Map<String, String> limits) {}

  public record Port(int hostPort) {}

  public record Affinity(
      NodeAffinity nodeAffinity, PodAffinity podAffinity, PodAffinity podAntiAffinity) {}

  public record NodeAffinity(
      @JsonProperty("requiredDuringSchedulingIgnoredDuringExecution") NodeSelector required) {}

  public record NodeSelector(List<NodeTerm> nodeSelectorTerms) {}

  public record NodeTerm(List<Expression> matchExpressions, List<Expression> matchFields) {}

  public record Expression(String key, String operator, List<String> values) {}

  public record PodAffinity(
      @JsonProperty("requiredDuringSchedulingIgnoredDuringExecution") List<PodTerm> required) {}

  public record PodTerm(
      Selector labelSelector, List<String> namespaces, @Nullable Selector namespaceSelector) {}

  public record Selector(Map<String, String> matchLabels, List<Expression> matchExpressions) {}

  public record Toleration(String key, String operator, String value, String effect) {}

  public record Spread(String whenUnsatisfiable) {}

  /** Only the presence of a source that ties a pod to certain nodes matters. */
  public record Volume(
      @JsonAlias({
            "ephemeral",
            "awsElasticBlockStore",
            "azureDisk",
            "gcePersistentDisk",
            "iscsi",
            "rbd"
          })
          @Nullable JsonNode persistentVolumeClaim) {
    public boolean isStorage() {
      return persistentVolumeClaim != null && persistentVolumeClaim.isObject();
    }
  }

  public record Status(
      String phase,
      String nominatedNodeName,
      @Nullable Instant startTime,
      List<Condition> conditions,
      List<ContainerStatus> containerStatuses,
      List<ContainerStatus> initContainerStatuses) {

    public Optional<Condition> condition(String type) {
      return conditions.stream().filter(each -> each.type().equals(type)).findFirst();
    }
  }

  public record Condition(String type, String reason, String message) {}

  public record ContainerStatus(
      String name,
      State state,
      @Nullable Requirements resources,
      Map<String, String> allocatedResources) {}

  public record State(
      PodStatus.@Nullable Waiting waiting, @Nullable Running running, Terminated terminated) {}

  /** Only its presence matters. */
  public record Running() {}

  public record Terminated(@Nullable Integer exitCode) {}
}
