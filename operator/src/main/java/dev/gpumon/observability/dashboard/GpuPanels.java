package dev.gpumon.observability.dashboard;

import static dev.gpumon.observability.query.GpuReading.APP_MEMORY_CLOCK;
import static dev.gpumon.observability.query.GpuReading.APP_SM_CLOCK;
import static dev.gpumon.observability.query.GpuReading.COPY;
import static dev.gpumon.observability.query.GpuReading.DECODER;
import static dev.gpumon.observability.query.GpuReading.DRAM_ACTIVE;
import static dev.gpumon.observability.query.GpuReading.ENCODER;
import static dev.gpumon.observability.query.GpuReading.ENGINE_ACTIVE;
import static dev.gpumon.observability.query.GpuReading.FP16_ACTIVE;
import static dev.gpumon.observability.query.GpuReading.FP32_ACTIVE;
import static dev.gpumon.observability.query.GpuReading.FP64_ACTIVE;
import static dev.gpumon.observability.query.GpuReading.MEMORY_ALLOCATED;
import static dev.gpumon.observability.query.GpuReading.MEMORY_CLOCK;
import static dev.gpumon.observability.query.GpuReading.MEMORY_USED;
import static dev.gpumon.observability.query.GpuReading.NVLINK_RX;
import static dev.gpumon.observability.query.GpuReading.NVLINK_TX;
import static dev.gpumon.observability.query.GpuReading.PCIE_RX;
import static dev.gpumon.observability.query.GpuReading.PCIE_TX;
import static dev.gpumon.observability.query.GpuReading.SM_ACTIVE;
import static dev.gpumon.observability.query.GpuReading.SM_CLOCK;
import static dev.gpumon.observability.query.GpuReading.SM_OCCUPANCY;
import static dev.gpumon.observability.query.GpuReading.TENSOR_ACTIVE;
import static dev.gpumon.observability.query.GpuReading.THROTTLE_MASK;
import static dev.gpumon.observability.query.GpuReading.UTILIZATION;
import static dev.gpumon.observability.query.GpuReading.VIDEO_CLOCK;
import static java.util.stream.Collectors.joining;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.dashboard.Panel.State;
import dev.gpumon.observability.query.GpuReading;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.HolderSignals;
import dev.gpumon.observability.query.ProblemSignals;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;

/** Builds the panels that more than one dashboard has, so that they look the same everywhere. */
record GpuPanels(GpuSignals signals) {

  static final String PROBLEMS = "Problems";
  static final String NO_OPERATOR = "No operator data";

  /**
   * The bits of a hardware slowdown, of heat and of a power brake. The other reasons are routine.
   */
  private static final int HARMFUL_THROTTLING = 0b1110_1000;

  static final List<GpuReading> ENGINES = List.of(UTILIZATION, COPY, ENCODER, DECODER);
  static final List<GpuReading> PROFILING =
      List.of(
          ENGINE_ACTIVE,
          DRAM_ACTIVE,
          SM_ACTIVE,
          SM_OCCUPANCY,
          TENSOR_ACTIVE,
          FP32_ACTIVE,
          FP16_ACTIVE,
          FP64_ACTIVE,
          PCIE_TX,
          PCIE_RX,
          NVLINK_TX,
          NVLINK_RX);
  static final List<GpuReading> CLOCKS =
      List.of(SM_CLOCK, MEMORY_CLOCK, APP_SM_CLOCK, APP_MEMORY_CLOCK, VIDEO_CLOCK);

  /** The reasons in the driver's bit mask, from the lowest bit up. */
  private static final List<String> THROTTLE_BITS =
      List.of(
          "idle",
          "clock setting",
          "power cap",
          "hardware slowdown",
          "sync boost",
          "software thermal",
          "hardware thermal",
          "power brake",
          "display clock");

  Panel problems(Signal... more) {
    return Panel.table(
            PROBLEMS,
            "Faults with what they call for, failed checks, illegal processes, and nodes that are"
                + " not seen. gpumon nodes NODE says more.",
            List.of(
                Column.fixed("problem", "Problem", 125),
                Column.NODE,
                Column.GPU,
                Column.growing("detail", "What is wrong", 330)),
            ArrayUtils.addAll(new ProblemSignals(signals.scope()).all(), more))
        .ifEmpty("None on the nodes that are seen");
  }

  Panel unseenNodes() {
    return Panel.count(
            "Nodes Not Seen",
            "GPU nodes of the whole cluster that have no agent, or one with a blind spot.",
            "red",
            Link.toTable("cluster", PROBLEMS),
            new ProblemSignals(signals.scope()).unseenNodeCount())
        .ifEmpty(NO_OPERATOR);
  }

  /** A table with a row for each GPU, and a second one if two workloads share it. */
  Panel cards(String title, GpuReading... readings) {
    Scope scope = signals.scope();
    Stream<Signal> labels =
        Stream.of(
            new HolderSignals(scope).onCards(),
            new Signal("", Signal.COUNT, scope.now(Metric.GPU_INFO).group(Scope.CARD + ",model")));
    Stream<Signal> figures =
        Stream.of(readings)
            .map(
                reading ->
                    reading
                        .byCard(scope)
                        .named(
                            reading
                                .title()
                                .replaceFirst("^GPU ", "")
                                .replace("Temperature", "Temp.")));
    return Panel.table(
        title,
        "Each GPU, and who holds it. A shared GPU has a row for each workload.",
        List.of(Column.NODE, Column.GPU, Column.MODEL, Column.NAMESPACE, Column.WORKLOAD),
        Stream.concat(labels, figures).toArray(Signal[]::new));
  }

  /** The charts of power and temperature, each with the lowest of its limits, and the energy. */
  static List<Panel> heat(Function<GpuReading, Signal> lines, Query kilowattHoursByCard) {
    Function<GpuReading, Signal> lowest =
        limit -> lines.apply(limit).with(each -> each.call("min")).named(limit.title());
    return List.of(
        chart(lines, GpuReading.POWER).withLimit(lowest.apply(GpuReading.POWER_LIMIT)),
        chart(lines, GpuReading.TEMPERATURE)
            .withLimit(lowest.apply(GpuReading.SLOWDOWN_TEMPERATURE)),
        chart(lines, GpuReading.MEMORY_TEMPERATURE),
        Panel.stat(
                "Total Energy Consumption",
                "What these GPUs drew in the selected range.",
                new Signal("", "kwatth", kilowattHoursByCard.sum("")))
            .ifUnsupported()
            .withWidth(12)
            .withHeight(8));
  }

  /** For a figure that does not change over time. */
  static Panel constant(Function<GpuReading, Signal> lines, GpuReading reading) {
    Signal all = lines.apply(reading);
    return Panel.stat(
            reading.title(),
            reading.description(),
            all.with(each -> each.call("min")).named("Lowest"),
            all.with(each -> each.call("max")).named("Highest"))
        .ifUnsupported()
        .withWidth(6)
        .withHeight(8);
  }

  Panel allocatedGpus() {
    return Panel.stat(
        "Allocated GPUs",
        "GPUs granted to containers, and all GPUs. A shared GPU counts by the part that is"
            + " granted.",
        signals.allocatedGpus(),
        signals.gpuCount());
  }

  Panel allocatedMemory() {
    return Panel.stat(
        "Allocated GPU Memory",
        "Granted memory as a share of all GPU memory.",
        signals.shareOfMemory(MEMORY_ALLOCATED.title(), Metric.GPU_MEMORY_ALLOCATED));
  }

  Panel usedMemory() {
    return Panel.stat(
        "Used GPU Memory",
        "Memory in use as a share of all GPU memory.",
        signals.shareOfMemory(MEMORY_USED.title(), Metric.GPU_MEMORY_USED));
  }

  Panel average(String title, GpuReading reading) {
    return Panel.stat(
        title, reading.description() + " Averaged over GPUs.", signals.average(reading));
  }

  Panel lastXid() {
    return Panel.table(
            "Last XID Error",
            "The last XID of each GPU, from the kernel log.",
            List.of(
                Column.NODE,
                Column.GPU,
                Column.fixed("xid", "Code", 60),
                Column.MEANING,
                Column.fixed("pci_address", "PCI address", 115)),
            signals.lastXid())
        .smallestFirst("Age")
        .ifEmpty("None for these GPUs, or no agent data");
  }

  /**
   * Returns a chart for each reading. {@code lines} chooses the query, such as by node or by pod.
   */
  static List<Panel> charts(
      Function<GpuReading, Signal> lines, List<GpuReading> readings, GpuReading... more) {
    return Stream.concat(readings.stream(), Stream.of(more))
        .map(
            reading ->
                reading == THROTTLE_MASK ? throttling(lines.apply(reading)) : chart(lines, reading))
        .toList();
  }

  /** PromQL has no bitwise operators, so the panel maps each value of the mask to its reasons. */
  private static Panel throttling(Signal mask) {
    Map<Integer, State> names = new TreeMap<>();
    for (int value = 1; value < 1 << THROTTLE_BITS.size(); value++) {
      if (Integer.bitCount(value) <= 4) {
        String routine = value == 1 ? "#80808066" : "blue";
        names.put(
            value,
            new State(throttleReasons(value), (value & HARMFUL_THROTTLING) == 0 ? routine : "red"));
      }
    }
    return Panel.timeline(
            THROTTLE_MASK.title(),
            THROTTLE_MASK.description()
                + " Red is harmful, and blue is routine. More than four reasons at once show as the"
                + " driver's bit mask.",
            mask.with(bits -> bits.op("%", String.valueOf(1 << THROTTLE_BITS.size())).op(">", "0")))
        .withStates(names)
        .withWidth(12)
        .ifEmpty("None, or no agent data");
  }

  private static String throttleReasons(int mask) {
    return IntStream.range(0, THROTTLE_BITS.size())
        .filter(bit -> (mask & (1 << bit)) != 0)
        .mapToObj(THROTTLE_BITS::get)
        .collect(joining(", "));
  }

  static Panel chart(Function<GpuReading, Signal> lines, GpuReading reading) {
    return Panel.lines(reading.title(), reading.description(), lines.apply(reading))
        .ifUnsupported();
  }
}
