package dev.gpumon.node.nvml;

import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Vitals;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads all of one card that {@link TelemetryThread} is for. Not thread-safe. */
final class CardReader implements AutoCloseable {
  /** {@code recovery} is the most severe repair that any of the calls asked for. */
  record Reading(Vitals vitals, Telemetry telemetry, Recovery recovery) {}

  private final NvmlDevice card;
  private final FigureReader figures;
  private final Map<Integer, GpmSampler> instanceSamplers = new HashMap<>();
  private @Nullable GpmSampler cardSampler;
  private List<Gpu.MigInstance> instances = List.of();

  CardReader(NvmlDevice card) {
    this.card = card;
    this.figures = new FigureReader(card);
  }

  /** Reads those parts of the board that are not known yet. */
  Board complete(Board known) {
    return new Board(
        textUnless(known.serial(), "nvmlDeviceGetSerial"),
        textUnless(known.partNumber(), "nvmlDeviceGetBoardPartNumber"),
        textUnless(known.vbios(), "nvmlDeviceGetVbiosVersion"),
        Boolean.TRUE.equals(known.gpm()) || GpmSampler.isSupported(card));
  }

  private @Nullable String textUnless(@Nullable String known, String function) {
    return known != null ? known : card.text(function);
  }

  /** {@code polled} is what the last poll saw of the card. */
  Reading read(GpuState polled, boolean hasGpm) {
    card.nvml.resetRecovery();
    // A new MIG instance may get the id of an old one, whose sample says nothing about it.
    if (!polled.gpu().instances().equals(instances)) {
      close();
      card.forgetRefusals();
      instances = polled.gpu().instances();
    }
    Map<Figure, Double> ofCard = new EnumMap<>(Figure.class);
    Vitals vitals = new VitalsReader(card).read(!polled.processes().isEmpty(), ofCard);
    figures.addTo(ofCard);
    if (hasGpm) {
      if (cardSampler == null) {
        cardSampler = GpmSampler.ofCard(card, !instances.isEmpty());
      }
      ofCard.putAll(cardSampler.read());
    }
    figures.addMissingTraffic(ofCard);
    var telemetry = new Telemetry(ofCard, instances.isEmpty() ? Map.of() : readInstances(hasGpm));
    return new Reading(vitals, telemetry, card.nvml.recovery());
  }

  /** The compute instances of one GPU instance share its memory and its counters. */
  private Map<Integer, Map<Figure, Double>> readInstances(boolean hasGpm) {
    Map<Integer, Map<Figure, Double>> byId = new HashMap<>();
    int slots = (int) card.figure("nvmlDeviceGetMaxMigDeviceCount", card.out);
    for (NvmlDevice instance : card.instances(slots)) {
      if (instance.call("nvmlDeviceGetGpuInstanceId", card.out) == 0) {
        byId.computeIfAbsent(card.out.getInt(0), id -> readInstance(instance, id, hasGpm));
      }
    }
    return byId;
  }

  private Map<Figure, Double> readInstance(NvmlDevice instance, int id, boolean hasGpm) {
    Map<Figure, Double> ofInstance = new EnumMap<>(Figure.class);
    NvmlDevice.MemoryUse memory = instance.memory();
    ofInstance.put(Figure.INSTANCE_MEMORY_USED, memory.used());
    ofInstance.put(Figure.INSTANCE_MEMORY_FREE, memory.free());
    if (hasGpm) {
      ofInstance.putAll(
          instanceSamplers.computeIfAbsent(id, unused -> GpmSampler.ofInstance(card, id)).read());
    }
    return ofInstance;
  }

  /** Frees the samples of GPM. */
  @Override
  public void close() {
    instanceSamplers.values().forEach(GpmSampler::close);
    instanceSamplers.clear();
    if (cardSampler != null) {
      cardSampler.close();
      cardSampler = null;
    }
  }
}
