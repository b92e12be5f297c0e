package dev.gpumon.app.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.holders.agent.ShareUsage;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.PodFacts;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Serves the last poll's figures as {@link LiveFigures}. {@code gpumon top} and {@code gpumon ps}
 * fetch them from the agent, because a report holds no figure that changes with each poll.
 */
public final class LivePages {

  private volatile List<JudgedProcess> processes = List.of();
  private volatile List<ShareUsage> usages = List.of();

  public void show(NodeView view, @Nullable List<ShareUsage> held) {
    processes = view.processes();
    usages = requireNonNullElse(held, List.of());
  }

  List<ShareUsage> usages() {
    return usages;
  }

  public Map<String, Supplier<Stream<?>>> byPath() {
    return Map.of(
        LiveFigures.HOLDERS,
        () -> usages.stream().map(LivePages::of),
        LiveFigures.PROCESSES,
        () -> processes.stream().map(LivePages::of));
  }

  private static LiveFigures.HolderUse of(ShareUsage usage) {
    return new LiveFigures.HolderUse(
        usage.gpuShare().key(),
        roundedOrNull(usage.utilization()),
        Double.isNaN(usage.usedMemoryBytes()) ? null : (long) usage.usedMemoryBytes());
  }

  private static LiveFigures.ProcessUse of(JudgedProcess judged) {
    GpuProcess process = judged.process();
    PodFacts pod = judged.pod();
    PodFacts.Container container = judged.container();
    Judgement judgement = judged.judgement();
    return new LiveFigures.ProcessUse(
        process.pid(),
        requireNonNullElse(judged.name(), ""),
        judged.gpu().uuid(),
        judged.gpu().index(),
        process.device().gpuInstance(),
        judged.owner().describe(),
        pod == null ? null : pod.namespace(),
        pod == null ? null : pod.name(),
        container == null ? null : container.name(),
        judgement.verdict().id(),
        judgement.reason().id(),
        judgement.message(),
        roundedOrNull(process.utilization().work()),
        process.usedMemoryBytes());
  }

  private static @Nullable Double roundedOrNull(double figure) {
    return Double.isNaN(figure) ? null : Math.round(figure * 1e4) / 1e4;
  }
}
