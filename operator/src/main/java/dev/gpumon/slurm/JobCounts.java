package dev.gpumon.slurm;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gpumon.observability.Metric;
import dev.gpumon.observability.Series;
import dev.gpumon.support.Text;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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

  private record Placement(String job, String account, String node, String gres) {}

  private final Series out;
  private final Map<Long, String> ended = new HashMap<>();

  /** Jobs with GPUs have the first claim on the limit. */
  private final Deque<Placement> placements = new ArrayDeque<>();

  private long omitted;

  JobCounts(Series out) {
    this.out = out;
    Stream.concat(BY_STATE.values().stream(), Stream.of(Metric.SLURM_CPUS, Metric.SLURM_GPUS))
        .forEach(metric -> out.set(metric, List.of(), 0));
  }

  void add(JsonNode job) {
    String state =
        Notation.states(job.path("job_state")).stream()
            .findFirst()
            .orElse("")
            .replace("CONFIGURING", "RUNNING");
    Optional.ofNullable(BY_STATE.get(state))
        .ifPresent(
            metric ->
                out.add(
                    metric,
                    List.of(),
                    state.equals("PENDING")
                        ? (double) Notation.tasks(job.path("array_task_string").asText(""))
                        : 1,
                    ANY));
    if (ENDINGS.contains(state)) {
      ended.put(job.path("job_id").asLong(), state);
    } else if (state.equals("RUNNING")) {
      running(job);
    }
  }

  /** Adds the placements, and returns how each job that Slurm still lists has ended, by id. */
  Map<Long, String> finish() {
    for (Placement each : placements) {
      out.set(
          Metric.SLURM_JOB_NODE,
          List.of(each.job(), each.account(), each.node()),
          Notation.gpus(each.gres()));
      Notation.gpuIndexes(each.gres())
          .forEach(gpu -> out.set(Metric.SLURM_JOB_GPU, List.of(each.job(), each.node(), gpu), 1));
    }
    out.set(Metric.SLURM_OMITTED, List.of(), (double) omitted);
    return ended;
  }

  private void running(JsonNode job) {
    String tres = job.path("tres_alloc_str").asText("");
    List<String> gres = job.path("gres_detail").valueStream().map(JsonNode::asText).toList();
    double cpus =
        DoubleStream.of(Notation.tres(tres, "cpu"), Notation.number(job.path("cpus")), 0)
            .filter(Double::isFinite)
            .findFirst()
            .orElseThrow();
    // The first is there only where the site accounts for GPUs.
    double gpus =
        DoubleStream.of(
                Notation.tres(tres, "gres/gpu"), gres.stream().mapToInt(Notation::gpus).sum())
            .filter(Double::isFinite)
            .findFirst()
            .orElseThrow();
    String account = Text.printable(job.path("account").asText(""), 100);
    List<String> partition = List.of(Text.printable(job.path("partition").asText(""), 100));
    out.add(Metric.SLURM_CPUS, List.of(), cpus, ANY);
    out.add(Metric.SLURM_GPUS, List.of(), gpus, ANY);
    out.add(Metric.SLURM_PARTITION_CPUS, partition, cpus, ANY);
    out.add(Metric.SLURM_PARTITION_GPUS, partition, gpus, ANY);
    out.add(Metric.SLURM_ACCOUNT_CPUS, List.of(account), cpus, ANY);
    out.add(Metric.SLURM_ACCOUNT_GPUS, List.of(account), gpus, ANY);
    List<String> nodes = Notation.hosts(job.path("nodes").asText(""), MAX_PLACEMENTS + 1);
    for (int i = 0; i < nodes.size(); i++) {
      var placement =
          new Placement(
              job.path("job_id").asText(),
              account,
              Text.printable(nodes.get(i), 253),
              i < gres.size() ? gres.get(i) : "");
      if (gpus > 0) {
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
