package dev.gpumon.agent.metrics;

import static java.util.Objects.requireNonNullElse;

import dev.gpumon.agent.gpu.GpuProcess;
import dev.gpumon.agent.holders.Holders;
import dev.gpumon.agent.holders.Holding;
import dev.gpumon.agent.view.NodeView;
import dev.gpumon.agent.view.Sighting;
import dev.gpumon.fleet.LiveFigures;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.PodFacts;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The last poll as {@link LiveFigures}. */
public final class LivePages {

  private volatile List<Sighting> processes = List.of();
  private volatile List<Holding> holdings = List.of();

  public void show(NodeView view, @Nullable List<Holding> held) {
    processes = view.processes();
    holdings = requireNonNullElse(held, List.of());
  }

  List<Holding> holdings() {
    return holdings;
  }

  public Map<String, Supplier<Stream<?>>> byPath() {
    return Map.of(
        LiveFigures.HOLDERS,
        () -> holdings.stream().map(LivePages::of),
        LiveFigures.PROCESSES,
        () -> processes.stream().map(LivePages::of));
  }

  private static LiveFigures.HolderUse of(Holding holding) {
    return new LiveFigures.HolderUse(
        holding.stake().key(),
        known(holding.utilization()),
        Double.isNaN(holding.usedMemoryBytes()) ? null : (long) holding.usedMemoryBytes());
  }

  private static LiveFigures.ProcessUse of(Sighting sighting) {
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
