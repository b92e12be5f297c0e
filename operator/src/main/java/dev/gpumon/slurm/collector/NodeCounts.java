package dev.gpumon.slurm.collector;

import dev.gpumon.base.Text;
import dev.gpumon.base.metrics.Metric;
import dev.gpumon.base.metrics.Series;
import dev.gpumon.slurm.collector.SlurmReplies.Node;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Adds up the nodes of one poll into series, for the {@link SchedulerPoller}. */
final class NodeCounts {
  private static final double NO_LIMIT = Double.POSITIVE_INFINITY;
  private static final Set<String> UP_STATES = Set.of("IDLE", "MIXED", "COMPLETING", "ALLOCATED");
  private static final Set<String> DOWN_STATES =
      Set.of(
          "DOWN",
          "DRAIN",
          "DRAINED",
          "DRAINING",
          "FAIL",
          "FAILING",
          "FUTURE",
          "INVAL",
          "INVALID",
          "INVALID_REG",
          "MAINT",
          "MAINTENANCE",
          "POWERED_DOWN",
          "POWERING_DOWN",
          "UNKNOWN",
          "NOT_RESPONDING");

  /** An idle node with one of these flags is not free for a new job. */
  private static final Set<String> NOT_FREE_FLAGS = Set.of("COMPLETING", "RESERVED", "PLANNED");

  private final Series out;
  private final Consumer<String> warn;
  private final Map<String, Gres> gresByNode = new HashMap<>();

  NodeCounts(Series out, Consumer<String> warn) {
    this.out = out;
    this.warn = warn;
    Stream.of("up", "down").forEach(state -> out.set(Metric.SLURM_NODE_STATES, List.of(state), 0));
    Stream.of("cpu", "gpu").forEach(kind -> out.set(Metric.SLURM_FREE_NODES, List.of(kind), 0));
    Stream.of(Metric.SLURM_NODES, Metric.SLURM_CPUS_UP, Metric.SLURM_GPUS_UP)
        .forEach(metric -> out.set(metric, List.of(), 0));
  }

  void add(Node node) {
    // A drained node still reports idle CPUs, so only its state says whether it is up or free.
    List<String> states = SlurmSyntax.states(node.state(), node.stateFlags());
    boolean up =
        states.stream().anyMatch(UP_STATES::contains)
            && states.stream().noneMatch(DOWN_STATES::contains);
    String name = Text.printable(node.name(), 253);
    Gres gres = Gres.parseOrWarn(node.gres(), "node " + name, warn);
    gresByNode.put(name, gres);
    out.add(Metric.SLURM_NODES, List.of(), 1, NO_LIMIT);
    out.add(Metric.SLURM_NODE_STATES, List.of(up ? "up" : "down"), 1, NO_LIMIT);
    if (up) {
      out.add(Metric.SLURM_CPUS_UP, List.of(), node.cpus().asInt(), NO_LIMIT);
      out.add(Metric.SLURM_GPUS_UP, List.of(), gres.gpus(), NO_LIMIT);
    }
    if (up && states.contains("IDLE") && states.stream().noneMatch(NOT_FREE_FLAGS::contains)) {
      // This is 1 or 0. It is NaN if the node's GPUs are unknown, which makes both counts unknown.
      double isGpuNode = Math.signum(gres.gpus());
      out.add(Metric.SLURM_FREE_NODES, List.of("gpu"), isGpuNode, NO_LIMIT);
      out.add(Metric.SLURM_FREE_NODES, List.of("cpu"), 1 - isGpuNode, NO_LIMIT);
    }
    if (gres.gpus() > 0) {
      Gres used = Gres.parseOrWarn(node.gresUsed(), "node " + name, warn);
      out.set(Metric.SLURM_NODE_GPUS, List.of(name), used.gpus());
    }
  }

  /** What each node has, by the node's name. */
  Map<String, Gres> gresByNode() {
    return gresByNode;
  }
}
