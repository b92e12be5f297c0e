package dev.gpumon.agent.metrics;

import dev.gpumon.agent.holders.Holding;
import dev.gpumon.agent.holders.Stake;
import dev.gpumon.agent.view.Sighting;
import dev.gpumon.observability.Metric;
import dev.gpumon.observability.Series;
import dev.gpumon.verdict.Owner;
import dev.gpumon.verdict.PodFacts;
import java.util.List;
import java.util.Objects;

/** Who holds each GPU, and what they do with it, as series. */
final class HolderMetrics {
  private HolderMetrics() {}

  static void write(String node, List<Holding> holdings, List<Sighting> processes, Series out) {
    List<Sighting> ofJobs = processes.stream().filter(each -> each.slurmJob() != null).toList();
    for (Holding holding : holdings) {
      Stake stake = holding.stake();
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
  private static String workload(Stake stake, List<Sighting> ofJobs) {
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
