package dev.gpumon.ledger.agent;

import dev.gpumon.api.nodereport.GpuFault;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Gpu;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the {@link Meter} needs to know about the node beside its GPUs and their holders.
 *
 * @param faults a card that has one may be missing from the view, but is still the node's
 */
public record MeteredNode(Map<String, String> labels, boolean cordoned, List<GpuFault> faults) {

  public static final MeteredNode PLAIN = new MeteredNode(Map.of(), false, List.of());

  boolean hasFault(Gpu gpu) {
    return faults.stream()
        .anyMatch(fault -> fault.hitsEveryGpu() || gpu.uuid().equals(fault.gpuUuid()));
  }

  /** The UUIDs of the cards that have a fault and are missing from the view. */
  Set<String> missingCards(NodeView view) {
    Set<String> missing = new HashSet<>();
    faults.stream().flatMap(fault -> Stream.ofNullable(fault.gpuUuid())).forEach(missing::add);
    view.gpus().forEach(state -> missing.remove(state.gpu().uuid()));
    return missing;
  }
}
