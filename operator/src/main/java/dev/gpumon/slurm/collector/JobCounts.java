package dev.gpumon.slurm.collector;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Adds up one poll's jobs. */
final class JobCounts {
  /** Series that name a job come and go, so there are only this many pairs of job and node. */
  static final int MAX_PLACEMENTS = 2000;

  private static final double ANY = Double.POSITIVE_INFINITY;
  private static final Map<String, Metric> BY_STATE =
      Map.of(
          "RUNNING",
          Metric.SLURM_RUNNING,
          "PENDING",
          Metric.SLURM_PENDING,
          "COMPLETED",
          Metric.SLURM_COMPLETED,
          "FAILED",
          Metric.SLURM_FAILED);
  private static final Set<String> ENDINGS =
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

  private record Placement(String job, String account, String node, Gres gres) {}

  private final Series out;
  private final Consumer<String> note;
  private final Map<Long, String> ended = new HashMap<>();

  /** Jobs with GPUs have the first claim on the limit. */
  private final Deque<Placement> placements = new ArrayDeque<>();

  private long omitted;
  private boolean cut;

  JobCounts(Series out, Consumer<String> note) {
    this.out = out;
    this.note = note;
    Stream.concat(BY_STATE.values().stream(), Stream.of(Metric.SLURM_CPUS, Metric.SLURM_GPUS))
        .forEach(metric -> out.set(metric, List.of(), 0));
  }

  void add(JsonNode job) {
    String state =
        SlurmSyntax.states(job.path("job_state")).stream()
            .findFirst()
            .orElse("")
            .replace("CONFIGURING", "RUNNING");
    double tasks =
        state.equals("PENDING") ? SlurmSyntax.tasks(job.path("array_task_string").asText("")) : 1;
    cut |= Double.isNaN(tasks);
    Optional.ofNullable(BY_STATE.get(state))
        .ifPresent(metric -> out.add(metric, List.of(), tasks, ANY));
    if (ENDINGS.contains(state)) {
      ended.put(job.path("job_id").asLong(), state);
    } else if (state.equals("RUNNING")) {
      running(job);
    }
  }

  /** Whether the pending jobs could not be counted, since an array's list of tasks was cut. */
  boolean cut() {
    return cut;
  }

  /** Adds the placements, and returns how each job that Slurm still lists has ended, by id. */
  Map<Long, String> finish(Map<String, Gres> nodes) {
    for (Placement each : placements) {
      out.set(
          Metric.SLURM_JOB_NODE,
          List.of(each.job(), each.account(), each.node()),
          each.gres().amountOn(nodes.getOrDefault(each.node(), Gres.UNKNOWN)));
      each.gres()
          .indexes()
          .forEach(gpu -> out.set(Metric.SLURM_JOB_GPU, List.of(each.job(), each.node(), gpu), 1));
    }
    out.set(Metric.SLURM_OMITTED, List.of(), (double) omitted);
    return ended;
  }

  private void running(JsonNode job) {
    String tres = job.path("tres_alloc_str").asText("");
    String id = Text.printable(job.path("job_id").asText(), 20);
    List<Gres> gres =
        job.path("gres_detail")
            .valueStream()
            .map(text -> Gres.read(text.asText(), "job " + id, note))
            .toList();
    double cpus =
        DoubleStream.of(SlurmSyntax.tres(tres, "cpu"), SlurmSyntax.number(job.path("cpus")), 0)
            .filter(Double::isFinite)
            .findFirst()
            .orElseThrow();
    // The first is there only where the site accounts for GPUs.
    double accounted = SlurmSyntax.tres(tres, "gres/gpu");
    double gpus = Double.isNaN(accounted) ? gres.stream().mapToDouble(Gres::gpus).sum() : accounted;
    String account = Text.printable(job.path("account").asText(""), 100);
    List<String> partition = List.of(Text.printable(job.path("partition").asText(""), 100));
    out.add(Metric.SLURM_CPUS, List.of(), cpus, ANY);
    out.add(Metric.SLURM_GPUS, List.of(), gpus, ANY);
    out.add(Metric.SLURM_PARTITION_CPUS, partition, cpus, ANY);
    out.add(Metric.SLURM_PARTITION_GPUS, partition, gpus, ANY);
    out.add(Metric.SLURM_ACCOUNT_CPUS, List.of(account), cpus, ANY);
    out.add(Metric.SLURM_ACCOUNT_GPUS, List.of(account), gpus, ANY);
    List<String> nodes = SlurmSyntax.hosts(job.path("nodes").asText(""), MAX_PLACEMENTS + 1);
    for (int i = 0; i < nodes.size(); i++) {
      var placement =
          new Placement(
              id,
              account,
              Text.printable(nodes.get(i), 253),
              i < gres.size() ? gres.get(i) : gpus == 0 ? Gres.parse("") : Gres.UNKNOWN);
      if (gpus != 0 || !placement.gres().parts().isEmpty()) {
        placements.addFirst(placement);
      } else {
        placements.addLast(placement);
      }
      if (placements.size() > MAX_PLACEMENTS) {
        placements.removeLast();
        omitted++;
      }
    }
  }
}
