package dev.gpumon.holders.cli;

import dev.gpumon.api.nodereport.GpuHolder;
import dev.gpumon.api.nodereport.IllegalProcess;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.fleet.LiveFigures.HolderUse;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One row of {@code gpumon top}: a holder of a GPU, or a free GPU that has illegal processes.
 *
 * @param intruders how many illegal processes the GPU has
 * @param holder null on a free GPU
 * @param use the holder's live figures; null if its agent has not given any
 */
record TopRow(
    String node,
    int gpuIndex,
    @Nullable Integer gpuInstance,
    String gpuUuid,
    String model,
    int intruders,
    @Nullable GpuHolder holder,
    @Nullable HolderUse use) {

  static TopRow ofHolder(String node, GpuHolder holder) {
    return new TopRow(
        node,
        holder.gpuIndex(),
        holder.gpuInstance(),
        holder.gpuUuid(),
        holder.model(),
        holder.intruders(),
        holder,
        /* use= */ null);
  }

  /** {@code findings} are all on one GPU of the report, and there is at least one. */
  static TopRow ofFreeGpu(String node, NodeStatus report, List<IllegalProcess> findings) {
    IllegalProcess finding = findings.get(findings.size() - 1);
    String model =
        report.gpus().stream()
            .filter(gpu -> gpu.uuid().equals(finding.gpuUuid()))
            .flatMap(gpu -> Stream.ofNullable(gpu.model()))
            .findFirst()
            .orElse("");
    return new TopRow(
        node,
        finding.gpuIndex(),
        finding.gpuInstance(),
        finding.gpuUuid(),
        model,
        findings.size(),
        /* holder= */ null,
        /* use= */ null);
  }

  /** Takes its holder's figures from those that the node's agent gave. */
  TopRow withFigures(List<HolderUse> figuresOfNode) {
    if (holder == null) {
      return this;
    }
    String key = holder.key();
    return figuresOfNode.stream()
        .filter(live -> key.equals(live.key()))
        .findFirst()
        .map(
            live ->
                new TopRow(node, gpuIndex, gpuInstance, gpuUuid, model, intruders, holder, live))
        .orElse(this);
  }

  boolean isIdleSince(Instant time) {
    return holder != null
        && holder.idleSince() != null
        && !Instant.parse(holder.idleSince()).isAfter(time);
  }

  /** Returns a field of the holder, or null on a free GPU. */
  <T> @Nullable T held(Function<GpuHolder, @Nullable T> field) {
    return holder == null ? null : field.apply(holder);
  }

  @Nullable Double utilization() {
    return use == null ? null : use.utilization();
  }

  @Nullable Long usedMemoryBytes() {
    return use == null ? null : use.usedMemoryBytes();
  }
}
