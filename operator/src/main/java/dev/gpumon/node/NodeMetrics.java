package dev.gpumon.node;

import static dev.gpumon.base.metrics.Series.with;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Figure;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.verdict.Device;
import dev.gpumon.verdict.Grant;
import dev.gpumon.verdict.Judgement;
import dev.gpumon.verdict.Mode;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Reason;
import dev.gpumon.verdict.Workload;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes the agent's series about its sources, GPUs, containers and processes, from one {@link
 * NodeView}.
 */
public final class NodeMetrics {
  /** Series with a PID come and go, so a node gets them for only this many processes. */
  private static final int MAX_PROCESSES = 256;

  private static final double NO_CAP = Double.POSITIVE_INFINITY;

  private final String node;
  private final String nodePool;
  private final NodeView view;
  private final Series out;

  private NodeMetrics(String node, String nodePool, NodeView view, Series out) {
    this.node = node;
    this.nodePool = nodePool;
    this.view = view;
    this.out = out;
  }

  public static void write(String node, String nodePool, NodeView view, Series out) {
    var metrics = new NodeMetrics(node, nodePool, view, out);
    metrics.writeNode();
    view.gpus().forEach(metrics::writeGpu);
    metrics.writeProcesses();
  }

  private void writeNode() {

    view.sources()
        .forEach(
            source -> out.set(Metric.SOURCE_UP, List.of(node, source.name()), source.up() ? 1 : 0));
    if (!view.blind()) {
      Arrays.stream(Reason.values())
          .filter(Reason::canAccuse)
          .forEach(reason -> out.set(Metric.ILLEGAL_PROCESSES, List.of(node, reason.id()), 0));
      view.processes().stream()
          .map(JudgedProcess::judgement)
          .filter(Judgement::illegal)
          .forEach(
              judgement ->
                  out.add(
                      Metric.ILLEGAL_PROCESSES, List.of(node, judgement.reason().id()), 1, NO_CAP));
    }
  }

  private void writeGpu(GpuState state) {
    Gpu gpu = state.gpu();
    List<String> labels = List.of(node, gpu.uuid(), String.valueOf(gpu.index()));
    out.set(
        Metric.GPU_INFO,
        with(
            labels,
            gpu.vendor(),
            gpu.model(),
            gpu.driverVersion(),
            nodePool,
            String.valueOf(!gpu.instances().isEmpty())),
        1);
    addUtilization(
        labels,
        state.utilization(),
        Metric.GPU_UTILIZATION,
        Metric.GPU_COPY,
        Metric.GPU_ENCODER,
        Metric.GPU_DECODER);
    out.set(
        Metric.GPU_MEMORY_TOTAL,
        labels,
        gpu.memoryBytes() > 0 ? (double) gpu.memoryBytes() : Double.NaN);
    out.set(Metric.GPU_MEMORY_USED, labels, state.usedMemoryBytes());
    out.set(Metric.GPU_MEMORY_UNEXPLAINED, labels, state.unexplainedBytes());
    out.set(Metric.GPU_TEMPERATURE, labels, state.celsius());
    out.set(Metric.GPU_POWER, labels, state.watts());
    out.set(Metric.GPU_POWER_LIMIT, labels, state.vitals().powerLimitWatts());
    out.set(Metric.GPU_SLOWDOWN, labels, state.vitals().slowdownCelsius());
    out.set(Metric.GPU_ENERGY, labels, state.joules());
    writeBoard(gpu.board(), labels);
    writeFigures(state.telemetry().card(), labels, "");
    state
        .telemetry()
        .instances()
        .forEach((id, figures) -> writeFigures(figures, labels, String.valueOf(id)));
    Mode mode = view.mode(gpu);
    if (mode != null) {
      out.set(Metric.GPU_MODE, with(labels, mode.id()), 1);
      out.set(Metric.GPU_ALLOCATED, labels, 0);
      out.set(Metric.GPU_MEMORY_ALLOCATED, labels, 0);
      view.allocationsOn(gpu).forEach(allocation -> writeAllocation(allocation, state, labels));
    }
  }

  private void writeBoard(Board board, List<String> gpuLabels) {
    String[] names =
        Stream.of(board.serial(), board.partNumber(), board.vbios())
            .map(name -> Objects.toString(name, ""))
            .toArray(String[]::new);
    if (!String.join("", names).isEmpty()) {
      out.set(Metric.GPU_BOARD, with(gpuLabels, names), 1);
    }
  }

  private void writeFigures(Map<Figure, Double> figures, List<String> gpuLabels, String instance) {
    figures.forEach(
        (figure, value) ->
            out.set(
                figure.metric(),
                with(gpuLabels, figure.labels(instance).toArray(String[]::new)),
                value));
  }

  private void writeAllocation(Allocation allocation, GpuState state, List<String> gpuLabels) {
    Grant.Share share = allocation.share();
    List<String> labels =
        containerLabels(state.gpu(), share.device(), allocation.pod(), allocation.container());
    out.add(Metric.GPU_ALLOCATED, gpuLabels, share.fraction(), 1);
    out.add(
        Metric.GPU_MEMORY_ALLOCATED,
        gpuLabels,
        (double) share.memoryBytes(),
        (double) state.gpu().memoryBytes());
    out.add(Metric.CONTAINER_ALLOCATED, with(labels, share.mode().id()), share.fraction(), 1);
    out.add(Metric.CONTAINER_MEMORY_ALLOCATED, labels, (double) share.memoryBytes(), NO_CAP);
    if (share.compute() != null) {
      out.add(Metric.GPU_COMPUTE_ALLOCATED, gpuLabels, share.compute(), 1);
      out.add(Metric.CONTAINER_COMPUTE_ALLOCATED, labels, share.compute(), 1);
    }
    // A container that holds a GPU and runs nothing on it shows zero, not a gap.
    if (state.listed()) {
      addContainerUse(
          labels, 0, state.perProcessUtilization() ? Utilization.IDLE : Utilization.UNKNOWN);
    }
  }

  private void writeProcesses() {
    for (JudgedProcess judged : view.processes()) {
      if (judged.owner() instanceof Owner.InPod in) {
        GpuProcess process = judged.process();
        addContainerUse(
            containerLabels(judged.gpu(), process.device(), in.pod(), containerName(judged)),
            memory(process),
            process.utilization());
      }
    }
    view.processes().stream()
        .sorted(
            Comparator.comparing((JudgedProcess judged) -> !judged.judgement().illegal())
                .thenComparingLong(
                    judged -> -requireNonNullElse(judged.process().usedMemoryBytes(), 0L)))
        .limit(MAX_PROCESSES)
        .forEach(judged -> writeProcess(judged));
    out.set(
        Metric.PROCESSES_OMITTED,
        List.of(node),
        Math.max(0, view.processes().size() - MAX_PROCESSES));
  }

  private void writeProcess(JudgedProcess judged) {
    GpuProcess process = judged.process();
    PodFacts.Container container = judged.container();
    List<String> labels =
        with(
            podLabels(judged.gpu(), process.device(), judged.pod(), containerName(judged)),
            String.valueOf(process.pid()));
    Mode mode =
        Mode.of(
            Stream.ofNullable(container)
                .flatMap(each -> each.grant().shares().stream())
                .filter(share -> share.device().overlaps(process.device()))
                .map(Grant.Share::mode));
    out.set(
        Metric.PROCESS_INFO,
        with(
            labels,
            requireNonNullElse(judged.name(), ""),
            process.type(),
            judged.owner().describe(),
            requireNonNullElse(judged.slurmJob(), ""),
            mode.id(),
            judged.judgement().verdict().id(),
            judged.judgement().reason().id()),
        1);
    out.add(Metric.PROCESS_MEMORY_USED, labels, memory(process), NO_CAP);
    addUtilization(
        labels,
        process.utilization(),
        Metric.PROCESS_SM,
        Metric.PROCESS_COPY,
        Metric.PROCESS_ENCODER,
        Metric.PROCESS_DECODER);
  }

  private void addContainerUse(List<String> labels, double memory, Utilization utilization) {
    out.add(Metric.CONTAINER_MEMORY_USED, labels, memory, NO_CAP);
    addUtilization(
        labels,
        utilization,
        Metric.CONTAINER_SM,
        Metric.CONTAINER_COPY,
        Metric.CONTAINER_ENCODER,
        Metric.CONTAINER_DECODER);
  }

  private void addUtilization(
      List<String> labels,
      Utilization value,
      Metric sm,
      Metric copy,
      Metric encoder,
      Metric decoder) {
    out.add(sm, labels, value.sm(), 1);
    out.add(copy, labels, value.memoryCopy(), 1);
    out.add(encoder, labels, value.encoder(), 1);
    out.add(decoder, labels, value.decoder(), 1);
  }

  private List<String> containerLabels(Gpu gpu, Device device, PodFacts pod, String container) {
    Workload workload = Workload.of(pod);
    return with(podLabels(gpu, device, pod, container), workload.kind(), workload.name());
  }

  private List<String> podLabels(Gpu gpu, Device device, @Nullable PodFacts pod, String container) {
    return List.of(
        node,
        device.uuid(),
        String.valueOf(gpu.index()),
        Objects.toString(device.gpuInstance(), ""),
        pod == null ? "" : pod.namespace(),
        pod == null ? "" : pod.name(),
        container);
  }

  private static String containerName(JudgedProcess judged) {
    PodFacts.Container container = judged.container();
    return container == null ? "" : container.name();
  }

  private static double memory(GpuProcess process) {
    return process.usedMemoryBytes() == null ? Double.NaN : (double) process.usedMemoryBytes();
  }
}
