package dev.gpumon.observability;

/**
 * The queries behind the panels. Values come from dcgm-exporter by UUID, else from the agent; nodes
 * and workloads come only from our series, since the exporter's labels vary with its version.
 */
final class Signals {
  private static final String RATIO = "percentunit";
  private static final String SELECTED = "{node=~\"$node\"}";
  private static final String INSTANCE = "UUID,GPU_I_ID";

  /** One series for each selected GPU, even while an old and a new agent overlap. */
  private static final String GPUS =
      "group by(UUID,node,gpu)(topk by(UUID)(1, max by(UUID,node,gpu)(timestamp("
          + Metric.GPU_INFO.id()
          + SELECTED
          + "))))";

  // Under MIG the exporter has no plain utilization, so the profiling figures stand in.
  static final Signal UTILIZATION =
      perGpu(
          "Utilization",
          RATIO,
          dcgm("max", "DEV_GPU_UTIL") + " / 100",
          agent(Metric.GPU_UTILIZATION),
          dcgm("avg", "PROF_GR_ENGINE_ACTIVE"));
  static final Signal COPY_UTILIZATION =
      perGpu(
          "Copy utilization",
          RATIO,
          dcgm("max", "DEV_MEM_COPY_UTIL") + " / 100",
          agent(Metric.GPU_COPY),
          dcgm("avg", "PROF_DRAM_ACTIVE"));
  static final Signal MEMORY_USED =
      perGpu(
          "Used memory",
          "bytes",
          dcgm("sum", "DEV_FB_USED") + " * 1048576",
          agent(Metric.GPU_MEMORY_USED));
  static final Signal MEMORY_ALLOCATED =
      perGpu("Allocated memory", "bytes", agent(Metric.GPU_MEMORY_ALLOCATED));
  static final Signal MEMORY_TOTAL =
      perGpu("Total memory", "bytes", agent(Metric.GPU_MEMORY_TOTAL));
  static final Signal POWER =
      perGpu("Power", "watt", dcgm("max", "DEV_POWER_USAGE"), agent(Metric.GPU_POWER));
  static final Signal TEMPERATURE =
      perGpu(
          "GPU temperature", "celsius", dcgm("max", "DEV_GPU_TEMP"), agent(Metric.GPU_TEMPERATURE));
  static final Signal MEMORY_TEMPERATURE =
      perGpu("Memory temperature", "celsius", dcgm("max", "DEV_MEMORY_TEMP") + " > 0");

  static final Signal NODE_COUNT =
      new Signal(
          "Nodes", "none", "count(group by(node)(" + Metric.SOURCE_UP.id() + SELECTED + "))");
  static final Signal GPU_COUNT = new Signal("Total", "none", "count(" + GPUS + ")");
  static final Signal GPUS_ALLOCATED =
      new Signal("Allocated", "none", "sum(" + agent(Metric.GPU_ALLOCATED) + ")");
  static final Signal ILLEGAL_COUNT =
      new Signal(
          "Illegal",
          "none",
          "sum(" + newest(Metric.ILLEGAL_PROCESSES.id() + SELECTED, "node,reason") + ")");
  static final Signal ILLEGAL_HISTORY =
      new Signal(
          "{{node}}: {{owner}} ({{reason}})",
          "none",
          "count by(node,owner,reason)(group by(node,owner,reason,UUID,pid)(max_over_time("
              + Metric.PROCESS_INFO.id()
              + "{node=~\"$node\",verdict=\"illegal\"}[$__rate_interval])))");

  private static final String XID = "max by(UUID,err_code,err_msg)(DCGM_FI_DEV_XID_ERRORS > 0)";

  /**
   * The age of each GPU's XID, up to a day. It says "none" only where an exporter is there to say
   * so.
   */
  static final Signal XID_AGE =
      new Signal(
          "Age",
          "s",
          "(time() - min_over_time(timestamp("
              + XID
              + ")[1d:1m]) and "
              + XID
              + " or "
              + XID
              + " * 0) * on(UUID) group_left(node,gpu) "
              + GPUS
              + " or on() label_replace(vector(NaN), \"err_msg\", \"none\", \"\", \"\") and on()"
              + " (DCGM_FI_DEV_FB_USED and on(UUID) "
              + GPUS
              + ")");

  private Signals() {}

  static Signal nodesSeen(String name, String coverage) {
    return new Signal(
        name, "none", newest(Metric.NODES.id() + "{coverage=\"" + coverage + "\"}", "coverage"));
  }

  static Signal average(Signal perGpu) {
    return new Signal(perGpu.name(), perGpu.unit(), "avg(" + perGpu.query() + ")");
  }

  /** Only GPUs that have the part count towards the whole. */
  static Signal shareOfMemory(Signal part) {
    return new Signal(
        part.name(),
        RATIO,
        "sum(" + part.query() + ") / sum(" + MEMORY_TOTAL.query() + " and " + part.query() + ")");
  }

  private static Signal perGpu(String name, String unit, String... sources) {
    return new Signal(
        name,
        unit,
        "(" + String.join(" or ", sources) + ") * on(UUID) group_left(node,gpu) " + GPUS);
  }

  /** {@code overInstances} joins the series of a GPU's MIG instances. */
  private static String dcgm(String overInstances, String field) {
    return overInstances + " by(UUID)(" + newest("DCGM_FI_" + field, INSTANCE) + ")";
  }

  private static String agent(Metric metric) {
    return newest(metric.id() + SELECTED, "UUID");
  }

  /**
   * After a restart or a change of pod, the old series lingers beside the new: this takes the
   * newest.
   */
  private static String newest(String series, String key) {
    return "max by(%2$s)(%1$s and timestamp(%1$s) == on(%2$s) group_left() max by(%2$s)(timestamp(%1$s)))"
        .formatted(series, key);
  }
}
