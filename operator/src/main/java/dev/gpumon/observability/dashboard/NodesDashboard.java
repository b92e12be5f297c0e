package dev.gpumon.observability.dashboard;

import static dev.gpumon.observability.query.Reading.BAR1_TOTAL;
import static dev.gpumon.observability.query.Reading.BAR1_USED;
import static dev.gpumon.observability.query.Reading.BOARD_VIOLATION;
import static dev.gpumon.observability.query.Reading.FAN;
import static dev.gpumon.observability.query.Reading.LOW_USE_VIOLATION;
import static dev.gpumon.observability.query.Reading.MEMORY_ALLOCATED;
import static dev.gpumon.observability.query.Reading.MEMORY_FREE;
import static dev.gpumon.observability.query.Reading.MEMORY_RESERVED;
import static dev.gpumon.observability.query.Reading.MEMORY_TOTAL;
import static dev.gpumon.observability.query.Reading.MEMORY_USED;
import static dev.gpumon.observability.query.Reading.PCIE_REPLAYS;
import static dev.gpumon.observability.query.Reading.PERFORMANCE_STATE;
import static dev.gpumon.observability.query.Reading.POWER_LIMIT;
import static dev.gpumon.observability.query.Reading.POWER_VIOLATION;
import static dev.gpumon.observability.query.Reading.RELIABILITY_VIOLATION;
import static dev.gpumon.observability.query.Reading.REMAPPED_CORRECTABLE;
import static dev.gpumon.observability.query.Reading.REMAPPED_UNCORRECTABLE;
import static dev.gpumon.observability.query.Reading.REMAP_FAILURE;
import static dev.gpumon.observability.query.Reading.RETIRED_DOUBLE;
import static dev.gpumon.observability.query.Reading.RETIRED_SINGLE;
import static dev.gpumon.observability.query.Reading.SLOWDOWN_TEMPERATURE;
import static dev.gpumon.observability.query.Reading.SYNC_BOOST_VIOLATION;
import static dev.gpumon.observability.query.Reading.THERMAL_VIOLATION;
import static dev.gpumon.observability.query.Reading.THROTTLE_MASK;
import static dev.gpumon.observability.query.Reading.UTILIZATION;
import static dev.gpumon.observability.query.Reading.VGPU_LICENSE;
import static java.util.stream.Collectors.joining;

import dev.gpumon.observability.Metric;
import dev.gpumon.observability.dashboard.Dashboard.Section;
import dev.gpumon.observability.dashboard.Panel.Column;
import dev.gpumon.observability.query.GpuSignals;
import dev.gpumon.observability.query.Reading;
import dev.gpumon.observability.query.Scope;
import dev.gpumon.observability.query.Signal;
import java.util.List;
import java.util.stream.Stream;

/** Everything about the GPUs of some nodes. */
final class NodesDashboard {
  private static final Scope SCOPE = Variable.NODES;
  private static final GpuSignals SIGNALS = new GpuSignals(SCOPE);
  private static final String PROCESS = "node,UUID,GPU_I_ID,pid";

  private NodesDashboard() {}

  static Dashboard build() {
    return new Dashboard(
        "gpumon-nodes",
        "GPUs - Nodes",
        "1h",
        List.of(
            Variable.CLUSTER,
            Variable.POOL,
            Variable.NODE,
            Variable.GPU,
            Variable.uuids(SCOPE.raw(Metric.GPU_INFO, ""), "$__range")),
        Dashboard.marks(SCOPE),
        List.of(
            overview(),
            new Section("Utilization", GpuPanels.charts(SIGNALS::lines, GpuPanels.ENGINES)),
            new Section(
                "Memory & BAR1",
                memoryDetails(),
                chart(BAR1_USED),
                chart(MEMORY_USED),
                chart(BAR1_TOTAL),
                breakdown(
                    "GPU Memory Breakdown",
                    "Free, used and reserved memory make up the total.",
                    MEMORY_FREE,
                    MEMORY_USED,
                    MEMORY_RESERVED,
                    MEMORY_TOTAL)),
            new Section(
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
                    List.of(new Column("reason", "Reason"), new Column("owner", "Owner")))),
            new Section(
                "Profiling", GpuPanels.charts(SIGNALS::lines, GpuPanels.PROFILING, PCIE_REPLAYS)),
            new Section(
                "Temperature & Energy",
                GpuPanels.charts(
                    SIGNALS::lines, GpuPanels.HEAT, POWER_LIMIT, SLOWDOWN_TEMPERATURE, FAN)),
            new Section(
                "Clock",
                GpuPanels.charts(
                    SIGNALS::lines, GpuPanels.CLOCKS, THROTTLE_MASK, PERFORMANCE_STATE)),
            new Section(
                "Retired Pages",
                chart(RETIRED_SINGLE),
                chart(RETIRED_DOUBLE),
                breakdown(
                    "Remapped Rows",
                    "Memory rows replaced by spares, by the kind of error.",
                    REMAPPED_CORRECTABLE,
                    REMAPPED_UNCORRECTABLE),
                chart(REMAP_FAILURE)),
            new Section(
                "Violation",
                GpuPanels.charts(
                    SIGNALS::lines,
                    List.of(
                        POWER_VIOLATION,
                        THERMAL_VIOLATION,
                        SYNC_BOOST_VIOLATION,
                        BOARD_VIOLATION,
                        RELIABILITY_VIOLATION,
                        LOW_USE_VIOLATION)))));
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
            .orSays("Allocations are not known")
            .wide(6),
        Panel.stat(
                "NVIDIA Driver Version", "How many GPUs run each version.", SIGNALS.gpusByDriver())
            .orSays("No NVIDIA GPU is seen")
            .wide(6),
        shared.allocatedGpus().wide(6),
        shared.average(UTILIZATION.title(), UTILIZATION).wide(6),
        shared.allocatedMemory().wide(6),
        shared.usedMemory().wide(6),
        Panel.stat(
                "Allocated Computing Power",
                "The share of these GPUs' compute that containers asked a GPU-sharing scheduler"
                    + " for.",
                SIGNALS.allocatedCompute())
            .orSays("None requested")
            .wide(6),
        Panel.stat(
                VGPU_LICENSE.title(),
                "The lowest status of these GPUs. One that is not a vGPU has no licence.",
                VGPU_LICENSE.byGpu(SCOPE.with(Scope.Care.ROUGH)).within("min(%s)"))
            .showing(new Panel.State("No licence", "text"), new Panel.State("Licensed", "green"))
            .orSays(Panel.UNSUPPORTED)
            .wide(6),
        shared.lastXid());
  }

  private static Panel chart(Reading reading) {
    return GpuPanels.chart(SIGNALS::lines, reading);
  }

  private static Panel breakdown(String title, String description, Reading... parts) {
    return Panel.lines(
            title,
            description,
            Stream.of(parts)
                .map(part -> part.byGpu(SCOPE).named("{{node}} GPU {{gpu}}: " + part.title()))
                .toArray(Signal[]::new))
        .orSays(Panel.UNSUPPORTED);
  }

  private static Panel memoryDetails() {
    Signal total = MEMORY_TOTAL.byGpu(SCOPE);
    return Panel.table(
        "GPU Memory Details",
        "One row for each GPU.",
        List.of(Column.NODE, Column.UUID, Column.GPU, Column.MODEL),
        new Signal("", Signal.COUNT, SCOPE.gpus("node,gpu,model")),
        Signal.share("Used share", MEMORY_USED.byGpu(SCOPE), total),
        MEMORY_USED.byGpu(SCOPE),
        Signal.share("Allocated share", MEMORY_ALLOCATED.byGpu(SCOPE), total),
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
    String rows =
        SCOPE.present(
            Metric.PROCESS_INFO,
            "UUID,GPU_I_ID," + columns.stream().map(Column::label).collect(joining(",")),
            matchers);
    return Panel.table(
            title,
            description,
            columns,
            new Signal("", Signal.COUNT, rows),
            figure("Used memory", Signal.BYTES, Metric.PROCESS_MEMORY_USED, rows),
            figure("SM", Signal.RATIO, Metric.PROCESS_SM, rows),
            figure("Copy", Signal.RATIO, Metric.PROCESS_COPY, rows),
            figure("Decode", Signal.RATIO, Metric.PROCESS_DECODER, rows),
            figure("Encode", Signal.RATIO, Metric.PROCESS_ENCODER, rows))
        .orSays("None on the nodes that are seen");
  }

  private static Signal figure(String name, String unit, Metric metric, String rows) {
    return new Signal(
        name, unit, SCOPE.agent(metric, PROCESS) + " and on(" + PROCESS + ") " + rows);
  }
}
