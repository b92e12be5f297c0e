package dev.gpumon.observability.query;

import static dev.gpumon.observability.query.Scope.DEVICE;
import static dev.gpumon.observability.query.Scope.POD;
import static dev.gpumon.observability.query.Signal.BYTES;
import static dev.gpumon.observability.query.Signal.COUNT;
import static dev.gpumon.observability.query.Signal.RATIO;

import dev.gpumon.observability.Metric;

/** A pod's GPU figures. They come from its own processes, so pods that share a card differ. */
public record PodSignals(Scope scope) {
  private static final String LEGEND = "{{pod_namespace}}/{{pod_name}}";
  private static final String CONTAINER = POD + ",container_name," + DEVICE;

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
    return new Signal(name, RATIO, "avg by(" + POD + ")(" + total(metric, POD + ",UUID") + ")");
  }

  /**
   * The value 1 for each set of these labels, its workload kind and its mode; None if it has no
   * grant.
   */
  public Signal rows(String by) {
    String labels = by + ",workload_kind";
    String granted =
        "topk by("
            + by
            + ")(1, "
            + scope.present(Metric.CONTAINER_ALLOCATED, labels + ",mode", "")
            + ")";
    return new Signal(
        "",
        COUNT,
        onSelectedGpus(
            by,
            granted
                + " or on("
                + by
                + ") label_replace("
                + scope.present(Metric.CONTAINER_MEMORY_USED, labels, "")
                + ", \"mode\", \"None\", \"\", \"\")"));
  }

  /** A row for each GPU of each pod, with the GPU's model and driver. */
  public Signal gpuRows() {
    return rows(POD + ",UUID")
        .within(
            "(%s) * on(UUID) group_left(model,driver_version) "
                + scope.gpus("model,driver_version"));
  }

  /** For {@link #gpuRows}: how much of the GPU's memory the pod was granted. */
  public Signal allocatedShare() {
    return new Signal(
        "Allocated share",
        RATIO,
        total(Metric.CONTAINER_MEMORY_ALLOCATED, POD + ",UUID")
            + " / on(UUID) group_left() "
            + Reading.MEMORY_TOTAL.byUuid(scope).query()
            + " and on(UUID) "
            + scope.gpus("node"));
  }

  /** For {@link #gpuRows}: a figure of the whole GPU. */
  public Signal ofWholeGpu(Signal byUuid) {
    return byUuid.within(
        onSelectedGpus("UUID", users(POD + ",UUID")) + " * on(UUID) group_left() (%s)");
  }

  /**
   * A line for each GPU or MIG instance that a pod has. It is the device's figure, whoever else
   * uses it.
   */
  public Signal ofDevice(Reading reading) {
    Signal whole = reading.byUuid(scope);
    String users = users(POD + "," + DEVICE);
    String own =
        reading
            .byInstance(scope)
            .map(parts -> users + " * on(" + DEVICE + ") group_left() (" + parts + ") or ")
            .orElse("");
    return onDevices(whole.within(own + users + " * on(UUID) group_left() %s"));
  }

  /** Against the instance's own memory under MIG. */
  public Signal deviceMemoryShare() {
    String used = "(" + Reading.MEMORY_USED.byInstance(scope).orElseThrow() + ")";
    String users = users(POD + "," + DEVICE);
    return onDevices(
        new Signal(
            "",
            RATIO,
            users
                + " * on("
                + DEVICE
                + ") group_left() ("
                + used
                + " / ("
                + used
                + " + "
                + Reading.MEMORY_FREE.byInstance(scope).orElseThrow()
                + ")) or "
                + users
                + " * on(UUID) group_left() ("
                + Signal.share(
                        "", Reading.MEMORY_USED.byUuid(scope), Reading.MEMORY_TOTAL.byUuid(scope))
                    .query()
                + ")"));
  }

  /** The value 1 for each pod that has or uses a GPU, labelled as cAdvisor labels it. */
  String asCadvisorNamesThem() {
    return "label_replace(label_replace("
        + users("pod_namespace,pod_name")
        + ", \"namespace\", \"$1\", \"pod_namespace\", \"(.+)\"), \"pod\", \"$1\", \"pod_name\","
        + " \"(.+)\")";
  }

  /** How much of these GPUs each pod holds. */
  public Signal heldOf(String name, String gpus) {
    return new Signal(
        name,
        COUNT,
        "sum by("
            + POD
            + ")("
            + onSelectedGpus(
                "UUID",
                scope.agent(Metric.CONTAINER_ALLOCATED, CONTAINER) + " and on(UUID) (" + gpus + ")")
            + ")");
  }

  public Signal allocatedHours() {
    return hours("Allocated", "clamp_min(%s, 1)", "");
  }

  public Signal usedHours() {
    return hours(
        "Used",
        "(%s > 0)",
        " * on(UUID) group_left() "
            + Reading.UTILIZATION.byUuid(scope.with(Scope.Care.ROUGH)).query());
  }

  /**
   * {@code divisor} is made of the sum of a GPU's shares, and keeps the GPU from counting twice.
   */
  private Signal hours(String name, String divisor, String factor) {
    Scope rough = scope.with(Scope.Care.ROUGH);
    String shares = rough.agent(Metric.CONTAINER_ALLOCATED, CONTAINER);
    return new Signal(
        name,
        COUNT,
        "sum_over_time((sum by(pod_namespace)("
            + shares
            + " / on(UUID) group_left() "
            + divisor.replace("%s", "sum by(UUID)(" + shares + ")")
            + factor
            + " and on(UUID) "
            + rough.raw(Metric.GPU_INFO, "")
            + "))[$__range:${step}s]) * $step / 3600");
  }

  public static Signal asLines(Signal byPod) {
    return byPod.named(LEGEND);
  }

  private Signal onDevices(Signal signal) {
    return signal
        .within(
            "label_replace("
                + scope.located("%s")
                + ", \"mig\", \" MIG $1\", \"GPU_I_ID\", \"(.+)\")")
        .named(LEGEND + " GPU {{gpu}}{{mig}}");
  }

  private String onSelectedGpus(String by, String query) {
    return by.contains("UUID")
        ? "((" + query + ") and on(UUID) " + scope.gpus("node") + ")"
        : query;
  }

  private String users(String by) {
    return "("
        + scope.present(Metric.CONTAINER_ALLOCATED, by, "")
        + " or "
        + scope.present(Metric.CONTAINER_MEMORY_USED, by, "")
        + ")";
  }

  private String total(Metric metric, String by) {
    return "sum by(" + by + ")(" + scope.agent(metric, CONTAINER) + ")";
  }
}
