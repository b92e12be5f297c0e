package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;
import static java.util.stream.Collectors.joining;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.query.ReadingSource.Activity;
import dev.gpumon.observability.query.ReadingSource.Card;
import dev.gpumon.observability.query.ReadingSource.CardOrInstances;
import dev.gpumon.observability.query.ReadingSource.Exporter;
import dev.gpumon.observability.query.ReadingSource.Instances;
import dev.gpumon.observability.query.ReadingSource.Traffic;

/**
 * The table of all figures of a GPU that dashboards and alerts use, each with its title, unit,
 * meaning and {@link ReadingSource}.
 */
public enum GpuReading {
  UTILIZATION(
      "GPU Utilization",
      RATIO,
      "Share of time with a kernel running. Under MIG, graphics engine activity averaged over the"
          + " instances.",
      new CardOrInstances(
          card(Metric.GPU_UTILIZATION), activity(Metric.GPU_ENGINE_ACTIVE, "GR_ENGINE_ACTIVE"))),
  COPY(
      "GPU Memory Copy Utilization",
      RATIO,
      "Share of time spent reading or writing memory. Under MIG, DRAM activity averaged over the"
          + " instances.",
      new CardOrInstances(card(Metric.GPU_COPY), activity(Metric.GPU_DRAM_ACTIVE, "DRAM_ACTIVE"))),
  ENCODER(
      "Encoder Engine Utilization",
      RATIO,
      "How busy the video encoder is.",
      card(Metric.GPU_ENCODER)),
  DECODER(
      "Decoder Engine Utilization",
      RATIO,
      "How busy the video decoder is.",
      card(Metric.GPU_DECODER)),
  MEMORY_USED(
      "GPU Memory Used",
      BYTES,
      "Memory in use, without what the driver reserves.",
      new CardOrInstances(
          card(Metric.GPU_MEMORY_USED), new Instances(Metric.INSTANCE_MEMORY_USED))),
  MEMORY_FREE(
      "Free",
      BYTES,
      "",
      new CardOrInstances(
          card(Metric.GPU_MEMORY_FREE), new Instances(Metric.INSTANCE_MEMORY_FREE))),
  MEMORY_RESERVED("Reserved", BYTES, "", card(Metric.GPU_MEMORY_RESERVED)),
  MEMORY_TOTAL("Total memory", BYTES, "", card(Metric.GPU_MEMORY_TOTAL)),
  MEMORY_ALLOCATED("Allocated memory", BYTES, "", card(Metric.GPU_MEMORY_ALLOCATED)),
  BAR1_USED(
      "BAR1 Used",
      BYTES,
      "GPU memory mapped for direct access by the CPU or other devices.",
      card(Metric.GPU_BAR1_USED)),
  BAR1_TOTAL(
      "BAR1 Total",
      BYTES,
      "How much GPU memory can be mapped for direct access.",
      card(Metric.GPU_BAR1_TOTAL)),
  ENGINE_ACTIVE(
      "Graphics Engine Active",
      RATIO,
      "Share of time with the graphics or compute engine at work.",
      activity(Metric.GPU_ENGINE_ACTIVE, "GR_ENGINE_ACTIVE")),
  DRAM_ACTIVE(
      "DRAM Active",
      RATIO,
      "Share of cycles in which memory moves data.",
      activity(Metric.GPU_DRAM_ACTIVE, "DRAM_ACTIVE")),
  SM_ACTIVE(
      "SM Active",
      RATIO,
      "Share of time that an SM has a warp, averaged over SMs.",
      activity(Metric.GPU_SM_ACTIVE, "SM_ACTIVE")),
  SM_OCCUPANCY(
      "SM Occupancy",
      RATIO,
      "Warps on an SM against the most that it can hold.",
      activity(Metric.GPU_SM_OCCUPANCY, "SM_OCCUPANCY")),
  TENSOR_ACTIVE(
      "Tensor Core Engine Active",
      RATIO,
      "Share of cycles with the tensor cores at work.",
      activity(Metric.GPU_TENSOR_ACTIVE, "PIPE_TENSOR_ACTIVE")),
  FP32_ACTIVE(
      "FP32 Engine Active",
      RATIO,
      "Share of cycles with single-precision units at work.",
      activity(Metric.GPU_FP32_ACTIVE, "PIPE_FP32_ACTIVE")),
  FP16_ACTIVE(
      "FP16 Engine Active",
      RATIO,
      "Share of cycles with half-precision units at work.",
      activity(Metric.GPU_FP16_ACTIVE, "PIPE_FP16_ACTIVE")),
  FP64_ACTIVE(
      "FP64 Engine Active",
      RATIO,
      "Share of cycles with double-precision units at work.",
      activity(Metric.GPU_FP64_ACTIVE, "PIPE_FP64_ACTIVE")),
  PCIE_TX(
      "PCIe TX Bytes (Device to Host)",
      "Bps",
      "PCIe traffic from the GPU, headers included.",
      new Traffic(Metric.GPU_PCIE_TX, DcgmField.traffic("PROF_PCIE_TX_BYTES"))),
  PCIE_RX(
      "PCIe RX Bytes (Host to Device)",
      "Bps",
      "PCIe traffic to the GPU, headers included.",
      new Traffic(Metric.GPU_PCIE_RX, DcgmField.traffic("PROF_PCIE_RX_BYTES"))),
  NVLINK_TX(
      "NVLink TX Bytes",
      "Bps",
      "Traffic sent over all NVLinks.",
      new Traffic(Metric.GPU_NVLINK_TX, DcgmField.traffic("PROF_NVLINK_TX_BYTES"))),
  NVLINK_RX(
      "NVLink RX Bytes",
      "Bps",
      "Traffic received over all NVLinks.",
      new Traffic(Metric.GPU_NVLINK_RX, DcgmField.traffic("PROF_NVLINK_RX_BYTES"))),
  PCIE_REPLAYS(
      "PCIe Replays",
      Signal.PER_SECOND,
      "PCIe packets sent again, per second. A steady rate points to a bad link.",
      new Card(Metric.GPU_PCIE_REPLAYS, "", /* asRate= */ true)),
  POWER("Power Usage", "watt", "What the whole board draws.", card(Metric.GPU_POWER)),
  POWER_LIMIT(
      "Power Limit",
      "watt",
      "The draw at which the GPU lowers its clocks.",
      card(Metric.GPU_POWER_LIMIT)),
  TEMPERATURE(
      "GPU Temperature", "celsius", "The temperature of the chip.", card(Metric.GPU_TEMPERATURE)),
  MEMORY_TEMPERATURE(
      "Memory Temperature",
      "celsius",
      "The temperature of the GPU's memory.",
      card(Metric.GPU_MEMORY_TEMPERATURE)),
  SLOWDOWN_TEMPERATURE(
      "Slowdown Temperature",
      "celsius",
      "The temperature at which the hardware slows the GPU.",
      card(Metric.GPU_SLOWDOWN)),
  FAN(
      "Fan Speed",
      RATIO,
      "Against its top speed. Most data centre GPUs have no fan.",
      card(Metric.GPU_FAN)),
  SM_CLOCK("SM Clock", "hertz", "The SMs' present clock.", card(Metric.GPU_SM_CLOCK)),
  MEMORY_CLOCK(
      "Memory Clock", "hertz", "The memory's present clock.", card(Metric.GPU_MEMORY_CLOCK)),
  APP_SM_CLOCK(
      "Application SM Clock",
      "hertz",
      "The SM clock that jobs are meant to run at.",
      card(Metric.GPU_APP_SM_CLOCK)),
  APP_MEMORY_CLOCK(
      "Application Memory Clock",
      "hertz",
      "The memory clock that jobs are meant to run at.",
      card(Metric.GPU_APP_MEMORY_CLOCK)),
  VIDEO_CLOCK(
      "Video Clock",
      "hertz",
      "The clock of the video encoder and decoder.",
      card(Metric.GPU_VIDEO_CLOCK)),
  THROTTLE_MASK(
      "Clock Throttle Reasons",
      COUNT,
      "When the clocks were held down, and why.",
      card(Metric.GPU_CLOCK_REASONS)),
  PERFORMANCE_STATE(
      "Performance State",
      COUNT,
      "From 0, the fastest, to 15, the slowest.",
      card(Metric.GPU_PERFORMANCE_STATE)),
  RETIRED_SINGLE(
      "Retired Pages (Single-bit Errors)",
      COUNT,
      "Pages given up after repeated single-bit errors. Ampere and later remap rows instead.",
      ofKind(Metric.GPU_RETIRED_PAGES, "correctable")),
  RETIRED_DOUBLE(
      "Retired Pages (Double-bit Errors)",
      COUNT,
      "Pages given up after a double-bit error. Ampere and later remap rows instead.",
      ofKind(Metric.GPU_RETIRED_PAGES, "uncorrectable")),
  REMAPPED_CORRECTABLE("correctable", COUNT, "", ofKind(Metric.GPU_REMAPPED_ROWS, "correctable")),
  REMAPPED_UNCORRECTABLE(
      "uncorrectable", COUNT, "", ofKind(Metric.GPU_REMAPPED_ROWS, "uncorrectable")),
  REMAP_FAILURE(
      "Row Remap Failure",
      "bool_yes_no",
      "Whether a bad row could not be remapped. If so, replace the GPU.",
      card(Metric.GPU_REMAP_FAILED)),
  POWER_VIOLATION(
      "Power Violation", RATIO, "Share of time slowed by the power limit.", throttled("power_cap")),
  THERMAL_VIOLATION(
      "Thermal Violation", RATIO, "Share of time slowed by heat.", throttled("thermal")),
  SYNC_BOOST_VIOLATION(
      "Sync Boost Violation",
      RATIO,
      "Share of time slowed to keep pace with another GPU.",
      throttled("sync_boost")),
  BOARD_VIOLATION(
      "Board Limit Violation",
      RATIO,
      "Share of time slowed by the board's limit.",
      throttled("board_limit")),
  RELIABILITY_VIOLATION(
      "Board Reliability Violation",
      RATIO,
      "Share of time slowed by the voltage limit.",
      throttled("reliability")),
  LOW_USE_VIOLATION(
      "Low Util Violation",
      RATIO,
      "Share of time slowed for lack of work.",
      throttled("low_utilization")),
  VGPU_LICENSE(
      "vGPU License Status",
      COUNT,
      "",
      new Exporter(new DcgmField("DEV_VGPU_LICENSE_STATUS", "2")));

  private final String title;
  private final String unit;
  private final String description;

  @SuppressWarnings("Immutable") // Each source is a record of immutable parts.
  private final ReadingSource source;

  GpuReading(String title, String unit, String description, ReadingSource source) {
    this.title = title;
    this.unit = unit;
    this.description = description;
    this.source = source;
  }

  public String title() {
    return title;
  }

  public String description() {
    return description;
  }

  /** Gives one series for each card, with its node and index. Do not use it for an activity. */
  public Signal byCard(Scope scope) {
    return signal(
        source instanceof CardOrInstances
            ? ofEveryCard(scope).max(Scope.CARD)
            : source.labelled(scope));
  }

  /**
   * Gives one series for each node. It works only for a plain figure of the agent. It aggregates
   * within each scrape first, and drops duplicate scrapes afterwards, which takes a third of the
   * time.
   */
  public Signal byNode(Scope scope, String aggregation) {
    String ofCard =
        (unknownUnderMig() ? Metric.GPU_INFO : ofCard().metric())
            .labels().stream().filter(label -> !label.startsWith("node")).collect(joining(","));
    return signal(ofEveryCard(scope).call(aggregation + " without(" + ofCard + ")").max("node"));
  }

  /** Gives a line for each card, or for each MIG instance where those have their own values. */
  public Signal lines(Scope scope) {
    return signal(source.labelled(scope))
        .named("{{node}} GPU {{gpu}}" + (perInstance() ? Signal.MIG : ""));
  }

  /**
   * Gives series with only the labels UUID and GPU_I_ID. It need not narrow them to the scope's
   * GPUs.
   */
  public Signal byDevice(Scope scope) {
    return signal(source.byDevice(scope));
  }

  Query ofInstances(Scope scope) {
    return ((CardOrInstances) source).instances().ofInstances(scope);
  }

  boolean perInstance() {
    return source.perInstance();
  }

  /**
   * Gives the agent's series. A card under MIG has none for a ratio, so it gets the mean of its
   * instances, with the labels of its info series.
   */
  private Query ofEveryCard(Scope scope) {
    Query own = ofCard().series(scope);
    if (!unknownUnderMig()) {
      return own;
    }
    Query partitioned = scope.select(Metric.GPU_INFO).is("partitioned", "true").now();
    return own.on("UUID")
        .or(ofInstances(scope).by("avg", "UUID").on("UUID").groupRight(partitioned));
  }

  private Card ofCard() {
    return source instanceof CardOrInstances both ? both.card() : (Card) source;
  }

  /** Under MIG the driver knows a card's memory, but not its utilization. */
  private boolean unknownUnderMig() {
    return source instanceof CardOrInstances && unit.equals(RATIO);
  }

  private Signal signal(Query query) {
    return new Signal(title, unit, query, source.needs());
  }

  private static Card card(Metric metric) {
    return new Card(metric, "", /* asRate= */ false);
  }

  private static Card ofKind(Metric metric, String kind) {
    return new Card(metric, "kind=" + Selector.quoted(kind), /* asRate= */ false);
  }

  private static Card throttled(String reason) {
    return new Card(
        Metric.GPU_THROTTLED_SECONDS, "reason=" + Selector.quoted(reason), /* asRate= */ true);
  }

  private static Activity activity(Metric metric, String field) {
    return new Activity(metric, DcgmField.activity("PROF_" + field));
  }
}
