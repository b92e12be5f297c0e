package dev.gpumon.observability.query;

import dev.gpumon.observability.Metric;

/** What Slurm is doing. */
public final class SlurmSignals {
  private SlurmSignals() {}

  /** The value 1 for each GPU and each job that has it, with UUID, node and slurm_job. */
  static String jobsOnGpus(Scope scope) {
    return scope.present(Metric.PROCESS_INFO, "UUID,node,slurm_job", "slurm_job!=\"\"");
  }
}
