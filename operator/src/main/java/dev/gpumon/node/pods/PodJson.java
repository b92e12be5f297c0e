package dev.gpumon.node.pods;

import dev.gpumon.base.kube.Metadata;
import dev.gpumon.base.kube.PodStatus;
import dev.gpumon.base.kube.StatusCondition;
import dev.gpumon.fleet.ExporterPod;
import dev.gpumon.verdict.PodFacts.VisibleDevices;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The fields of a pod that the agent reads, as the API server sends them. All other fields are
 * skipped. This record can be as large as a tenant makes the pod, so it is never cached: {@link
 * NodePod#of} copies a bounded part of it.
 */
public record PodJson(Metadata metadata, Spec spec, Status status) {

  /** The pod's spec. Only an exporter's pod needs its node, volumes and ports. */
  public record Spec(
      List<Container> initContainers,
      List<Container> containers,
      List<Container> ephemeralContainers,
      List<PodClaim> resourceClaims,
      String nodeName,
      String restartPolicy,
      List<ExporterPod.Volume> volumes) {
    public Stream<Container> allContainers() {
      return Stream.of(initContainers, containers, ephemeralContainers).flatMap(List::stream);
    }
  }

  /** A container of any role. Its command line is not read. */
  public record Container(
      String name,
      Resources resources,
      SecurityContext securityContext,
      String restartPolicy,
      @Nullable Probe readinessProbe,
      List<EnvVar> env,
      List<ExporterPod.Port> ports) {}

  /** Only its presence matters. */
  public record Probe() {}

  public record Resources(Map<String, String> limits, List<ContainerClaim> claims) {}

  public record ContainerClaim(String name, @Nullable String request) {}

  public record SecurityContext(boolean privileged) {}

  /**
   * Every variable but NVIDIA_VISIBLE_DEVICES is emptied as it is read. Its value may be a secret,
   * and a padded pod may have 200,000 of them.
   */
  public record EnvVar(String name, String value, @Nullable ValueSource valueFrom) {
    public EnvVar {
      if (!name.equals(VisibleDevices.VARIABLE)) {
        name = "";
        value = "";
      }
    }
  }

  /** Only its presence matters. */
  public record ValueSource() {}

  /** Ties the pod's own name for a claim to a ResourceClaim object. */
  public record PodClaim(String name, @Nullable String resourceClaimName) {}

  public record Status(
      String phase,
      String reason,
      String podIP,
      @Nullable Instant startTime,
      List<StatusCondition> conditions,
      List<PodStatus.Container> initContainerStatuses,
      List<PodStatus.Container> containerStatuses,
      List<PodStatus.Container> ephemeralContainerStatuses,
      List<PodClaim> resourceClaimStatuses,
      GeneratedClaim extendedResourceClaimStatus) {
    Stream<PodStatus.Container> allContainers() {
      return Stream.of(initContainerStatuses, containerStatuses, ephemeralContainerStatuses)
          .flatMap(List::stream);
    }
  }

  /** The claim that the scheduler makes where DRA serves an extended resource. */
  public record GeneratedClaim(
      @Nullable String resourceClaimName, List<RequestMapping> requestMappings) {}

  public record RequestMapping(String containerName, @Nullable String requestName) {}

  /** Empty unless the pod has the label of dcgm-exporter. */
  Optional<ExporterPod> asExporter() {
    String app = metadata.labels().getOrDefault("app", "");
    if (!app.equals(ExporterPod.NAME) && !app.equals(ExporterPod.DRA_NAME)) {
      return Optional.empty();
    }
    var exporterMetadata =
        new Metadata.Basic(
            metadata.namespace(),
            metadata.name(),
            metadata.uid(),
            metadata.resourceVersion(),
            metadata.creationTimestamp(),
            metadata.deletionTimestamp());
    var exporterSpec =
        new ExporterPod.Spec(
            spec.nodeName(),
            spec.volumes(),
            spec.containers().stream()
                .map(each -> new ExporterPod.Container(each.ports()))
                .toList());
    var exporterStatus =
        new PodStatus(
            status.phase(),
            /* reason= */ "",
            /* message= */ "",
            status.podIP(),
            status.startTime(),
            status.conditions(),
            status.containerStatuses(),
            status.initContainerStatuses(),
            status.ephemeralContainerStatuses());
    return Optional.of(
        ExporterPod.of(new ExporterPod.Json(exporterMetadata, exporterSpec, exporterStatus)));
  }
}
