package dev.gpumon.observability.query;

import dev.gpumon.observability.Metric;
import java.util.List;

/**
 * What the diagnoses go by. Each query gives one series for each GPU, labelled by UUID alone: in
 * full for a dashboard, or as a recorded series for rules.
 *
 * @param held how much of it a scheduler has given out, where that is known
 * @param owners the value 1 for each GPU and each workload on it, with node, pod_namespace and
 *     workload
 * @param gpus the value 1 for each GPU, with its node
 */
public record Usage(
    String utilization,
    String temperature,
    String powerShare,
    String held,
    String owners,
    String gpus) {
  public static final Usage RECORDED =
      new Usage(
          "gpu:gpumon_utilization_ratio",
          "gpu:gpumon_temperature_celsius",
          "gpu:gpumon_power_ratio",
          "gpu:gpumon_held_ratio",
          "gpu:gpumon_owner",
          "gpu:gpumon_node");

  public static Usage of(Scope scope) {
    Scope history =
        scope.with(scope.equals(Scope.EVERYTHING) ? Scope.Care.EXACT : Scope.Care.ROUGH);
    String pods =
        "label_join("
            + scope.present(
                Metric.CONTAINER_ALLOCATED,
                "UUID,node,pod_namespace,workload_kind,workload_name",
                "")
            + ", \"workload\", \" \", \"workload_kind\", \"workload_name\")";
    String jobs =
        "label_replace("
            + SlurmSignals.jobsOnGpus(scope)
            + ", \"workload\", \"Slurm job $1\", \"slurm_job\", \"(.+)\")";
    return new Usage(
        Reading.UTILIZATION.byUuid(history).query(),
        Reading.TEMPERATURE.byUuid(history).query(),
        "("
            + Signal.share("", Reading.POWER.byUuid(history), Reading.POWER_LIMIT.byUuid(history))
                .query()
            + ")",
        "(group by(UUID)("
            + SlurmSignals.jobsOnGpus(history)
            + ") or "
            + history.agent(Metric.GPU_ALLOCATED, "UUID")
            + " or "
            + SlurmSignals.otherGpus(history)
            + ")",
        "group by(UUID,node,pod_namespace,workload)(" + jobs + " or on(UUID) " + pods + ")",
        scope.gpus("node"));
  }

  /** In the order of {@link #RECORDED}'s components. */
  public List<String> queries() {
    return List.of(utilization, temperature, powerShare, held, owners, gpus);
  }
}
