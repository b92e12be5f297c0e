package dev.gpumon.fleet;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.kube.Fields;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link NodeStatus} less its history and its checks. They are most of its size, and most of the
 * types that a command would have to get ready.
 */
record PresentStatus(
    String agentPod,
    NodeStatus.Coverage coverage,
    List<NodeStatus.BlindSpot> blindSpots,
    int gpuCount,
    @Nullable String mode,
    List<NodeStatus.GpuSummary> gpus,
    @Nullable Integer illegalProcessCount,
    List<IllegalProcess> illegalProcesses,
    @Nullable List<GpuFault> faults,
    @Nullable List<GpuHolder> holders,
    @Nullable Map<String, Integer> exemptProcesses) {

  static final Fields FIELDS =
      Fields.of(
          Stream.of(PresentStatus.class.getRecordComponents())
              .map(field -> "status/" + field.getName())
              .toArray(String[]::new));

  NodeStatus whole() {
    return new NodeStatus(
        agentPod,
        coverage,
        blindSpots,
        gpuCount,
        mode,
        gpus,
        illegalProcessCount,
        illegalProcesses,
        List.of(),
        null,
        null,
        null,
        faults,
        null,
        holders,
        exemptProcesses,
        null,
        null,
        null);
  }
}
