package dev.gpumon.holders.agent;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import dev.gpumon.verdict.Workload;
import java.util.List;
import java.util.Objects;

/** Writes the agent's metrics about who holds each GPU and how much of it they use. */
public final class HolderMetrics {
  private HolderMetrics() {}

  public static void write(
      String node, List<ShareUsage> usages, List<JudgedProcess> processes, Series out) {
    List<JudgedProcess> slurmProcesses =
        processes.stream().filter(each -> each.slurmJob() != null).toList();
    for (ShareUsage usage : usages) {
      GpuShare held = usage.gpuShare();
      PodFacts pod = held.pod();
      List<String> labels =
          List.of(
              node,
              held.device().uuid(),
              String.valueOf(held.gpu().index()),
              Objects.toString(held.device().gpuInstance(), ""),
              pod == null ? "" : pod.namespace(),
              pod == null ? "" : pod.name(),
              workload(held, slurmProcesses));
      out.set(Metric.HOLDER_ALLOCATED, labels, held.share());
      out.set(
          Metric.HOLDER_UTILIZATION,
          labels,
          held.share() > 0 ? usage.used() / held.share() : usage.utilization());
    }
  }

  /**
   * Where Slurm runs in pods, a pod that runs exactly one job on the GPU is named after that job.
   */
  private static String workload(GpuShare held, List<JudgedProcess> slurmProcesses) {
    if (held.owner() instanceof Owner.SlurmJob job && job.id() != null) {
      return "Slurm job " + job.id();
    }
    PodFacts pod = held.pod();
    if (pod == null) {
      return held.owner().describe();
    }
    List<String> jobs =
        slurmProcesses.stream()
            .filter(
                each ->
                    each.owner() instanceof Owner.InPod in
                        && in.pod().uid().equals(pod.uid())
                        && held.device().overlaps(each.process().device()))
            .map(each -> "Slurm job " + each.slurmJob())
            .distinct()
            .toList();
    Workload workload = Workload.of(pod);
    return jobs.size() == 1 ? jobs.get(0) : workload.kind() + " " + workload.name();
  }
}
