package dev.gpumon.node;

import dev.gpumon.api.nodereport.NodeStatus.Coverage;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.workloads.SourceState;
import dev.gpumon.verdict.Mode;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Everything that one poll saw. {@link Inspector} makes it, and every feature of the agent reads
 * it.
 *
 * @param allocations null where the kubelet did not answer
 * @param blind whether no GPU's processes could be seen
 */
public record NodeView(
    Instant time,
    List<GpuState> gpus,
    List<JudgedProcess> processes,
    @Nullable List<Allocation> allocations,
    List<Reservation> reservations,
    List<SourceState> sources,
    boolean blind) {

  public Coverage coverage() {
    if (blind) {
      return Coverage.NONE;
    }
    return sources.stream().allMatch(SourceState::up) ? Coverage.FULL : Coverage.PARTIAL;
  }

  public List<Allocation> allocationsOn(Gpu gpu) {
    return allocations == null
        ? List.of()
        : allocations.stream()
            .filter(allocation -> allocation.share().device().uuid().equals(gpu.uuid()))
            .toList();
  }

  /** Null where allocations are not known. A GPU that two pods each hold whole counts as shared. */
  public @Nullable Mode mode(Gpu gpu) {
    if (allocations == null) {
      return null;
    }
    List<Allocation> held = allocationsOn(gpu);
    return held.stream().map(allocation -> allocation.pod().uid()).distinct().count() > 1
        ? Mode.SHARE
        : Mode.of(held.stream().map(allocation -> allocation.share().mode()));
  }

  /** Whether this GPU may have processes that were not listed. */
  public boolean hides(String uuid) {
    return gpus.stream()
        .filter(state -> state.gpu().uuid().equals(uuid))
        .findFirst()
        .map(state -> !state.listed())
        .orElse(blind || sources.stream().anyMatch(SourceState::driversFault));
  }

  public NodeView withSource(SourceState source) {
    return new NodeView(
        time,
        gpus,
        processes,
        allocations,
        reservations,
        Stream.concat(sources.stream(), Stream.of(source)).toList(),
        blind);
  }

  public NodeView withProcesses(List<JudgedProcess> judged) {
    return new NodeView(time, gpus, judged, allocations, reservations, sources, blind);
  }
}
