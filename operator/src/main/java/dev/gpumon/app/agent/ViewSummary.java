package dev.gpumon.app.agent;

import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.api.nodereport.NodeStatus.BlindSpot;
import dev.gpumon.api.nodereport.NodeStatus.GpuSummary;
import dev.gpumon.base.Text;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.verdict.Mode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out the fields of a node's report that come straight from a {@link NodeView}, for {@link
 * ReportWriter}.
 */
record ViewSummary(NodeView view) {
  private static final int MAX_MESSAGE_LENGTH = 500;

  List<BlindSpot> blindSpots() {
    return view.sources().stream()
        .filter(source -> !source.up())
        .map(
            source ->
                new BlindSpot(
                    source.name(),
                    Text.printable(String.valueOf(source.problem()), MAX_MESSAGE_LENGTH)))
        .toList();
  }

  /** Null while the allocations are not known. */
  @Nullable String mode() {
    if (view.allocations() == null) {
      return null;
    }
    return Mode.of(view.gpus().stream().flatMap(state -> Stream.ofNullable(view.mode(state.gpu()))))
        .id();
  }

  List<GpuSummary> gpus() {
    return view.gpus().stream().limit(NodeStatus.MAX_GPUS).map(this::summary).toList();
  }

  private GpuSummary summary(GpuState state) {
    Gpu gpu = state.gpu();
    double sramFlag = state.vitals().sramThresholdExceeded();
    Mode mode = view.mode(gpu);
    return new GpuSummary(
        gpu.index(),
        gpu.uuid(),
        gpu.model(),
        gpu.driverVersion(),
        gpu.memoryBytes(),
        mode == null ? null : mode.id(),
        gpu.board().serial(),
        gpu.board().partNumber(),
        gpu.board().vbios(),
        Double.isNaN(sramFlag) ? null : sramFlag > 0,
        gpu.board().gpm());
  }

  /** The number of processes that each exemption matches, by its name. */
  Map<String, Integer> exemptProcesses() {
    Map<String, Integer> counts = new HashMap<>();
    for (JudgedProcess process : view.processes()) {
      if (process.judgement().rule() != null) {
        counts.merge(process.judgement().rule(), 1, Integer::sum);
      }
    }
    return counts;
  }
}
