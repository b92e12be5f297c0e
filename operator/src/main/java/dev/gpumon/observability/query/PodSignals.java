package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Scope.DEVICE;
import static dev.gpumon.observability.query.Scope.POD;
import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

import dev.gpumon.base.metrics.Metric;

/**
 * Queries for the GPU figures of pods, for the pods dashboard and users' alerts. They are measured
 * from each pod's own processes, so two pods that share a card have different figures.
 */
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

  public Signal gpus() {
    return new Signal("GPUs", Signal.AMOUNT, total(Metric.CONTAINER_ALLOCATED, POD));
  }

  /** Keeps the cards that the pods have or use. */
  public Query onTheirCards(Query byUuid) {
    return byUuid.and(users("UUID"));
  }

  /** Gives the sum over the pod's containers, averaged over its GPUs. */
  public Signal utilization(String name, Metric metric) {
    return new Signal(name, RATIO, total(metric, ON_CARD).by("avg", POD));
  }

  /**
   * Gives the rows of a table: the value 1 for each combination of these labels, with the
   * workload's kind and the allocation mode. The mode is None for a pod that has no grant.
   */
  public Signal rows(String by) {
    String labels = by + ",workload_kind,workload_name";
    Query granted = scope.now(Metric.CONTAINER_ALLOCATED).group(labels + ",mode").topOne(by);
    Query using = scope.now(Metric.CONTAINER_MEMORY_USED).group(labels);
    return new Signal("", COUNT, granted.on(by).or(using.labelled("mode", "None")));
  }

  /** Gives a row for each GPU of each pod, with the GPU's model and driver. */
  public Signal gpuRows() {
    return rows(ON_CARD)
        .with(rows -> scope.onAllNodes().withGpuLabels(rows, "model,driver_version"));
  }

  /** A column for {@link #gpuRows}: the share of the GPU's memory that the pod was granted. */
  public Signal allocatedShare() {
    Query whole = GpuReading.MEMORY_TOTAL.byDevice(scope).query();
    return new Signal(
        "Allocated share",
        RATIO,
        total(Metric.CONTAINER_MEMORY_ALLOCATED, ON_CARD).on("UUID").groupLeft("/", whole, ""));
  }

  /** A column for {@link #gpuRows}: a figure of the whole GPU. */
  public Signal ofWholeGpu(Signal byCard) {
    return byCard.with(users(ON_CARD).on("UUID")::times);
  }

  /**
   * Gives a line for each GPU or MIG instance that a pod has. The figure is that of the whole
   * device, and includes any other pod that uses it.
   */
  public Signal ofDevice(GpuReading reading) {
    return lines(reading.byDevice(scope), reading.perInstance());
  }

  /** Under MIG, the share is of the instance's own memory. */
  public Signal deviceMemoryShare() {
    Query used = GpuReading.MEMORY_USED.ofInstances(scope);
    Query ofCards =
        scope.now(Metric.GPU_MEMORY_USED).op("/", scope.onAllNodes().now(Metric.GPU_MEMORY_TOTAL));
    Query ofInstances = used.op("/", used.op("+", GpuReading.MEMORY_FREE.ofInstances(scope)));
    return lines(new Signal("", RATIO, ofInstances.or(ofCards.max("UUID"))), true);
  }

  /** Gives the value 1 for each pod that has or uses a GPU, with the labels that cAdvisor uses. */
  Query withCadvisorLabels() {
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

  /** Gives the pods that have a grant, and those that use a GPU without one. */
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
