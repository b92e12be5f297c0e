package dev.gpumon.app.agent;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.holders.agent.Holders;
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

/** The last poll as {@link LiveFigures}. */
public final class LivePages {

  private volatile List<JudgedProcess> processes = List.of();
  private volatile List<ShareUsage> holdings = List.of();

  public void show(NodeView view, @Nullable List<ShareUsage> held) {
    processes = view.processes();
    holdings = requireNonNullElse(held, List.of());
  }

  List<ShareUsage> holdings() {
    return holdings;
  }

  public Map<String, Supplier<Stream<?>>> byPath() {
    return Map.of(
        LiveFigures.HOLDERS,
        () -> holdings.stream().map(LivePages::of),
        LiveFigures.PROCESSES,
        () -> processes.stream().map(LivePages::of));
  }

  private static LiveFigures.HolderUse of(ShareUsage holding) {
    return new LiveFigures.HolderUse(
        holding.stake().key(),
        known(holding.utilization()),
        Double.isNaN(holding.usedMemoryBytes()) ? null : (long) holding.usedMemoryBytes());
  }

  private static LiveFigures.ProcessUse of(JudgedProcess sighting) {
    GpuProcess process = sighting.process();
    PodFacts pod = sighting.pod();
    PodFacts.Container container = sighting.container();
    Judgement judgement = sighting.judgement();
    return new LiveFigures.ProcessUse(
        process.pid(),
        requireNonNullElse(sighting.name(), ""),
        sighting.gpu().uuid(),
        sighting.gpu().index(),
        process.device().gpuInstance(),
        sighting.owner().describe(),
        pod == null ? null : pod.namespace(),
        pod == null ? null : pod.name(),
        container == null ? null : container.name(),
        judgement.verdict().id(),
        judgement.reason().id(),
        judgement.message(),
        known(Holders.work(process.utilization())),
        process.usedMemoryBytes());
  }

  private static @Nullable Double known(double figure) {
    return Double.isNaN(figure) ? null : Math.round(figure * 1e4) / 1e4;
  }
}
