package dev.gpumon.observability.dashboard;

import static dev.gpumon.observability.query.GpuReading.BAR1_TOTAL;
import static dev.gpumon.observability.query.GpuReading.BAR1_USED;
import static dev.gpumon.observability.query.GpuReading.BOARD_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.FAN;
import static dev.gpumon.observability.query.GpuReading.LOW_USE_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.MEMORY_ALLOCATED;
import static dev.gpumon.observability.query.GpuReading.MEMORY_TOTAL;
import static dev.gpumon.observability.query.GpuReading.MEMORY_USED;
import static dev.gpumon.observability.query.GpuReading.PCIE_REPLAYS;
import static dev.gpumon.observability.query.GpuReading.PERFORMANCE_STATE;
import static dev.gpumon.observability.query.GpuReading.POWER_LIMIT;
import static dev.gpumon.observability.query.GpuReading.POWER_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.RELIABILITY_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.REMAPPED_CORRECTABLE;
import static dev.gpumon.observability.query.GpuReading.REMAPPED_UNCORRECTABLE;
import static dev.gpumon.observability.query.GpuReading.REMAP_FAILURE;
import static dev.gpumon.observability.query.GpuReading.RETIRED_DOUBLE;
import static dev.gpumon.observability.query.GpuReading.RETIRED_SINGLE;
import static dev.gpumon.observability.query.GpuReading.SLOWDOWN_TEMPERATURE;
import static dev.gpumon.observability.query.GpuReading.SYNC_BOOST_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.TEMPERATURE;
import static dev.gpumon.observability.query.GpuReading.THERMAL_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.THROTTLE_MASK;
import static dev.gpumon.observability.query.GpuReading.UTILIZATION;
import static dev.gpumon.observability.query.GpuReading.VGPU_LICENSE;
import static java.util.stream.Collectors.joining;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.query.GpuReading;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.HolderSignals;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Defines the dashboard that shows every figure of the GPUs of the chosen nodes. */
final class NodesDashboard {
  static final String ILLEGAL = "Illegal GPU Process Details";

  private static final Scope SCOPE = Variable.GPU_SCOPE;
  private static final GpuSignals SIGNALS = new GpuSignals(SCOPE);
  private static final GpuPanels SHARED = new GpuPanels(SIGNALS);
  private static final String PROCESS = "UUID,pid";

  private NodesDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-nodes",
        "GPUs - Nodes",
        "1h",
        List.of(Variable.CLUSTER, Variable.POOL, Variable.NODE, Variable.GPU),
        Dashboard.gpuAnnotations(SCOPE),
        List.of(
            overview(),
            totals(),
            new Section("Utilization", GpuPanels.charts(NodesDashboard::lines, GpuPanels.ENGINES)),
            memory(),
            gpuProcesses(),
            new Section(
                "Profiling",
                GpuPanels.charts(NodesDashboard::lines, GpuPanels.PROFILING, PCIE_REPLAYS)),
            new Section(
                "Temperature & Energy",
                Stream.concat(
                        GpuPanels.heat(NodesDashboard::lines, SIGNALS.energyByCard()).stream(),
                        Stream.of(
                            chart(FAN),
                            GpuPanels.constant(NodesDashboard::lines, POWER_LIMIT),
                            GpuPanels.constant(NodesDashboard::lines, SLOWDOWN_TEMPERATURE)))
                    .toList()),
            new Section(
                "Clock",
                GpuPanels.charts(
                    NodesDashboard::lines, GpuPanels.CLOCKS, THROTTLE_MASK, PERFORMANCE_STATE)),
            badMemory(),
            violations()));
  }

  private static Section memory() {
    return new Section(
        "Memory & BAR1",
        memoryDetails(),
        Panel.lines(
            MEMORY_USED.title(),
            MEMORY_USED.description(),
            MEMORY_USED.byCard(SCOPE).named("{{node}} GPU {{gpu}}")),
        Panel.lines(
                "GPU Memory Breakdown",
                "Summed over the chosen GPUs. Free, used and reserved memory make up the total.",
                SIGNALS.memory("Used", Metric.GPU_MEMORY_USED),
                SIGNALS.memory("Free", Metric.GPU_MEMORY_FREE),
                SIGNALS.memory("Reserved", Metric.GPU_MEMORY_RESERVED),
                SIGNALS.memory("Total", Metric.GPU_MEMORY_TOTAL))
            .ifUnsupported(),
        chart(BAR1_USED),
        GpuPanels.constant(NodesDashboard::lines, BAR1_TOTAL));
  }

  private static Section gpuProcesses() {
    return new Section(
        "GPU Processes",
        processes(
                ILLEGAL,
                "Processes on a GPU that they have no grant for. gpumon ps gives the fix.",
                "verdict=\"illegal\"",
                List.of(Column.growing("reason", "Reason", 140)))
            .withHeight(7),
        processes(
                "GPU Process Details",
                "Each process on each GPU, up to 256 for a node.",
                "",
                List.of())
            .withHeight(14));
  }

  private static Section badMemory() {
    return new Section(
        "Memory Errors",
        breakdown(
            "Remapped Rows",
            "Memory rows replaced by spares, by the kind of error.",
            REMAPPED_CORRECTABLE,
            REMAPPED_UNCORRECTABLE),
        chart(REMAP_FAILURE),
        chart(RETIRED_SINGLE),
        chart(RETIRED_DOUBLE));
  }

  private static Section violations() {
    return new Section(
        "Violation",
        GpuPanels.charts(
            NodesDashboard::lines,
            List.of(
                POWER_VIOLATION,
                THERMAL_VIOLATION,
                SYNC_BOOST_VIOLATION,
                BOARD_VIOLATION,
                RELIABILITY_VIOLATION,
                LOW_USE_VIOLATION)));
  }

  private static Section overview() {
    return new Section(
        "Overview",
        SHARED.problems().withWidth(15).withHeight(6),
        Panel.lines(
                "Load of Each GPU",
                "Of the 16 GPUs that are least busy now. A card under MIG is in the row"
                    + " Utilization.",
                new HolderSignals(SCOPE).leastBusyCards())
            .withFewPoints()
            .withWidth(9)
            .withHeight(6),
        SHARED
            .cards("GPUs and Their Holders", UTILIZATION, MEMORY_USED, TEMPERATURE)
            .withHeight(11));
  }

  private static Section totals() {
    return new Section(
        "Totals",
        Panel.stat(
                "GPU Mode",
                "How many GPUs are held by one pod (Exclusive), divided (Share) or not granted"
                    + " (None).",
                SIGNALS.gpusByMode())
            .ifEmpty("Allocations are not known")
            .withWidth(6),
        Panel.stat(
                "NVIDIA Driver Version", "How many GPUs run each version.", SIGNALS.gpusByDriver())
            .ifEmpty("No NVIDIA GPU is seen")
            .withWidth(6),
        SHARED.allocatedGpus().withWidth(6),
        SHARED.average(UTILIZATION.title(), UTILIZATION).withWidth(6),
        SHARED.allocatedMemory().withWidth(6),
        SHARED.usedMemory().withWidth(6),
        Panel.stat(
                "Allocated Computing Power",
                "The share of these GPUs' compute that containers asked a GPU-sharing scheduler"
                    + " for.",
                SIGNALS.allocatedCompute())
            .ifEmpty("None requested")
            .withWidth(6),
        Panel.stat(
                VGPU_LICENSE.title(),
                "The lowest status of these GPUs. One that is not a vGPU has no licence.",
                VGPU_LICENSE.byCard(SCOPE).with(each -> each.call("min")))
            .withStates(
                new Panel.State("Not a vGPU, or unlicensed", "text"),
                new Panel.State("Licensed", "green"))
            .ifUnsupported()
            .withWidth(6),
        SHARED.lastXid());
  }

  private static Signal lines(GpuReading reading) {
    return reading.lines(SCOPE);
  }

  private static Panel chart(GpuReading reading) {
    return GpuPanels.chart(NodesDashboard::lines, reading);
  }

  private static Panel breakdown(String title, String description, GpuReading... parts) {
    return Panel.lines(
            title,
            description,
            Stream.of(parts)
                .map(part -> lines(part).named(part.title() + ": " + lines(part).name()))
                .toArray(Signal[]::new))
        .ifUnsupported();
  }

  private static Panel memoryDetails() {
    Signal total = MEMORY_TOTAL.byCard(SCOPE);
    return Panel.table(
        "GPU Memory Details",
        "One row for each GPU.",
        List.of(Column.NODE, Column.GPU, Column.growing("UUID", "UUID", 340), Column.MODEL),
        new Signal("", Signal.COUNT, SCOPE.now(Metric.GPU_INFO).group(Scope.CARD + ",model")),
        Signal.share("Used share", MEMORY_USED.byCard(SCOPE), total),
        MEMORY_USED.byCard(SCOPE),
        Signal.share("Allocated share", MEMORY_ALLOCATED.byCard(SCOPE), total),
        total);
  }

  private static Panel processes(
      String title, String description, String matchers, List<Column> more) {
    List<Column> columns =
        Stream.of(
                List.of(Column.NODE, Column.GPU, Column.growing("owner", "Owner", 150)),
                more,
                List.of(
                    Column.NAMESPACE,
                    Column.growing("pod_name", "Pod", 175),
                    Column.fixed("container_name", "Container", 85),
                    Column.MODE,
                    Column.fixed("pid", "PID", 80),
                    Column.fixed("name", "Name", 85),
                    Column.fixed("type", "Type", 85)
                        .saying(Map.of("C", "Compute", "G", "Graphics", "M", "MPS"))))
            .flatMap(List::stream)
            .toList();
    Query all = SCOPE.select(Metric.PROCESS_INFO).where(matchers).now();
    Query rows = all.group("UUID," + columns.stream().map(Column::label).collect(joining(",")));
    Function<Metric, Query> figure =
        metric ->
            matchers.isEmpty()
                ? SCOPE.now(metric).max(PROCESS)
                : Query.of(metric.id()).max(PROCESS).on(PROCESS).and(all);
    return Panel.table(
            title,
            description,
            columns,
            new Signal("", Signal.COUNT, rows),
            new Signal("Used memory", Signal.BYTES, figure.apply(Metric.PROCESS_MEMORY_USED)),
            new Signal("Compute", Signal.RATIO, figure.apply(Metric.PROCESS_SM)),
            new Signal("Memory traffic", Signal.RATIO, figure.apply(Metric.PROCESS_COPY)),
            new Signal("Decode", Signal.RATIO, figure.apply(Metric.PROCESS_DECODER)),
            new Signal("Encode", Signal.RATIO, figure.apply(Metric.PROCESS_ENCODER)))
        .ifEmpty("None on the nodes that are seen");
  }
}
