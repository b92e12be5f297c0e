package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;
import static java.util.stream.Collectors.joining;

import dev.gpumon.observability.Metric;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A figure of a GPU: where it comes from, its unit and what it means, stated once. */
public enum Reading {
  UTILIZATION(
      "GPU Utilization",
      RATIO,
      "Share of time with a kernel running. Under MIG, graphics engine activity averaged over the"
          + " instances.",
      whole("DEV_GPU_UTIL", " / 100"),
      agent(Metric.GPU_UTILIZATION),
      parts("avg", "PROF_GR_ENGINE_ACTIVE", "")),
  COPY(
      "GPU Memory Copy Utilization",
      RATIO,
      "Share of time spent reading or writing memory. Under MIG, DRAM activity averaged over the"
          + " instances.",
      whole("DEV_MEM_COPY_UTIL", " / 100"),
      agent(Metric.GPU_COPY),
      parts("avg", "PROF_DRAM_ACTIVE", "")),
  ENCODER(
      "Encoder Engine Utilization",
      RATIO,
      "How busy the video encoder is.",
      whole("DEV_ENC_UTIL", " / 100"),
      agent(Metric.GPU_ENCODER)),
  DECODER(
      "Decoder Engine Utilization",
      RATIO,
      "How busy the video decoder is.",
      whole("DEV_DEC_UTIL", " / 100"),
      agent(Metric.GPU_DECODER)),
  MEMORY_USED(
      "GPU Memory Used",
      BYTES,
      "Memory in use, without what the driver reserves.",
      mebibytes("DEV_FB_USED"),
      agent(Metric.GPU_MEMORY_USED)),
  MEMORY_FREE("Free", BYTES, "", mebibytes("DEV_FB_FREE")),
  MEMORY_RESERVED("Reserved", BYTES, "", mebibytes("DEV_FB_RESERVED")),
  MEMORY_TOTAL("Total memory", BYTES, "", agent(Metric.GPU_MEMORY_TOTAL)),
  MEMORY_ALLOCATED("Allocated memory", BYTES, "", agent(Metric.GPU_MEMORY_ALLOCATED)),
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
  // These four are rates already.
  PCIE_TX(
      "PCIe TX Bytes (Device to Host)",
      "Bps",
      "PCIe traffic from the GPU, headers included.",
      whole("PROF_PCIE_TX_BYTES", "")),
  PCIE_RX(
      "PCIe RX Bytes (Host to Device)",
      "Bps",
      "PCIe traffic to the GPU, headers included.",
      whole("PROF_PCIE_RX_BYTES", "")),
  NVLINK_TX(
      "NVLink TX Bytes",
      "Bps",
      "Traffic sent over all NVLinks.",
      whole("PROF_NVLINK_TX_BYTES", "")),
  NVLINK_RX(
      "NVLink RX Bytes",
      "Bps",
      "Traffic received over all NVLinks.",
      whole("PROF_NVLINK_RX_BYTES", "")),
  PCIE_REPLAYS(
      "PCIe Replays",
      "ops",
      "PCIe packets sent again, per second. A steady rate points to a bad link.",
      rate("DEV_PCIE_REPLAY_COUNTER", "")),
  POWER(
      "Power Usage",
      "watt",
      "What the whole board draws.",
      whole("DEV_POWER_USAGE", ""),
      agent(Metric.GPU_POWER)),
  POWER_LIMIT(
      "Power Limit",
      "watt",
      "The draw at which the GPU lowers its clocks.",
      whole("DEV_POWER_MGMT_LIMIT", ""),
      agent(Metric.GPU_POWER_LIMIT)),
  ENERGY(
      "Total Energy Consumption",
      "joule",
      "Energy used since the driver was loaded.",
      whole("DEV_TOTAL_ENERGY_CONSUMPTION", " / 1000")),
  TEMPERATURE(
      "GPU Temperature",
      "celsius",
      "The temperature of the chip.",
      whole("DEV_GPU_TEMP", ""),
      agent(Metric.GPU_TEMPERATURE)),
  // A GPU without this sensor reports zero.
  MEMORY_TEMPERATURE(
      "Memory Temperature",
      "celsius",
      "The temperature of the GPU's memory.",
      whole("DEV_MEMORY_TEMP", " > 0")),
  SLOWDOWN_TEMPERATURE(
      "Slowdown Temperature",
      "celsius",
      "The temperature at which the hardware slows the GPU.",
      whole("DEV_SLOWDOWN_TEMP", ""),
      agent(Metric.GPU_SLOWDOWN)),
  FAN(
      "Fan Speed",
      RATIO,
      "Against its top speed. Most data centre GPUs have no fan.",
      whole("DEV_FAN_SPEED", " / 100")),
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
      whole("DEV_CLOCKS_EVENT_REASONS", ""),
      whole("DEV_CLOCK_THROTTLE_REASONS", "")),
  PERFORMANCE_STATE(
      "Performance State",
      COUNT,
      "From 0, the fastest, to 15, the slowest.",
      whole("DEV_PSTATE", "")),
  RETIRED_SINGLE(
      "Retired Pages (Single-bit Errors)",
      COUNT,
      "Pages given up after repeated single-bit errors. Ampere and later remap rows instead.",
      whole("DEV_RETIRED_SBE", "")),
  RETIRED_DOUBLE(
      "Retired Pages (Double-bit Errors)",
      COUNT,
      "Pages given up after a double-bit error. Ampere and later remap rows instead.",
      whole("DEV_RETIRED_DBE", "")),
  REMAPPED_CORRECTABLE("correctable", COUNT, "", whole("DEV_CORRECTABLE_REMAPPED_ROWS", "")),
  REMAPPED_UNCORRECTABLE("uncorrectable", COUNT, "", whole("DEV_UNCORRECTABLE_REMAPPED_ROWS", "")),
  REMAP_FAILURE(
      "Row Remap Failure",
      "bool_yes_no",
      "Whether a bad row could not be remapped. If so, replace the GPU.",
      whole("DEV_ROW_REMAP_FAILURE", "")),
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
  VGPU_LICENSE("vGPU License Status", COUNT, "", whole("DEV_VGPU_LICENSE_STATUS", ""));

  private enum From {
    EXPORTER,
    AGENT,
    MIG_INSTANCES
  }

  /**
   * One place to get the figure. {@code byInstance} is null where a MIG instance has none of its
   * own.
   */
  private record Source(
      From from,
      Function<Scope, String> byUuid,
      @Nullable Function<Scope, String> byInstance,
      @Nullable Metric metric) {}

  private final String title;
  private final String unit;
  private final String description;

  @SuppressWarnings("Immutable") // Its list is unmodifiable, and its functions are pure.
  private final List<Source> sources;

  Reading(String title, String unit, String description, Source... sources) {
    this.title = title;
    this.unit = unit;
    this.description = description;
    this.sources = List.of(sources);
  }

  public String title() {
    return title;
  }

  public String description() {
    return description;
  }

  /** One series for each GPU, labelled by UUID alone, from the first source that has it. */
  public Signal byUuid(Scope scope) {
    return new Signal(
        title,
        unit,
        sources.stream()
            .map(source -> source.byUuid().apply(scopeOf(source, scope)))
            .collect(joining(" or ", "(", ")")));
  }

  /** One series for each selected GPU, with its node and index. */
  public Signal byGpu(Scope scope) {
    return new Signal(
        title,
        unit,
        sources.stream()
            .map(
                source ->
                    source.metric() != null
                        ? scope.agent(source.metric(), "UUID,node,gpu")
                        : located(source, scopeOf(source, scope)))
            .collect(joining(" or on(UUID) ", "(", ")")));
  }

  /**
   * The agent's series as they are, and what stands in for them under MIG: the cheapest way to a
   * fleet's figures.
   */
  String unjoined(Scope scope) {
    return sources.stream()
        .filter(source -> source.from() != From.EXPORTER)
        .map(
            source ->
                source.metric() != null
                    ? scope.raw(source.metric(), "")
                    : located(source, scope.with(Scope.Care.ROUGH)))
        .collect(joining(" or "));
  }

  private static String located(Source source, Scope scope) {
    return scope.located(
        source.byUuid().apply(scope),
        source.from() == From.MIG_INSTANCES ? "partitioned=\"true\"" : "");
  }

  /** The agent reads the same driver as the exporter, and its series need no join. */
  private Scope scopeOf(Source source, Scope scope) {
    return source.from() == From.EXPORTER
            && sources.stream().anyMatch(each -> each.from() == From.AGENT)
        ? scope.ifFew()
        : scope;
  }

  /** One series for each MIG instance, where instances have this figure. */
  public Optional<String> byInstance(Scope scope) {
    return sources.stream()
        .flatMap(source -> Stream.ofNullable(source.byInstance()))
        .findFirst()
        .map(query -> query.apply(scope));
  }

  private static Source agent(Metric metric) {
    return new Source(From.AGENT, scope -> scope.agent(metric, "UUID"), null, metric);
  }

  /** MIG repeats it for each instance. */
  private static Source whole(String field, String conversion) {
    return new Source(
        From.EXPORTER, scope -> scope.dcgm(field, "UUID", "") + conversion, null, null);
  }

  /** From MIG instances only, joined by this aggregation. */
  private static Source parts(String aggregation, String field, String conversion) {
    Function<Scope, String> each =
        scope -> scope.dcgm(field, Scope.DEVICE, "GPU_I_ID!=\"\"") + conversion;
    return new Source(
        From.MIG_INSTANCES,
        scope -> aggregation + " by(UUID)(" + each.apply(scope) + ")",
        each,
        null);
  }

  private static Source wholeOrParts(String aggregation, String field, String conversion) {
    Source parts = parts(aggregation, field, conversion);
    return new Source(
        From.EXPORTER,
        scope ->
            scope.dcgm(field, "UUID", "GPU_I_ID=\"\"")
                + conversion
                + " or "
                + parts.byUuid().apply(scope),
        parts.byInstance(),
        null);
  }

  private static Source mebibytes(String field) {
    return wholeOrParts("sum", field, " * 1048576");
  }

  private static Source activity(String field) {
    return wholeOrParts("avg", field, "");
  }

  private static Source megahertz(String field) {
    return whole(field, " * 1e6");
  }

  /** A counter gets a new series whenever its GPU changes hands, and moves only twice a minute. */
  private static Source rate(String field, String conversion) {
    return new Source(
        From.EXPORTER,
        scope -> "rate((max by(UUID)(" + scope.field(field, "") + "))[4m:30s])" + conversion,
        null,
        null);
  }

  /** These count nanoseconds. */
  private static Source violation(String cause) {
    return rate("DEV_" + cause + "_VIOLATION", " / 1e9");
  }
}
