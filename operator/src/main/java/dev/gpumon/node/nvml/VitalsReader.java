package dev.gpumon.node.nvml;

import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.node.gpu.Vitals.Fabric;
import java.util.Map;
import java.util.stream.IntStream;

/** Reads the {@link Vitals} of one GPU, for {@link CardReader}. */
record VitalsReader(NvmlDevice card) {
  /** nvml.h 13.3 has this many. A card refuses those that it lacks. */
  private static final int MAX_NVLINKS = 36;

  private static final double BUSY_PERCENT = 10;

  /**
   * Also adds the counts of memory errors to {@code figures}, since the same calls give them.
   *
   * @param hasProcesses stands for "busy" where the card gives no utilization, as under MIG
   */
  Vitals read(boolean hasProcesses, Map<Figure, Double> figures) {
    double uncorrected = eccErrors(NvmlLayout.UNCORRECTED_ERRORS);
    figures.put(Figure.ECC_UNCORRECTABLE, uncorrected);
    figures.put(Figure.ECC_CORRECTABLE, eccErrors(NvmlLayout.CORRECTED_ERRORS));
    double[] rows = remappedRows();
    figures.put(Figure.REMAPPED_CORRECTABLE, rows[0]);
    figures.put(Figure.REMAPPED_UNCORRECTABLE, rows[1]);
    figures.put(Figure.REMAP_FAILED, rows[3]);
    // The link's width is judged by whether the GPU is busy, so the two are read together.
    double percent = figure("UtilizationRates");
    double width = figure("CurrPcieLinkWidth");
    return new Vitals(
        linksUp(),
        width,
        figure("MaxPcieLinkWidth"),
        figure("PowerManagementMode"),
        figure("EnforcedPowerLimit") / 1000,
        slowdownCelsius(),
        uncorrected,
        figure("RetiredPagesPendingStatus"),
        /* remapPending= */ rows[2],
        /* remapFailed= */ rows[3],
        sramThresholdExceeded(),
        Double.isNaN(percent) ? hasProcesses : percent >= BUSY_PERCENT,
        card.figure("nvmlDeviceGetNvLinkRemoteDeviceType", 0, card.out)
            == NvmlLayout.LINK_TO_SWITCH,
        fabric());
  }

  private double figure(String name) {
    return card.figure("nvmlDeviceGet" + name, card.out);
  }

  private double eccErrors(int kind) {
    return card.counter("nvmlDeviceGetTotalEccErrors", kind, NvmlLayout.VOLATILE_COUNTER, card.out);
  }

  /** The correctable and uncorrectable rows, and whether a remapping is pending or has failed. */
  private double[] remappedRows() {
    int code =
        card.call(
            "nvmlDeviceGetRemappedRows",
            card.out,
            card.out.share(4),
            card.out.share(8),
            card.out.share(12));
    return IntStream.range(0, 4)
        .mapToDouble(i -> code == 0 ? card.out.getInt(4L * i) : Double.NaN)
        .toArray();
  }

  private double sramThresholdExceeded() {
    return card.fill("nvmlDeviceGetSramEccErrorStatus", NvmlLayout.SRAM_VERSION)
        ? card.out.getInt(NvmlLayout.SRAM_THRESHOLD_EXCEEDED)
        : Double.NaN;
  }

  /**
   * From Ada on, a driver may give no slowdown point. It then gives the margin that is left, and
   * the margin at which the hardware slows down, which is a little below zero.
   */
  private double slowdownCelsius() {
    double given =
        card.figure("nvmlDeviceGetTemperatureThreshold", NvmlLayout.SLOWDOWN_THRESHOLD, card.out);
    if (given > 0 || !card.fill("nvmlDeviceGetMarginTemperature", NvmlLayout.MARGIN_VERSION)) {
      return given;
    }
    int margin = card.out.getInt(NvmlLayout.MARGIN_CELSIUS);
    double celsius = card.figure("nvmlDeviceGetTemperature", 0, card.out);
    double slowsAt = card.field(NvmlLayout.SLOWDOWN_MARGIN);
    // A driver may give this field as unsigned.
    return celsius + margin - (Double.isNaN(slowsAt) ? 0 : (int) (long) slowsAt);
  }

  private double linksUp() {
    return IntStream.range(0, MAX_NVLINKS)
        .mapToDouble(this::isUp)
        .filter(state -> !Double.isNaN(state))
        .reduce(Double::sum)
        .orElse(Double.NaN);
  }

  /** The driver puts links to sleep to save power, and those are not lost. */
  private double isUp(int link) {
    double active = card.figure("nvmlDeviceGetNvLinkState", link, card.out);
    boolean asleep =
        active == 0 && card.field(NvmlLayout.LINK_STATE, link) == NvmlLayout.LINK_ASLEEP;
    return asleep ? 1 : active;
  }

  /**
   * Tries the three forms of the call, the newest first. Only that has a summary of health, and
   * driver 535 has only the oldest, whose struct has no version.
   */
  private Fabric fabric() {
    String versioned = "nvmlDeviceGetGpuFabricInfoV";
    if (card.fill(versioned, NvmlLayout.FABRIC_VERSION_3)
        || card.fill(versioned, NvmlLayout.FABRIC_VERSION_2)) {
      Fabric fabric = fabricAt(NvmlLayout.FABRIC_STATE, NvmlLayout.FABRIC_STATUS);
      boolean unhealthy =
          card.out.getByte(NvmlLayout.FABRIC_SUMMARY) == NvmlLayout.FABRIC_UNHEALTHY;
      return fabric == Fabric.JOINED && unhealthy ? Fabric.UNHEALTHY : fabric;
    }
    return card.call("nvmlDeviceGetGpuFabricInfo", card.out) == 0
        ? fabricAt(NvmlLayout.FABRIC_V1_STATE, NvmlLayout.FABRIC_V1_STATUS)
        : Fabric.NOT_SUPPORTED;
  }

  private Fabric fabricAt(int state, int status) {
    return switch (card.out.getByte(state)) {
      case 1 -> Fabric.NOT_STARTED;
      case 2 -> Fabric.IN_PROGRESS;
      case 3 -> completed(card.out.getInt(status));
      default -> Fabric.NOT_SUPPORTED;
    };
  }

  private static Fabric completed(int status) {
    return switch (status) {
      case 0 -> Fabric.JOINED;
      case NvmlException.NOT_SUPPORTED -> Fabric.LEFT_OUT;
      default -> Fabric.FAILED;
    };
  }
}
