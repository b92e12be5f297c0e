package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.DcgmField.activity;
import static dev.gpumon.observability.query.DcgmField.mebibytes;
import static dev.gpumon.observability.query.DcgmField.megahertz;
import static dev.gpumon.observability.query.DcgmField.ofCard;
import static dev.gpumon.observability.query.DcgmField.rate;
import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.gpumon.base.metrics.Metric;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The table of all figures of a GPU that dashboards and alerts use, each with its title, unit,
 * meaning and source. The source is the agent's {@link Metric} where there is one. It is a {@link
 * DcgmField} of dcgm-exporter for the other figures, and for MIG instances.
 */
public enum GpuReading {
  UTILIZATION(
      "GPU Utilization",
      RATIO,
      "Share of time with a kernel running. Under MIG, graphics engine activity averaged over the"
          + " instances.",
      Metric.GPU_UTILIZATION,
      activity("PROF_GR_ENGINE_ACTIVE").capped()),
  COPY(
      "GPU Memory Copy Utilization",
      RATIO,
      "Share of time spent reading or writing memory. Under MIG, DRAM activity averaged over the"
          + " instances.",
      Metric.GPU_COPY,
      activity("PROF_DRAM_ACTIVE").capped()),
  ENCODER(
      "Encoder Engine Utilization", RATIO, "How busy the video encoder is.", Metric.GPU_ENCODER),
  DECODER(
      "Decoder Engine Utilization", RATIO, "How busy the video decoder is.", Metric.GPU_DECODER),
  MEMORY_USED(
      "GPU Memory Used",
      BYTES,
      "Memory in use, without what the driver reserves.",
      Metric.GPU_MEMORY_USED,
      mebibytes("DEV_FB_USED")),
  MEMORY_FREE("Free", BYTES, "", mebibytes("DEV_FB_FREE")),
  MEMORY_RESERVED("Reserved", BYTES, "", mebibytes("DEV_FB_RESERVED")),
  MEMORY_TOTAL("Total memory", BYTES, "", Metric.GPU_MEMORY_TOTAL),
  MEMORY_ALLOCATED("Allocated memory", BYTES, "", Metric.GPU_MEMORY_ALLOCATED),
  BAR1_USED(
      "BAR1 Used",
      BYTES,
      "GPU memory mapped for direct access by the CPU or other devices.",
      mebibytes("DEV_BAR1_USED")),
  BAR1_TOTAL(
      "BAR1 Total",
      BYTES,
      "How much GPU memory can be mapped for direct access.",
      mebibytes("DEV_BAR1_TOTAL")),
  ENGINE_ACTIVE(
      "Graphics Engine Active",
      RATIO,
      "Share of time with the graphics or compute engine at work.",
      activity("PROF_GR_ENGINE_ACTIVE")),
  DRAM_ACTIVE(
      "DRAM Active",
      RATIO,
      "Share of cycles in which memory moves data.",
      activity("PROF_DRAM_ACTIVE")),
  SM_ACTIVE(
      "SM Active",
      RATIO,
      "Share of time that an SM has a warp, averaged over SMs.",
      activity("PROF_SM_ACTIVE")),
  SM_OCCUPANCY(
      "SM Occupancy",
      RATIO,
      "Warps on an SM against the most that it can hold.",
      activity("PROF_SM_OCCUPANCY")),
  TENSOR_ACTIVE(
      "Tensor Core Engine Active",
      RATIO,
      "Share of cycles with the tensor cores at work.",
      activity("PROF_PIPE_TENSOR_ACTIVE")),
  FP32_ACTIVE(
      "FP32 Engine Active",
      RATIO,
      "Share of cycles with single-precision units at work.",
      activity("PROF_PIPE_FP32_ACTIVE")),
  FP16_ACTIVE(
      "FP16 Engine Active",
      RATIO,
      "Share of cycles with half-precision units at work.",
      activity("PROF_PIPE_FP16_ACTIVE")),
  FP64_ACTIVE(
      "FP64 Engine Active",
      RATIO,
      "Share of cycles with double-precision units at work.",
      activity("PROF_PIPE_FP64_ACTIVE")),
  // The exporter gives the next four as rates, not as counters.
  PCIE_TX(
      "PCIe TX Bytes (Device to Host)",
      "Bps",
      "PCIe traffic from the GPU, headers included.",
      ofCard("PROF_PCIE_TX_BYTES", "1e13")),
  PCIE_RX(
      "PCIe RX Bytes (Host to Device)",
      "Bps",
      "PCIe traffic to the GPU, headers included.",
      ofCard("PROF_PCIE_RX_BYTES", "1e13")),
  NVLINK_TX(
      "NVLink TX Bytes",
      "Bps",
      "Traffic sent over all NVLinks.",
      ofCard("PROF_NVLINK_TX_BYTES", "1e13")),
  NVLINK_RX(
      "NVLink RX Bytes",
      "Bps",
      "Traffic received over all NVLinks.",
      ofCard("PROF_NVLINK_RX_BYTES", "1e13")),
  PCIE_REPLAYS(
      "PCIe Replays",
      "ops",
      "PCIe packets sent again, per second. A steady rate points to a bad link.",
      rate("DEV_PCIE_REPLAY_COUNTER", "2e9")),
  POWER("Power Usage", "watt", "What the whole board draws.", Metric.GPU_POWER),
  POWER_LIMIT(
      "Power Limit",
      "watt",
      "The draw at which the GPU lowers its clocks.",
      Metric.GPU_POWER_LIMIT),
  ENERGY(
      "Total Energy Consumption",
      "joule",
      "Energy used since the driver was loaded.",
      ofCard("DEV_TOTAL_ENERGY_CONSUMPTION", "1e14").then("/", "1e3")),
  TEMPERATURE("GPU Temperature", "celsius", "The temperature of the chip.", Metric.GPU_TEMPERATURE),
  // A GPU without this sensor reports zero.
  MEMORY_TEMPERATURE(
      "Memory Temperature",
      "celsius",
      "The temperature of the GPU's memory.",
      ofCard("DEV_MEMORY_TEMP", "150").then(">", "0")),
  SLOWDOWN_TEMPERATURE(
      "Slowdown Temperature",
      "celsius",
      "The temperature at which the hardware slows the GPU.",
      Metric.GPU_SLOWDOWN),
  FAN(
      "Fan Speed",
      RATIO,
      "Against its top speed. Most data centre GPUs have no fan.",
      ofCard("DEV_FAN_SPEED", "200").then("/", "100")),
  SM_CLOCK("SM Clock", "hertz", "The SMs' present clock.", megahertz("DEV_SM_CLOCK")),
  MEMORY_CLOCK("Memory Clock", "hertz", "The memory's present clock.", megahertz("DEV_MEM_CLOCK")),
  APP_SM_CLOCK(
      "Application SM Clock",
      "hertz",
      "The SM clock that jobs are meant to run at.",
      megahertz("DEV_APP_SM_CLOCK")),
  APP_MEMORY_CLOCK(
      "Application Memory Clock",
      "hertz",
      "The memory clock that jobs are meant to run at.",
      megahertz("DEV_APP_MEM_CLOCK")),
  VIDEO_CLOCK(
      "Video Clock",
      "hertz",
      "The clock of the video encoder and decoder.",
      megahertz("DEV_VIDEO_CLOCK")),
  THROTTLE_MASK(
      "Clock Throttle Reasons",
      COUNT,
      "When the clocks were held down, and why.",
      new DcgmField(
          List.of("DEV_CLOCKS_EVENT_REASONS", "DEV_CLOCK_THROTTLE_REASONS"),
          "2^16",
          UnaryOperator.identity(),
          false)),
  PERFORMANCE_STATE(
      "Performance State",
      COUNT,
      "From 0, the fastest, to 15, the slowest.",
      ofCard("DEV_PSTATE", "16")),
  RETIRED_SINGLE(
      "Retired Pages (Single-bit Errors)",
      COUNT,
      "Pages given up after repeated single-bit errors. Ampere and later remap rows instead.",
      ofCard("DEV_RETIRED_SBE", "1e5")),
  RETIRED_DOUBLE(
      "Retired Pages (Double-bit Errors)",
      COUNT,
      "Pages given up after a double-bit error. Ampere and later remap rows instead.",
      ofCard("DEV_RETIRED_DBE", "1e5")),
  REMAPPED_CORRECTABLE("correctable", COUNT, "", ofCard("DEV_CORRECTABLE_REMAPPED_ROWS", "1e5")),
  REMAPPED_UNCORRECTABLE(
      "uncorrectable", COUNT, "", ofCard("DEV_UNCORRECTABLE_REMAPPED_ROWS", "1e5")),
  REMAP_FAILURE(
      "Row Remap Failure",
      "bool_yes_no",
      "Whether a bad row could not be remapped. If so, replace the GPU.",
      ofCard("DEV_ROW_REMAP_FAILURE", "2")),
  POWER_VIOLATION(
      "Power Violation", RATIO, "Share of time slowed by the power limit.", violation("POWER")),
  THERMAL_VIOLATION(
      "Thermal Violation", RATIO, "Share of time slowed by heat.", violation("THERMAL")),
  SYNC_BOOST_VIOLATION(
      "Sync Boost Violation",
      RATIO,
      "Share of time slowed to keep pace with another GPU.",
      violation("SYNC_BOOST")),
  BOARD_VIOLATION(
      "Board Limit Violation",
      RATIO,
      "Share of time slowed by the board's limit.",
      violation("BOARD_LIMIT")),
  RELIABILITY_VIOLATION(
      "Board Reliability Violation",
      RATIO,
      "Share of time slowed by the voltage limit.",
      violation("RELIABILITY")),
  LOW_USE_VIOLATION(
      "Low Util Violation", RATIO, "Share of time slowed for lack of work.", violation("LOW_UTIL")),
  VGPU_LICENSE("vGPU License Status", COUNT, "", ofCard("DEV_VGPU_LICENSE_STATUS", "2"));

  private final String title;
  private final String unit;
  private final String description;
  private final @Nullable Metric metric;

  /** If there is a metric too, the field is used only for MIG instances. */
  @SuppressWarnings("Immutable") // Its list is unmodifiable, and its function is pure.
  private final @Nullable DcgmField field;

  GpuReading(String title, String unit, String description, Metric metric) {
    this(title, unit, description, metric, null);
  }

  GpuReading(String title, String unit, String description, DcgmField field) {
    this(title, unit, description, null, field);
  }

  GpuReading(
      String title,
      String unit,
      String description,
      @Nullable Metric metric,
      @Nullable DcgmField field) {
    this.title = title;
    this.unit = unit;
    this.description = description;
    this.metric = metric;
    this.field = field;
  }

  public String title() {
    return title;
  }

  public String description() {
    return description;
  }

  /**
   * Gives one series for each card, with its node and index. Do not use it for a figure that only
   * MIG instances have.
   */
  public Signal byCard(Scope scope) {
    if (metric == null) {
      Query devices = field().all(scope);
      // Where a card has one series, this join takes half the time of the general one.
      return signal(
          perInstance()
              ? scope.withGpuLabels(devices)
              : devices.on("UUID").groupRight(scope.now(Metric.GPU_INFO)).max(Scope.CARD));
    }
    return signal(ofEveryCard(scope, metric).max(Scope.CARD));
  }

  /**
   * Gives one series for each node. It works only for a figure of the agent. It aggregates within
   * each scrape first, and drops duplicate scrapes afterwards, which takes a third of the time.
   */
  public Signal byNode(Scope scope, String aggregation) {
    Metric own = requireNonNull(metric);
    String ofCard =
        (unknownUnderMig() ? Metric.GPU_INFO : own)
            .labels().stream().filter(label -> !label.startsWith("node")).collect(joining(","));
    return signal(
        ofEveryCard(scope, own).call(aggregation + " without(" + ofCard + ")").max("node"));
  }

  /**
   * Gives the agent's series. A card under MIG has none for a ratio, so it gets the mean of its
   * instances, with the labels of its info series.
   */
  private Query ofEveryCard(Scope scope, Metric own) {
    return unknownUnderMig()
        ? scope
            .now(own)
            .on("UUID")
            .or(
                field()
                    .ofInstances(scope)
                    .by("avg", "UUID")
                    .on("UUID")
                    .groupRight(scope.select(Metric.GPU_INFO).is("partitioned", "true").now()))
        : scope.now(own);
  }

  /** Under MIG the driver knows a card's memory, but not its utilization. */
  private boolean unknownUnderMig() {
    return field != null && unit.equals(RATIO);
  }

  /** Gives a line for each card, or for each MIG instance where those have their own values. */
  public Signal lines(Scope scope) {
    Query query =
        metric == null || field == null
            ? byCard(scope).query()
            : scope
                .withGpuLabels(field.ofInstances(scope))
                .on("UUID")
                .or(scope.now(metric).max(Scope.CARD));
    return new Signal("{{node}} GPU {{gpu}}" + (perInstance() ? Signal.MIG : ""), unit, query);
  }

  /**
   * Gives series with only the labels UUID and GPU_I_ID. It does not narrow them to the scope's
   * GPUs.
   */
  public Signal byDevice(Scope scope) {
    if (metric == null) {
      return signal(field().all(scope));
    }
    Query own = scope.now(metric).max("UUID");
    return signal(field == null ? own : field.ofInstances(scope).or(own));
  }

  Query ofInstances(Scope scope) {
    return field().ofInstances(scope);
  }

  boolean perInstance() {
    return field != null && field.perInstance();
  }

  private DcgmField field() {
    return requireNonNull(field);
  }

  private Signal signal(Query query) {
    return new Signal(title, unit, query);
  }

  /** The fields for violations count nanoseconds. */
  private static DcgmField violation(String cause) {
    return rate("DEV_" + cause + "_VIOLATION", "1e18").then("/", "1e9");
  }
}
