package dev.gpumon.observability.dashboard;

import static dev.gpumon.observability.query.GpuReading.BAR1_TOTAL;
import static dev.gpumon.observability.query.GpuReading.BAR1_USED;
import static dev.gpumon.observability.query.GpuReading.BOARD_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.FAN;
import static dev.gpumon.observability.query.GpuReading.LOW_USE_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.MEMORY_ALLOCATED;
import static dev.gpumon.observability.query.GpuReading.MEMORY_FREE;
import static dev.gpumon.observability.query.GpuReading.MEMORY_RESERVED;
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
import static dev.gpumon.observability.query.GpuReading.THERMAL_VIOLATION;
import static dev.gpumon.observability.query.GpuReading.THROTTLE_MASK;
import static dev.gpumon.observability.query.GpuReading.UTILIZATION;
import static dev.gpumon.observability.query.GpuReading.VGPU_LICENSE;
import static java.util.stream.Collectors.joining;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.Column;
import dev.gpumon.observability.query.GpuReading;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.Query;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Defines the dashboard that shows every figure of the GPUs of the chosen nodes. */
final class NodesDashboard {
  private static final Scope SCOPE = Variable.GPU_SCOPE;
  private static final GpuSignals SIGNALS = new GpuSignals(SCOPE);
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
            new Section("Utilization", GpuPanels.charts(NodesDashboard::lines, GpuPanels.ENGINES)),
            memory(),
            gpuProcesses(),
            new Section(
                "Profiling",
                GpuPanels.charts(NodesDashboard::lines, GpuPanels.PROFILING, PCIE_REPLAYS)),
            new Section(
                "Temperature & Energy",
                GpuPanels.charts(
                    NodesDashboard::lines, GpuPanels.HEAT, POWER_LIMIT, SLOWDOWN_TEMPERATURE, FAN)),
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
        chart(BAR1_USED),
        Panel.lines(
            MEMORY_USED.title(),
            MEMORY_USED.description(),
            MEMORY_USED.byCard(SCOPE).named("{{node}} GPU {{gpu}}")),
        chart(BAR1_TOTAL),
        breakdown(
            "GPU Memory Breakdown",
            "Free, used and reserved memory make up the total.",
            MEMORY_FREE,
            MEMORY_USED,
            MEMORY_RESERVED,
            MEMORY_TOTAL));
  }

  private static Section gpuProcesses() {
    return new Section(
        "GPU Processes",
        processes(
            "GPU Process Details",
            "Each process on each GPU, up to 256 for a node. C is compute, G graphics and M"
                + " an MPS client.",
            "",
            List.of()),
        processes(
            "Illegal GPU Process Details",
            "Processes on a GPU that they have no grant for. gpumon ps gives the fix.",
            "verdict=\"illegal\"",
            List.of(new Column("reason", "Reason"), new Column("owner", "Owner"))));
  }

  private static Section badMemory() {
    return new Section(
        "Retired Pages",
        chart(RETIRED_SINGLE),
        chart(RETIRED_DOUBLE),
        breakdown(
            "Remapped Rows",
            "Memory rows replaced by spares, by the kind of error.",
            REMAPPED_CORRECTABLE,
            REMAPPED_UNCORRECTABLE),
        chart(REMAP_FAILURE));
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
    var shared = new GpuPanels(SIGNALS);
    return new Section(
        "Overview",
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
        shared.allocatedGpus().withWidth(6),
        shared.average(UTILIZATION.title(), UTILIZATION).withWidth(6),
        shared.allocatedMemory().withWidth(6),
        shared.usedMemory().withWidth(6),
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
            .withStates(new Panel.State("No licence", "text"), new Panel.State("Licensed", "green"))
            .ifUnsupported()
            .withWidth(6),
        shared.lastXid());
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
        List.of(Column.NODE, Column.UUID, Column.GPU, Column.MODEL),
        new Signal("", Signal.COUNT, SCOPE.now(Metric.GPU_INFO).group(Scope.CARD + ",model")),
        Signal.share("Used share", MEMORY_USED.byCard(SCOPE), total),
        MEMORY_USED.byCard(SCOPE),
        Signal.share("Allocated share", MEMORY_ALLOCATED.byCard(SCOPE), total),
        total);
  }

  private static Panel processes(
      String title, String description, String matchers, List<Column> more) {
    List<Column> columns =
        Stream.concat(
                Stream.of(
                    Column.NODE,
                    Column.NAMESPACE,
                    Column.POD,
                    new Column("container_name", "Container"),
                    Column.MODE,
                    new Column("pid", "PID"),
                    new Column("name", "Name"),
                    new Column("type", "Type"),
                    Column.GPU),
                more.stream())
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
            new Signal("SM", Signal.RATIO, figure.apply(Metric.PROCESS_SM)),
            new Signal("Copy", Signal.RATIO, figure.apply(Metric.PROCESS_COPY)),
            new Signal("Decode", Signal.RATIO, figure.apply(Metric.PROCESS_DECODER)),
            new Signal("Encode", Signal.RATIO, figure.apply(Metric.PROCESS_ENCODER)))
        .ifEmpty("None on the nodes that are seen");
  }
}
