package dev.gpumon.node.nvml;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import dev.gpumon.node.gpu.Figure;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Measures the activity of one card or MIG instance through GPU Performance Monitoring (GPM), which
 * Hopper and newer have. The driver compares two samples of its counters, so each figure is the
 * mean since the reading before. The samples are the library's memory, and must be freed before it
 * is closed. Not thread-safe.
 */
final class GpmSampler implements AutoCloseable {
  /** The driver refreshes its counters only every 100 ms. */
  private static final Duration MIN_GAP = Duration.ofMillis(200);

  /** The counters may have wrapped in a longer time. */
  private static final Duration MAX_GAP = Duration.ofMinutes(2);

  private static final double PERCENT = 0.01;
  private static final double MEBIBYTE = 1 << 20;

  /**
   * One of GPM's metrics. {@code scale} converts it to our unit, in which it ends at {@code max}.
   */
  private record GpmMetric(Figure figure, int id, double scale, double max) {
    static GpmMetric ratio(Figure figure, int id) {
      return new GpmMetric(figure, id, PERCENT, 1);
    }

    static GpmMetric traffic(Figure figure, int id) {
      return new GpmMetric(figure, id, MEBIBYTE, Double.MAX_VALUE);
    }
  }

  private static final List<GpmMetric> ACTIVITY =
      List.of(
          GpmMetric.ratio(Figure.ENGINE_ACTIVE, NvmlLayout.GPM_ENGINE),
          GpmMetric.ratio(Figure.SM_ACTIVE, NvmlLayout.GPM_SM),
          GpmMetric.ratio(Figure.SM_OCCUPANCY, NvmlLayout.GPM_OCCUPANCY),
          GpmMetric.ratio(Figure.TENSOR_ACTIVE, NvmlLayout.GPM_TENSOR),
          GpmMetric.ratio(Figure.DRAM_ACTIVE, NvmlLayout.GPM_DRAM),
          GpmMetric.ratio(Figure.FP64_ACTIVE, NvmlLayout.GPM_FP64),
          GpmMetric.ratio(Figure.FP32_ACTIVE, NvmlLayout.GPM_FP32),
          GpmMetric.ratio(Figure.FP16_ACTIVE, NvmlLayout.GPM_FP16));

  private static final List<GpmMetric> TRAFFIC =
      List.of(
          GpmMetric.traffic(Figure.PCIE_TX, NvmlLayout.GPM_PCIE_TX),
          GpmMetric.traffic(Figure.PCIE_RX, NvmlLayout.GPM_PCIE_RX),
          GpmMetric.traffic(Figure.NVLINK_TX, NvmlLayout.GPM_NVLINK_TX),
          GpmMetric.traffic(Figure.NVLINK_RX, NvmlLayout.GPM_NVLINK_RX));

  private final NvmlDevice card;
  private final @Nullable Integer gpuInstance;
  private final List<GpmMetric> metrics;
  private @Nullable Pointer previous;
  private long previousNanos;
  private Map<Figure, Double> last = Map.of();

  private GpmSampler(NvmlDevice card, @Nullable Integer gpuInstance, List<GpmMetric> metrics) {
    this.card = card;
    this.gpuInstance = gpuInstance;
    this.metrics = metrics;
  }

  /** Under MIG the activity is that of each instance, and only the traffic is the card's. */
  static GpmSampler ofCard(NvmlDevice card, boolean underMig) {
    return new GpmSampler(
        card,
        null,
        underMig ? TRAFFIC : Stream.concat(ACTIVITY.stream(), TRAFFIC.stream()).toList());
  }

  static GpmSampler ofInstance(NvmlDevice card, int gpuInstance) {
    return new GpmSampler(card, gpuInstance, ACTIVITY);
  }

  static boolean isSupported(NvmlDevice card) {
    return card.fill("nvmlGpmQueryDeviceSupport", NvmlLayout.GPM_SUPPORT_VERSION)
        && card.out.getInt(NvmlLayout.GPM_SUPPORTED) != 0;
  }

  /** Returns the figures that are known. The first reading has none. */
  Map<Figure, Double> read() {
    long gap = System.nanoTime() - previousNanos;
    if (previous != null && gap < MIN_GAP.toNanos()) {
      return last;
    }
    Pointer current = takeSample();
    boolean comparable = previous != null && current != null && gap < MAX_GAP.toNanos();
    last = comparable ? compare(previous, current) : Map.of();
    free(previous);
    previous = current;
    previousNanos = System.nanoTime();
    return last;
  }

  private @Nullable Pointer takeSample() {
    if (card.nvml.call("nvmlGpmSampleAlloc", card.out) != 0) {
      return null;
    }
    Pointer sample = card.out.getPointer(0);
    int code =
        gpuInstance == null
            ? card.call("nvmlGpmSampleGet", sample)
            : card.call("nvmlGpmMigSampleGet", gpuInstance, sample);
    if (code != 0) {
      free(sample);
      return null;
    }
    return sample;
  }

  private Map<Figure, Double> compare(@Nullable Pointer first, @Nullable Pointer second) {
    Map<Figure, Double> figures = new EnumMap<>(Figure.class);
    // The struct has grown from driver to driver under one version, so it gets room to spare.
    try (var request = new Memory(2L * NvmlLayout.GPM_REQUEST_SIZE)) {
      request.clear();
      request.setInt(0, NvmlLayout.GPM_REQUEST_VERSION);
      request.setInt(NvmlLayout.GPM_COUNT, metrics.size());
      request.setPointer(NvmlLayout.GPM_FIRST_SAMPLE, first);
      request.setPointer(NvmlLayout.GPM_SECOND_SAMPLE, second);
      for (int i = 0; i < metrics.size(); i++) {
        request.setInt(entry(i), metrics.get(i).id());
      }
      if (card.nvml.call("nvmlGpmMetricsGet", request) != 0) {
        return figures;
      }
      for (int i = 0; i < metrics.size(); i++) {
        GpmMetric metric = metrics.get(i);
        double value = request.getDouble(entry(i) + NvmlLayout.GPM_VALUE) * metric.scale();
        // A busy MIG instance can read a little over its whole. A value may also be NaN.
        boolean possible = value >= 0 && value / 2 < metric.max();
        if (request.getInt(entry(i) + NvmlLayout.GPM_RETURN) == 0 && possible) {
          figures.put(metric.figure(), Math.min(value, metric.max()));
        }
      }
    }
    return figures;
  }

  private static long entry(int index) {
    return NvmlLayout.GPM_ENTRIES + (long) index * NvmlLayout.GPM_ENTRY_SIZE;
  }

  private void free(@Nullable Pointer sample) {
    if (sample != null) {
      card.nvml.call("nvmlGpmSampleFree", sample);
    }
  }

  @Override
  public void close() {
    free(previous);
    previous = null;
  }
}
