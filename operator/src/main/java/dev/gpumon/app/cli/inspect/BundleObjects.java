package dev.gpumon.app.cli.inspect;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.api.Names;
import dev.gpumon.base.kube.ApiJson;
import dev.gpumon.base.kube.StatusCondition;
import dev.gpumon.exporter.csv.MetricsCsv;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The fields of API objects that a {@link Bundle} takes. A field that is not named here never
 * reaches the file, and none that is named is an environment or a command line. A {@link JsonNode}
 * is a part that is safe to copy whole, with whatever fields the cluster's version gives it.
 */
final class BundleObjects {
  private BundleObjects() {}

  /** The metadata of an object whose labels are of no use in a bug report. */
  record Meta(
      String name,
      @Nullable String namespace,
      @Nullable String resourceVersion,
      @Nullable Long generation,
      @Nullable String creationTimestamp,
      @Nullable String deletionTimestamp,
      @Nullable List<String> finalizers) {}

  record LabelledMeta(
      String name,
      @Nullable String namespace,
      @Nullable String resourceVersion,
      @Nullable Long generation,
      @Nullable String creationTimestamp,
      @Nullable String deletionTimestamp,
      @Nullable Map<String, String> labels,
      @Nullable List<String> finalizers) {}

  /** A GpuMonitoring. */
  record Monitoring(Meta metadata, @Nullable JsonNode spec, @Nullable JsonNode status) {}

  /** A GpuNodeReport. */
  record Report(Meta metadata, @Nullable JsonNode status) {}

  record Node(LabelledMeta metadata, Node.Spec spec, Node.Status status) {
    record Spec(@Nullable Boolean unschedulable, @Nullable JsonNode taints) {}

    record Status(
        @Nullable JsonNode capacity,
        @Nullable JsonNode allocatable,
        @Nullable JsonNode conditions,
        Info nodeInfo) {}

    record Info(
        String kernelVersion,
        String osImage,
        String containerRuntimeVersion,
        String kubeletVersion,
        String architecture) {}
  }

  record Container(
      String name,
      String image,
      @Nullable JsonNode resources,
      @Nullable JsonNode securityContext) {}

  record Pod(LabelledMeta metadata, Pod.Spec spec, Pod.Status status) {
    record Spec(
        List<Container> containers, @Nullable String nodeName, @Nullable String runtimeClassName) {}

    record Status(
        @Nullable String phase,
        @Nullable JsonNode conditions,
        @Nullable String reason,
        @Nullable List<ContainerStatus> containerStatuses) {}

    record ContainerStatus(
        String name, State state, LastState lastState, boolean ready, int restartCount) {}

    record State(@Nullable JsonNode waiting, @Nullable JsonNode running) {}

    record LastState(@Nullable Terminated terminated) {}

    /** It leaves out the message, which may quote the end of the container's log. */
    record Terminated(int exitCode, @Nullable String reason, @Nullable String finishedAt) {}

    boolean belongsTo(String component) {
      return metadata.labels() != null
          && component.equals(metadata.labels().get(Names.COMPONENT_LABEL));
    }

    boolean hasRestarted() {
      List<ContainerStatus> containers = status.containerStatuses();
      return containers != null && !containers.isEmpty() && containers.get(0).restartCount() > 0;
    }

    boolean runsWell() {
      if (hasRestarted() || metadata.deletionTimestamp() != null || status.conditions() == null) {
        return false;
      }
      StatusCondition[] conditions = ApiJson.bind(status.conditions(), StatusCondition[].class);
      return StatusCondition.isTrue(List.of(conditions), "Ready");
    }
  }

  /** A Deployment or a DaemonSet. */
  record Workload(Meta metadata, Workload.Spec spec, @Nullable JsonNode status) {
    record Spec(Template template, @Nullable JsonNode updateStrategy) {}

    record Template(PodSpec spec) {}

    record PodSpec(
        List<Container> containers,
        @Nullable JsonNode nodeSelector,
        @Nullable JsonNode tolerations) {}
  }

  record Event(
      Identity metadata,
      Subject involvedObject,
      @Nullable String reason,
      @Nullable String message,
      @Nullable String lastTimestamp,
      @Nullable Integer count,
      @Nullable String type) {
    record Identity(String name, @Nullable String namespace, @Nullable String resourceVersion) {}

    record Subject(@Nullable String kind, @Nullable String namespace, @Nullable String name) {}

    Event withoutMessage() {
      return new Event(metadata, involvedObject, reason, null, lastTimestamp, count, type);
    }
  }

  /** A ConfigMap with the exporter's list of metrics. */
  record MetricsConfigMap(Meta metadata, @Nullable Data data) {
    record Data(@JsonProperty(MetricsCsv.KEY) @Nullable String csv) {}
  }
}
