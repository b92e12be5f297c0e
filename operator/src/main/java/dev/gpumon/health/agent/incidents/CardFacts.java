package dev.gpumon.health.agent.incidents;

import dev.gpumon.api.card.Incident;
import dev.gpumon.api.card.MemoryCounters;
import dev.gpumon.api.nodereport.HardwareHistory;
import dev.gpumon.api.nodereport.NodeStatus;
import dev.gpumon.base.kube.Timestamps;
import dev.gpumon.node.NodeView;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Remembers each card's identity and memory counters, because a lost card no longer answers. It
 * also keeps the list of drivers that the node has run. Not thread-safe.
 */
final class CardFacts {

  private final Map<String, Incident.Hardware> hardware = new HashMap<>();
  private final Map<String, MemoryCounters> memory = new HashMap<>();
  private List<HardwareHistory.Driver> drivers = List.of();

  void restore(NodeStatus report) {
    report.gpus().forEach(gpu -> hardware.putIfAbsent(gpu.uuid(), gpu.hardware()));
    if (report.past() != null && report.past().drivers() != null) {
      drivers = report.past().drivers();
    }
  }

  void update(NodeView view) {
    List<GpuState> answering = view.gpus().stream().filter(GpuState::answered).toList();
    for (GpuState state : answering) {
      Gpu gpu = state.gpu();
      Board board = gpu.board();
      var seen =
          new Incident.Hardware(
              gpu.uuid(),
              gpu.index(),
              gpu.pciAddress(),
              gpu.model(),
              gpu.driverVersion(),
              board.serial(),
              board.partNumber(),
              board.vbios());
      hardware.merge(
          gpu.uuid(), seen, (old, now) -> now.serial() == null && old.serial() != null ? old : now);
      memory.merge(gpu.uuid(), countersOf(state), MemoryCounters::max);
    }
    answering.stream().findFirst().ifPresent(state -> noteDriver(state.gpu(), view.time()));
  }

  private void noteDriver(Gpu gpu, Instant now) {
    if (drivers.isEmpty() || !drivers.get(0).version().equals(gpu.driverVersion())) {
      var driver =
          new HardwareHistory.Driver(gpu.driverVersion(), gpu.model(), Timestamps.format(now));
      drivers =
          Stream.concat(Stream.of(driver), drivers.stream())
              .limit(HardwareHistory.MAX_DRIVERS)
              .toList();
    }
  }

  private static MemoryCounters countersOf(GpuState state) {
    ToDoubleFunction<Figure> read =
        figure -> state.telemetry().card().getOrDefault(figure, Double.NaN);
    return new MemoryCounters(
        known(state.vitals().uncorrectedErrors()),
        known(read.applyAsDouble(Figure.REMAPPED_CORRECTABLE)),
        known(read.applyAsDouble(Figure.REMAPPED_UNCORRECTABLE)),
        known(
            read.applyAsDouble(Figure.RETIRED_CORRECTABLE)
                + read.applyAsDouble(Figure.RETIRED_UNCORRECTABLE)),
        known(state.vitals().remapFailed()),
        known(state.vitals().sramThresholdExceeded()));
  }

  private static @Nullable Long known(double figure) {
    return Double.isNaN(figure) ? null : (long) figure;
  }

  List<HardwareHistory.Driver> drivers() {
    return drivers;
  }

  /** Adds what is known now to what an incident has already. */
  @Nullable MemoryCounters memory(@Nullable String uuid, @Nullable MemoryCounters before) {
    MemoryCounters all = memory.getOrDefault(uuid, MemoryCounters.UNKNOWN).max(before);
    return all.equals(MemoryCounters.UNKNOWN) ? null : all;
  }

  Incident.Hardware describe(Trouble trouble) {
    Incident.Hardware card = hardware.get(trouble.uuid());
    if (card != null) {
      return new Incident.Hardware(
          card.uuid(),
          card.index(),
          trouble.slot(),
          card.model(),
          card.driverVersion(),
          card.serial(),
          card.partNumber(),
          card.vbios());
    }
    Optional<HardwareHistory.Driver> driver = drivers.stream().findFirst();
    return new Incident.Hardware(
        trouble.uuid(),
        trouble.index(),
        trouble.slot(),
        driver.map(HardwareHistory.Driver::model).orElse(""),
        driver.map(HardwareHistory.Driver::version).orElse(""),
        /* serial= */ null,
        /* partNumber= */ null,
        /* vbios= */ null);
  }
}
