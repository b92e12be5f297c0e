package dev.gpumon.slurm.collector;

import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.slurm.collector.SlurmReplies.Job;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Adds up the jobs of one poll into series, for the {@link SchedulerPoller}. It takes one job at a
 * time, so that a long queue need not fit in memory.
 */
final class JobCounts {
  /** Series that name a job come and go, so only this many pairs of job and node get series. */
  private static final int MAX_JOB_NODES = 2000;

  private static final double NO_LIMIT = Double.POSITIVE_INFINITY;
  private static final Map<String, Metric> METRIC_BY_STATE =
      Map.of(
          "RUNNING", Metric.SLURM_RUNNING,
          "PENDING", Metric.SLURM_PENDING,
          "COMPLETED", Metric.SLURM_COMPLETED,
          "FAILED", Metric.SLURM_FAILED);
  private static final Set<String> END_STATES =
      Set.of(
          "COMPLETED",
          "FAILED",
          "CANCELLED",
          "TIMEOUT",
          "NODE_FAIL",
          "OUT_OF_MEMORY",
          "PREEMPTED",
          "DEADLINE",
          "BOOT_FAIL");

  /** What a running job holds on one of its nodes. */
  private record JobOnNode(String job, String account, String node, Gres gres) {}

  private final Series out;
  private final Consumer<String> warn;
  private final Map<Long, String> endStates = new HashMap<>();

  /** Jobs with GPUs are at the front. Over the limit, entries are removed from the back. */
  private final Deque<JobOnNode> jobNodes = new ArrayDeque<>();

  private long omittedJobNodes;
  private boolean pendingUnknown;

  JobCounts(Series out, Consumer<String> warn) {
    this.out = out;
    this.warn = warn;
    METRIC_BY_STATE.values().forEach(metric -> out.set(metric, List.of(), 0));
    out.set(Metric.SLURM_CPUS, List.of(), 0);
    out.set(Metric.SLURM_GPUS, List.of(), 0);
  }

  void add(Job job) {
    String state =
        SlurmSyntax.states(job.state()).stream()
            .findFirst()
            .orElse("")
            .replace("CONFIGURING", "RUNNING");
    double tasks = state.equals("PENDING") ? SlurmSyntax.countTasks(job.arrayTasks()) : 1;
    pendingUnknown |= Double.isNaN(tasks);
    Metric metric = METRIC_BY_STATE.get(state);
    if (metric != null) {
      out.add(metric, List.of(), tasks, NO_LIMIT);
    }
    if (END_STATES.contains(state)) {
      endStates.put(job.id(), state);
    } else if (state.equals("RUNNING")) {
      addRunning(job);
    }
  }

  /** Whether the pending jobs could not be counted, because Slurm cut an array's list of tasks. */
  boolean pendingUnknown() {
    return pendingUnknown;
  }

  /** The state of each job that has ended and that Slurm still lists, by the job's id. */
  Map<Long, String> endStates() {
    return endStates;
  }

  /**
   * Writes the series that name a job and a node. Call it after the last job.
   *
   * @param gresByNode what each node has, which gives the size of a shard
   */
  void writeJobNodes(Map<String, Gres> gresByNode) {
    for (JobOnNode held : jobNodes) {
      out.set(
          Metric.SLURM_JOB_NODE,
          List.of(held.job(), held.account(), held.node()),
          held.gres().amountOn(gresByNode.getOrDefault(held.node(), Gres.UNKNOWN)));
      for (String gpu : held.gres().indexes()) {
        out.set(Metric.SLURM_JOB_GPU, List.of(held.job(), held.node(), gpu), 1);
      }
    }
    out.set(Metric.SLURM_OMITTED, List.of(), (double) omittedJobNodes);
  }

  private void addRunning(Job job) {
    String id = String.valueOf(job.id());
    List<Gres> gresByNode =
        job.gresByNode().stream().map(text -> Gres.parseOrWarn(text, "job " + id, warn)).toList();
    double cpus = countCpus(job);
    double gpus = countGpus(job, gresByNode);
    String account = Text.printable(job.account(), 100);
    List<String> partition = List.of(Text.printable(job.partition(), 100));
    out.add(Metric.SLURM_CPUS, List.of(), cpus, NO_LIMIT);
    out.add(Metric.SLURM_GPUS, List.of(), gpus, NO_LIMIT);
    out.add(Metric.SLURM_PARTITION_CPUS, partition, cpus, NO_LIMIT);
    out.add(Metric.SLURM_PARTITION_GPUS, partition, gpus, NO_LIMIT);
    out.add(Metric.SLURM_ACCOUNT_CPUS, List.of(account), cpus, NO_LIMIT);
    out.add(Metric.SLURM_ACCOUNT_GPUS, List.of(account), gpus, NO_LIMIT);

    Gres ifNotListed = gpus == 0 ? Gres.NONE : Gres.UNKNOWN;
    List<String> nodes = SlurmSyntax.hosts(job.nodes(), MAX_JOB_NODES + 1);
    for (int i = 0; i < nodes.size(); i++) {
      Gres gres = i < gresByNode.size() ? gresByNode.get(i) : ifNotListed;
      boolean usesGpus = gpus != 0 || !gres.parts().isEmpty();
      addJobNode(new JobOnNode(id, account, Text.printable(nodes.get(i), 253), gres), usesGpus);
    }
  }

  private static double countCpus(Job job) {
    double allocated = SlurmSyntax.tres(job.allocatedTres(), "cpu");
    if (!Double.isNaN(allocated)) {
      return allocated;
    }
    double requested = SlurmSyntax.number(job.cpus());
    return Double.isNaN(requested) ? 0 : requested;
  }

  /** Slurm gives a job's total only where the site has turned on accounting for GPUs. */
  private static double countGpus(Job job, List<Gres> gresByNode) {
    double total = SlurmSyntax.tres(job.allocatedTres(), "gres/gpu");
    return Double.isNaN(total) ? gresByNode.stream().mapToDouble(Gres::gpus).sum() : total;
  }

  private void addJobNode(JobOnNode held, boolean usesGpus) {
    if (usesGpus) {
      jobNodes.addFirst(held);
    } else {
      jobNodes.addLast(held);
    }
    if (jobNodes.size() > MAX_JOB_NODES) {
      jobNodes.removeLast();
      omittedJobNodes++;
    }
  }
}
