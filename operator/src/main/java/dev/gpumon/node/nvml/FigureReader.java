package dev.gpumon.node.nvml;

import dev.gpumon.node.gpu.Figure;
import java.util.EnumMap;
import java.util.Map;

/**
 * Reads those figures of one card that need no GPM, for {@link CardReader}: clocks, throttling,
 * memory and links. Not thread-safe.
 */
final class FigureReader {
  private static final Map<Figure, Integer> THROTTLE_BITS =
      Map.of(
          Figure.THROTTLED_POWER_CAP, NvmlLayout.REASON_POWER_CAP,
          Figure.THROTTLED_HW_SLOWDOWN, NvmlLayout.REASON_HW_SLOWDOWN,
          Figure.THROTTLED_SYNC_BOOST, NvmlLayout.REASON_SYNC_BOOST,
          Figure.THROTTLED_SW_THERMAL, NvmlLayout.REASON_SW_THERMAL,
          Figure.THROTTLED_HW_THERMAL, NvmlLayout.REASON_HW_THERMAL,
          Figure.THROTTLED_POWER_BRAKE, NvmlLayout.REASON_POWER_BRAKE);

  /** These fields count nanoseconds. */
  private static final Map<Figure, Integer> THROTTLED_TIMES =
      Map.of(
          Figure.POWER_CAP_TIME, NvmlLayout.POWER_CAP_TIME,
          Figure.THERMAL_TIME, NvmlLayout.THERMAL_TIME,
          Figure.SYNC_BOOST_TIME, NvmlLayout.SYNC_BOOST_TIME,
          Figure.BOARD_LIMIT_TIME, NvmlLayout.BOARD_LIMIT_TIME,
          Figure.LOW_UTILIZATION_TIME, NvmlLayout.LOW_UTILIZATION_TIME,
          Figure.RELIABILITY_TIME, NvmlLayout.RELIABILITY_TIME,
          Figure.SW_THERMAL_TIME, NvmlLayout.SW_THERMAL_TIME,
          Figure.HW_THERMAL_TIME, NvmlLayout.HW_THERMAL_TIME,
          Figure.POWER_BRAKE_TIME, NvmlLayout.POWER_BRAKE_TIME);

  private static final int ALL_LINKS = -1;

  private record Count(double kibibytes, long atNanos) {}

  private final NvmlDevice card;
  private final Map<Figure, Count> lastCounts = new EnumMap<>(Figure.class);

  FigureReader(NvmlDevice card) {
    this.card = card;
  }

  void addTo(Map<Figure, Double> figures) {
    addClocks(figures);
    addThrottling(figures);
    addMemory(figures);
    figures.put(Figure.FAN, card.figure("nvmlDeviceGetFanSpeed", card.out) / 100);
    figures.put(Figure.PCIE_REPLAYS, card.field(NvmlLayout.PCIE_REPLAYS));
  }

  /**
   * Adds the traffic that GPM did not give. PCIe has counters too, but they wrap too often to be
   * read every few seconds.
   */
  void addMissingTraffic(Map<Figure, Double> figures) {
    if (!figures.containsKey(Figure.PCIE_TX)) {
      figures.put(Figure.PCIE_TX_SNAPSHOT, pcieSnapshot(NvmlLayout.PCIE_TX));
      figures.put(Figure.PCIE_RX_SNAPSHOT, pcieSnapshot(NvmlLayout.PCIE_RX));
    }
    if (!figures.containsKey(Figure.NVLINK_TX)) {
      figures.put(Figure.NVLINK_TX, linkRate(Figure.NVLINK_TX, NvmlLayout.NVLINK_TX));
      figures.put(Figure.NVLINK_RX, linkRate(Figure.NVLINK_RX, NvmlLayout.NVLINK_RX));
    }
  }

  private void addClocks(Map<Figure, Double> figures) {
    figures.put(Figure.SM_CLOCK, hertz("ClockInfo", NvmlLayout.CLOCK_SM));
    figures.put(Figure.MEMORY_CLOCK, hertz("ClockInfo", NvmlLayout.CLOCK_MEMORY));
    figures.put(Figure.VIDEO_CLOCK, hertz("ClockInfo", NvmlLayout.CLOCK_VIDEO));
    figures.put(Figure.APP_SM_CLOCK, hertz("ApplicationsClock", NvmlLayout.CLOCK_SM));
    figures.put(Figure.APP_MEMORY_CLOCK, hertz("ApplicationsClock", NvmlLayout.CLOCK_MEMORY));
    double state = card.figure("nvmlDeviceGetPerformanceState", card.out);
    figures.put(Figure.PERFORMANCE_STATE, state == NvmlLayout.STATE_UNKNOWN ? Double.NaN : state);
  }

  private double hertz(String function, int clock) {
    return card.figure("nvmlDeviceGet" + function, clock, card.out) * 1e6;
  }

  private void addThrottling(Map<Figure, Double> figures) {
    // The call got its new name in driver 535.
    if (card.call("nvmlDeviceGetCurrentClocksEventReasons", card.out) == 0
        || card.call("nvmlDeviceGetCurrentClocksThrottleReasons", card.out) == 0) {
      long mask = card.out.getLong(0);
      figures.put(Figure.CLOCK_REASONS, (double) mask);
      THROTTLE_BITS.forEach((figure, bit) -> figures.put(figure, (mask & bit) == 0 ? 0.0 : 1.0));
    }
    THROTTLED_TIMES.forEach((figure, field) -> figures.put(figure, card.field(field) / 1e9));
  }

  private void addMemory(Map<Figure, Double> figures) {
    NvmlDevice.MemoryUse memory = card.memory();
    figures.put(Figure.MEMORY_RESERVED, memory.reserved());
    figures.put(Figure.MEMORY_FREE, memory.free());
    if (card.call("nvmlDeviceGetBAR1MemoryInfo", card.out) == 0) {
      figures.put(Figure.BAR1_TOTAL, (double) card.out.getLong(NvmlLayout.BAR1_TOTAL));
      figures.put(Figure.BAR1_USED, (double) card.out.getLong(NvmlLayout.BAR1_USED));
    }
    // A card without this sensor may answer zero.
    double celsius = card.field(NvmlLayout.MEMORY_TEMPERATURE);
    figures.put(Figure.MEMORY_TEMPERATURE, celsius > 0 ? celsius : Double.NaN);
    figures.put(Figure.RETIRED_CORRECTABLE, card.field(NvmlLayout.RETIRED_SINGLE));
    figures.put(Figure.RETIRED_UNCORRECTABLE, card.field(NvmlLayout.RETIRED_DOUBLE));
  }

  private double pcieSnapshot(int direction) {
    return card.figure("nvmlDeviceGetPcieThroughput", direction, card.out) * 1024;
  }

  /** NaN at the first reading, and when the counter has been reset. */
  private double linkRate(Figure figure, int field) {
    var now = new Count(card.field(field, ALL_LINKS), System.nanoTime());
    Count before = lastCounts.put(figure, now);
    if (before == null || now.kibibytes() < before.kibibytes()) {
      return Double.NaN;
    }
    double seconds = (now.atNanos() - before.atNanos()) / 1e9;
    return (now.kibibytes() - before.kibibytes()) * 1024 / seconds;
  }
}
