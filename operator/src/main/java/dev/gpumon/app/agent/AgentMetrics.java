package dev.gpumon.app.agent;

import static dev.gpumon.base.metrics.Series.with;
import static java.util.Objects.requireNonNullElse;

import dev.gpumon.api.nodereport.ExporterScrape;
import dev.gpumon.api.nodereport.VisibleDevicesExposure;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.health.agent.Health;
import dev.gpumon.health.agent.HealthMetrics;
import dev.gpumon.holders.agent.HolderMetrics;
import dev.gpumon.ledger.agent.Meter;
import dev.gpumon.node.Allocation;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.node.NodeView;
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
import io.prometheus.client.Collector;
import io.prometheus.client.Collector.MetricFamilySamples;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The last poll as Prometheus series. */
public final class AgentMetrics extends Collector {
  /** Series with a pid come and go, so a node gets only this many processes. */
  public static final int MAX_PROCESSES = 256;

  private static final double ANY = Double.POSITIVE_INFINITY;

  private record Shown(NodeView view, Health.State health, String nodePool, long polls) {}

  public final LivePages pages = new LivePages();
  public final Meter meter;

  private final String node;
  private volatile @Nullable Shown shown;
  private volatile @Nullable ExporterScrape exporter;
  private volatile @Nullable VisibleDevicesExposure openness;

  public AgentMetrics(String node) {
    this(node, System::nanoTime);
  }

  public AgentMetrics(String node, LongSupplier nanoTime) {
    this.node = node;
    this.meter = new Meter(node, nanoTime);
  }

  public void show(NodeView view, Health.State health, String nodePool) {
    Shown last = shown;
    shown = new Shown(view, health, nodePool, last == null ? 1 : last.polls() + 1);
  }

  public void showOpenness(VisibleDevicesExposure found) {
    openness = found;
  }

  public void showExporter(@Nullable ExporterScrape scrape) {
    exporter = scrape;
  }

  @Override
  public List<MetricFamilySamples> collect() {
    Shown last = shown;
    var out = new Series();
    if (last != null) {
      NodeView view = last.view();
      out.set(Metric.POLLS, List.of(node), (double) last.polls());
      out.set(
          Metric.LAST_POLL, List.of(node, last.nodePool()), view.time().toEpochMilli() / 1000.0);
      ofNode(view, out);
      Optional.ofNullable(exporter)
          .ifPresent(
              scrape -> out.set(Metric.EXPORTER_STATE, List.of(node, scrape.result().id()), 1));
      Optional.ofNullable(openness)
          .ifPresent(
              open ->
                  out.set(
                      Metric.OPENNESS,
                      List.of(node, open.grantsTo().name(), requireNonNullElse(open.file(), "")),
                      1));
      view.gpus().forEach(gpu -> ofGpu(view, gpu, last.nodePool(), out));
      ofProcesses(view, out);
      HolderMetrics.write(node, pages.usages(), view.processes(), out);
      meter.write(out);
      HealthMetrics.write(node, last.health(), view.gpus(), out);
    }
    return out.families(last == null ? "" : last.nodePool());
  }

  private void ofNode(NodeView view, Series out) {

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
                      Metric.ILLEGAL_PROCESSES, List.of(node, judgement.reason().id()), 1, ANY));
    }
  }

  private void ofGpu(NodeView view, GpuState state, String nodePool, Series out) {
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
        out,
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
    Mode mode = view.mode(gpu);
    if (mode != null) {
      out.set(Metric.GPU_MODE, with(labels, mode.id()), 1);
      out.set(Metric.GPU_ALLOCATED, labels, 0);
      out.set(Metric.GPU_MEMORY_ALLOCATED, labels, 0);
      view.allocationsOn(gpu).forEach(allocation -> ofAllocation(allocation, state, labels, out));
    }
  }

  private void ofAllocation(
      Allocation allocation, GpuState state, List<String> gpuLabels, Series out) {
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
    out.add(Metric.CONTAINER_MEMORY_ALLOCATED, labels, (double) share.memoryBytes(), ANY);
    if (share.compute() != null) {
      out.add(Metric.GPU_COMPUTE_ALLOCATED, gpuLabels, share.compute(), 1);
      out.add(Metric.CONTAINER_COMPUTE_ALLOCATED, labels, share.compute(), 1);
    }
    // A container that holds a GPU and runs nothing on it shows zero, not a gap.
    if (state.listed()) {
      addContainerUse(
          out, labels, 0, state.perProcessUtilization() ? Utilization.IDLE : Utilization.UNKNOWN);
    }
  }

  private void ofProcesses(NodeView view, Series out) {
    for (JudgedProcess sighting : view.processes()) {
      if (sighting.owner() instanceof Owner.InPod in) {
        GpuProcess process = sighting.process();
        addContainerUse(
            out,
            containerLabels(sighting.gpu(), process.device(), in.pod(), containerName(sighting)),
            memory(process),
            process.utilization());
      }
    }
    view.processes().stream()
        .sorted(
            Comparator.comparing((JudgedProcess sighting) -> !sighting.judgement().illegal())
                .thenComparingLong(
                    sighting -> -requireNonNullElse(sighting.process().usedMemoryBytes(), 0L)))
        .limit(MAX_PROCESSES)
        .forEach(sighting -> ofProcess(sighting, out));
    out.set(
        Metric.PROCESSES_OMITTED,
        List.of(node),
        Math.max(0, view.processes().size() - MAX_PROCESSES));
  }

  private void ofProcess(JudgedProcess sighting, Series out) {
    GpuProcess process = sighting.process();
    PodFacts.Container container = sighting.container();
    List<String> labels =
        with(
            podLabels(sighting.gpu(), process.device(), sighting.pod(), containerName(sighting)),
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
            requireNonNullElse(sighting.name(), ""),
            process.type(),
            sighting.owner().describe(),
            requireNonNullElse(sighting.slurmJob(), ""),
            mode.id(),
            sighting.judgement().verdict().id(),
            sighting.judgement().reason().id()),
        1);
    out.add(Metric.PROCESS_MEMORY_USED, labels, memory(process), ANY);
    addUtilization(
        out,
        labels,
        process.utilization(),
        Metric.PROCESS_SM,
        Metric.PROCESS_COPY,
        Metric.PROCESS_ENCODER,
        Metric.PROCESS_DECODER);
  }

  private static void addContainerUse(
      Series out, List<String> labels, double memory, Utilization utilization) {
    out.add(Metric.CONTAINER_MEMORY_USED, labels, memory, ANY);
    addUtilization(
        out,
        labels,
        utilization,
        Metric.CONTAINER_SM,
        Metric.CONTAINER_COPY,
        Metric.CONTAINER_ENCODER,
        Metric.CONTAINER_DECODER);
  }

  private static void addUtilization(
      Series out,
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
    return with(podLabels(gpu, device, pod, container), pod.workloadKind(), pod.workloadName());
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

  private static String containerName(JudgedProcess sighting) {
    PodFacts.Container container = sighting.container();
    return container == null ? "" : container.name();
  }

  private static double memory(GpuProcess process) {
    return process.usedMemoryBytes() == null ? Double.NaN : (double) process.usedMemoryBytes();
  }
}
