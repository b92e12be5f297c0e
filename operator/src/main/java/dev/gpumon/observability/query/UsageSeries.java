package dev.gpumon.observability.query;

import dev.gpumon.base.metrics.Metric;

/**
 * The recording rules on which {@link Diagnosis} is built. Prometheus evaluates them in this order,
 * so each may use those before it. A holder is a pod or a Slurm job on one GPU or MIG instance.
 */
public enum UsageSeries {
  /** One series for each GPU, with its node. */
  GPUS("gpu:gpumon_node"),
  /** Each GPU's utilization, from 0 to 1. */
  UTILIZATION("gpu:gpumon_utilization_ratio"),
  /** Each GPU's temperature. */
  TEMPERATURE("gpu:gpumon_temperature_celsius"),
  /** Each GPU's power, as a part of its limit. */
  POWER("gpu:gpumon_power_ratio"),
  /** The part of each GPU that is allocated. */
  HELD("gpu:gpumon_held_ratio"),
  /** One series for each workload that holds a part of a GPU. */
  OWNERS("gpu:gpumon_owner"),
  /** The mean of a node's GPUs. */
  NODE_UTILIZATION("node:gpumon_gpu_utilization_ratio"),
  /** The mean of a node's GPUs. */
  NODE_TEMPERATURE("node:gpumon_gpu_temperature_celsius"),
  /** How many GPUs a Slurm job has on a node and runs nothing on. */
  UNTOUCHED("job:gpumon_untouched_gpus"),
  /** Each holder's part of a GPU. */
  SHARES("holder:gpumon_share_ratio"),
  /** The utilization of each holder's own processes. */
  OWN_USE("holder:gpumon_utilization_ratio"),
  /** The shares of the holders that have been under 5% for nine tenths of the last 30 minutes. */
  IDLE_SHARES("holder:gpumon_idle_share_ratio");

  private static final Scope ALL = Scope.EVERYTHING;
  private static final String HOLDER = "node,UUID,gpu,GPU_I_ID,pod_namespace,pod_name,workload";

  private final String id;

  UsageSeries(String id) {
    this.id = id;
  }

  public Selector series() {
    return Selector.of(id);
  }

  public Query now() {
    return series().now();
  }

  public Query definition() {
    Query holders = ALL.now(Metric.HOLDER_ALLOCATED).max(HOLDER);
    return switch (this) {
      case GPUS -> ALL.now(Metric.GPU_INFO).topOne("UUID").group("UUID,node");
      case UTILIZATION -> GpuReading.UTILIZATION.byCard(ALL).query().max("UUID");
      case TEMPERATURE -> GpuReading.TEMPERATURE.byDevice(ALL).query();
      case POWER ->
          Signal.share(
                  /* name= */ "",
                  GpuReading.POWER.byDevice(ALL),
                  GpuReading.POWER_LIMIT.byDevice(ALL))
              .query();
      case HELD -> holders.sum("UUID").call("clamp_max", "1").or(withoutHolder());
      case OWNERS -> holders.group("UUID,node,pod_namespace,workload");
      case NODE_UTILIZATION -> GPUS.now().on("UUID").times(UTILIZATION.now()).by("avg", "node");
      case NODE_TEMPERATURE -> GPUS.now().on("UUID").times(TEMPERATURE.now()).by("avg", "node");
      case UNTOUCHED -> untouched();
      case SHARES -> holders.or(UNTOUCHED.now());
      case OWN_USE ->
          ALL.now(Metric.HOLDER_UTILIZATION)
              .max(HOLDER)
              .or(
                  holders
                      .group(HOLDER)
                      .on(Scope.DEVICE)
                      .times(GpuReading.UTILIZATION.ofInstances(ALL)))
              .or(UNTOUCHED.now().zero());
      case IDLE_SHARES ->
          SHARES
              .now()
              .and(OWN_USE.series().last("30m").quantile("0.9").op("<", "0.05"))
              .and(OWN_USE.knownFor("30m"));
    };
  }

  /** Keeps the series that exist now, and that also existed this long ago. */
  Query knownFor(String time) {
    return now().and(series().last("5m").offset(time).over("count"));
  }

  /**
   * Gives the allocated part of each GPU for which there is no series of a holder. It leaves out a
   * node on which Slurm has allocated more GPUs than we see its jobs use, because there we cannot
   * say which are free.
   */
  private static Query withoutHolder() {
    Query allocated = ALL.now(Metric.SLURM_NODE_GPUS).max("node");
    Query nodesWithUnlocatedGpus =
        allocated.op(
            ">",
            slurmJobs().group("node," + Scope.DEVICE).by("count", "node").or(allocated.zero()));
    return ALL.now(Metric.GPU_ALLOCATED)
        .max("UUID,node")
        .or(GPUS.now().on("node").and(allocated).zero())
        .on("node")
        .unless(nodesWithUnlocatedGpus)
        .max("UUID");
  }

  /**
   * Counts the GPUs that a Slurm job has on a node and runs nothing on. They can only be counted,
   * because Slurm does not number GPUs as the driver does. A node is left out if one of its cards
   * may be busy with work of an unknown owner, since that could be the job's.
   */
  private static Query untouched() {
    Query allocated =
        ALL.now(Metric.SLURM_JOB_NODE)
            .relabel("workload", "Slurm job $1", "slurm_job", "(.+)")
            .max("node,workload");
    Query inUse = slurmJobs().group("node,workload," + Scope.DEVICE).by("count", "node,workload");
    Query maybeBusy =
        GPUS.now()
            .on("UUID")
            .unless(slurmJobs())
            .on("UUID")
            .unless(UTILIZATION.now().op("<", "0.05"));
    return allocated
        .op("-", inUse.or(allocated.zero()))
        .op(">", "0")
        .on("node")
        .and(GPUS.now())
        .on("node")
        .unless(maybeBusy);
  }

  private static Query slurmJobs() {
    return ALL.select(Metric.HOLDER_ALLOCATED).like("workload", "Slurm job [0-9].*").now();
  }
}
