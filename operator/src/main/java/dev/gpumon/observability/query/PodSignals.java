package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Scope.DEVICE;
import static dev.gpumon.observability.query.Scope.POD;
import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

import dev.gpumon.base.metrics.Metric;

/** A pod's GPU figures. They come from its own processes, so pods that share a card differ. */
public record PodSignals(Scope scope) {
  private static final String LEGEND = "{{pod_namespace}}/{{pod_name}}";
  private static final String CONTAINER = POD + ",container_name," + DEVICE;
  private static final String ON_CARD = POD + ",UUID";

  public Signal memoryUsed() {
    return new Signal("Used memory", BYTES, total(Metric.CONTAINER_MEMORY_USED, POD));
  }

  public Signal memoryAllocated() {
    return new Signal("Allocated memory", BYTES, total(Metric.CONTAINER_MEMORY_ALLOCATED, POD));
  }

  public Signal computeAllocated() {
    return new Signal("Allocated compute", RATIO, total(Metric.CONTAINER_COMPUTE_ALLOCATED, POD));
  }

  /** Summed over its containers, then averaged over its GPUs. */
  public Signal utilization(String name, Metric metric) {
    return new Signal(name, RATIO, total(metric, ON_CARD).by("avg", POD));
  }

  /**
   * The value 1 for each set of these labels, its workload kind and its mode; None if it has no
   * grant.
   */
  public Signal rows(String by) {
    String labels = by + ",workload_kind";
    Query granted = scope.now(Metric.CONTAINER_ALLOCATED).group(labels + ",mode").largest(by);
    Query using = scope.now(Metric.CONTAINER_MEMORY_USED).group(labels);
    return new Signal("", COUNT, granted.on(by).or(using.labelled("mode", "None")));
  }

  /** A row for each GPU of each pod, with the GPU's model and driver. */
  public Signal gpuRows() {
    return rows(ON_CARD).with(rows -> scope.anyNode().located(rows, "model,driver_version"));
  }

  /** For {@link #gpuRows}: how much of the GPU's memory the pod was granted. */
  public Signal allocatedShare() {
    Query whole = GpuReading.MEMORY_TOTAL.byDevice(scope).query();
    return new Signal(
        "Allocated share",
        RATIO,
        total(Metric.CONTAINER_MEMORY_ALLOCATED, ON_CARD).on("UUID").many("/", whole, ""));
  }

  /** For {@link #gpuRows}: a figure of the whole GPU. */
  public Signal ofWholeGpu(Signal byCard) {
    return byCard.with(users(ON_CARD).on("UUID")::times);
  }

  /**
   * A line for each GPU or MIG instance that a pod has. It is the device's figure, whoever else
   * uses it.
   */
  public Signal ofDevice(GpuReading reading) {
    return lines(reading.byDevice(scope), reading.perInstance());
  }

  /** Against the instance's own memory under MIG. */
  public Signal deviceMemoryShare() {
    Query used = GpuReading.MEMORY_USED.ofInstances(scope);
    Query ofCards =
        scope.now(Metric.GPU_MEMORY_USED).op("/", scope.anyNode().now(Metric.GPU_MEMORY_TOTAL));
    Query ofInstances = used.op("/", used.op("+", GpuReading.MEMORY_FREE.ofInstances(scope)));
    return lines(new Signal("", RATIO, ofInstances.or(ofCards.max("UUID"))), true);
  }

  /** The value 1 for each pod that has or uses a GPU, labelled as cAdvisor labels it. */
  Query asCadvisorNamesThem() {
    return users("pod_namespace,pod_name")
        .relabel("namespace", "$1", "pod_namespace", "(.+)")
        .relabel("pod", "$1", "pod_name", "(.+)");
  }

  public static Signal asLines(Signal byPod) {
    return byPod.named(LEGEND);
  }

  private Signal lines(Signal byDevice, boolean perInstance) {
    String device = perInstance ? DEVICE : "UUID";
    return byDevice
        .with(users("pod_namespace,pod_name,gpu," + device).on(device)::times)
        .named(LEGEND + " GPU {{gpu}}" + (perInstance ? Signal.MIG : ""));
  }

  /** Those that have a grant, and those that use a GPU without one. */
  private Query users(String by) {
    return new Selector("", scope.select(Metric.CONTAINER_ALLOCATED).matchers())
        .like("__name__", Metric.CONTAINER_ALLOCATED.id() + "|" + Metric.CONTAINER_MEMORY_USED.id())
        .now()
        .group(by);
  }

  private Query total(Metric metric, String by) {
    return scope.now(metric).max(CONTAINER).sum(by);
  }
}
