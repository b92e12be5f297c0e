package dev.gpumon.holders.agent;

import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.node.JudgedProcess;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.util.List;
import java.util.Objects;

/** Who holds each GPU, and what they do with it, as series. */
public final class HolderMetrics {
  private HolderMetrics() {}

  public static void write(
      String node, List<ShareUsage> holdings, List<JudgedProcess> processes, Series out) {
    List<JudgedProcess> ofJobs =
        processes.stream().filter(each -> each.slurmJob() != null).toList();
    for (ShareUsage holding : holdings) {
      GpuShare stake = holding.stake();
      PodFacts pod = stake.pod();
      List<String> labels =
          List.of(
              node,
              stake.device().uuid(),
              String.valueOf(stake.gpu().index()),
              Objects.toString(stake.device().gpuInstance(), ""),
              pod == null ? "" : pod.namespace(),
              pod == null ? "" : pod.name(),
              workload(stake, ofJobs));
      out.set(Metric.HOLDER_ALLOCATED, labels, stake.share());
      out.set(
          Metric.HOLDER_UTILIZATION,
          labels,
          stake.share() > 0 ? holding.used() / stake.share() : holding.utilization());
    }
  }

  /** Where Slurm runs in pods, a pod holds a GPU for the one job that is on it. */
  private static String workload(GpuShare stake, List<JudgedProcess> ofJobs) {
    if (stake.owner() instanceof Owner.SlurmJob job && job.id() != null) {
      return "Slurm job " + job.id();
    }
    PodFacts pod = stake.pod();
    if (pod == null) {
      return stake.owner().describe();
    }
    List<String> jobs =
        ofJobs.stream()
            .filter(
                each ->
                    each.owner() instanceof Owner.InPod in
                        && in.pod().uid().equals(pod.uid())
                        && stake.device().overlaps(each.process().device()))
            .map(each -> "Slurm job " + each.slurmJob())
            .distinct()
            .toList();
    return jobs.size() == 1 ? jobs.get(0) : pod.workloadKind() + " " + pod.workloadName();
  }
}
